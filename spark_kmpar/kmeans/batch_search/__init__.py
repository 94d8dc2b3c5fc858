"""The search on all rows, for fits whose sample on the driver would have too few rows for each center."""

"""Small inputs that take the search on all rows, once the `thin_samples` fixture has shrunk the driver's sample."""

import numpy as np


def embeddings(rows=6000, width=64, topics=40, seed=0):
    """Overlapping topics of uneven sizes, each stretched along directions of its own."""
    random = np.random.default_rng(seed)
    members = random.choice(topics, rows, p=random.dirichlet(np.full(topics, 2.0)))
    means, axes = random.normal(size=(topics, width)), random.normal(size=(topics, 3, width))
    stretches = np.einsum("ia,iaj->ij", random.normal(size=(rows, 3)), axes[members])
    return (0.6 * means[members] + 0.4 * stretches + random.normal(size=(rows, width))).astype(np.float32)


def searched_all_rows(report):
    return "search" in [phase.name for phase in report.phases]

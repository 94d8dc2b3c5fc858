"""An outcome as files: a Markdown page with the verdict, a CSV file for each table, and a PNG for each figure."""

import io
from collections.abc import Iterator
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any

import numpy as np

from spark_kmpar import __version__
from spark_kmpar.evaluate.estimate import Estimate
from spark_kmpar.experiments.outcome import Outcome, Table
from spark_kmpar.experiments.registry import EXPERIMENTS, page_name
from spark_kmpar.experiments.setup import Setup
from spark_kmpar.report.style import number, save_figure


def render(name: str, setup: Setup, outcome: Outcome) -> dict[str, bytes]:
    """File names and contents. Each name starts with the experiment's, so several can share a folder."""
    files = {f"{name}-{table.name}.csv": _csv(table).encode() for table in outcome.tables}
    for title, figure in outcome.figures.items():
        picture = io.BytesIO()
        save_figure(figure, picture, format="png")
        files[f"{name}-{title}.png"] = picture.getvalue()
    return files | {page_name(name): "\n\n".join(_paragraphs(name, setup, outcome)).encode() + b"\n"}


def _paragraphs(name: str, setup: Setup, outcome: Outcome) -> Iterator[str]:
    yield f"# {name}"
    yield EXPERIMENTS[name]
    size = "Quick size, which is too small for firm conclusions" if setup.quick else "Full size"
    yield f"{size}. Seed {setup.seed}, spark-kmpar {__version__}. Brackets hold 95% intervals."
    yield "## Verdict"
    yield outcome.verdict
    yield "\n".join(f"- **{one.label}:** {one.claim}. {one.evidence}" for one in outcome.findings)
    if outcome.skipped:
        yield "## Skipped"
        yield "\n".join(f"- {reason}" for reason in outcome.skipped)
    yield "## Figures"
    yield from (f"![{title}]({name}-{title}.png)" for title in outcome.figures)
    for table in outcome.tables:
        yield from (f"## Table: {table.name}", table.caption, _markdown(table))


def _markdown(table: Table) -> str:
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    lines = [columns, ["---"] * len(columns), *([_shown(row.get(column)) for column in columns] for row in table.rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _shown(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return f"{_number(cell.value)} [{_number(cell.low)}, {_number(cell.high)}]"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"{cell:,}"
    if isinstance(cell, Real):
        return _number(float(cell))
    return "" if cell is None else str(cell)


def _number(value: float) -> str:
    return number(value, 4) if abs(value) < 1e7 else f"{value:.4g}"


def _csv(table: Table) -> str:
    import pandas as pd

    rows = [dict(part for column, cell in row.items() for part in _parts(column, cell)) for row in table.rows]
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n")


def _parts(column: str, cell: Any) -> list[tuple[str, Any]]:
    if not isinstance(cell, Estimate):
        return [(column, cell)]
    return [(column, cell.value), (f"{column} (low)", cell.low), (f"{column} (high)", cell.high)]


def facts(outcome: Outcome) -> dict[str, Any]:
    """The verdict, for JSON."""
    findings = [asdict(finding) | {"holds": bool(finding.holds)} for finding in outcome.findings]
    return {"verdict": outcome.verdict, "findings": findings, "skipped": outcome.skipped}

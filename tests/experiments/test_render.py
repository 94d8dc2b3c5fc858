import io
import json

import numpy as np
import pandas as pd

from spark_kmpar.evaluate.estimate import Estimate
from spark_kmpar.experiments.outcome import Finding, Outcome, Table
from spark_kmpar.experiments.render import facts, render
from spark_kmpar.experiments.setup import Setup
from spark_kmpar.report.style import new_figure

ROWS = [{"method": "k-means||", "cost": Estimate(1 / 3, 0.25, 0.5), "k": 7}, {"method": "other", "same": np.True_}]


def outcome():
    findings = [Finding("It is fast", np.True_, "1 s."), Finding("It is small", False, "9 GB.")]
    return Outcome(findings, [Table("costs", "A caption.", ROWS)], {"plot": new_figure(1, 1)[0]}, ["mice is absent."])


def test_the_page_states_what_failed_and_what_was_skipped():
    page = render("rounds", Setup(seed=5, quick=True), outcome())["rounds.md"].decode()
    for text in ("Quick size", "Seed 5", "1 of 2", "**Does not hold:** It is small. 9 GB.", "- mice is absent."):
        assert text in page
    assert "| k-means\\|\\| | 0.3333 [0.25, 0.5] | 7 |  |\n| other |  |  | yes |" in page


def test_tables_keep_every_digit_and_figures_are_pictures():
    files = render("rounds", Setup(), outcome())
    table = pd.read_csv(io.BytesIO(files["rounds-costs.csv"]))
    assert list(table.loc[0, ["method", "cost", "cost (low)", "cost (high)"]]) == ["k-means||", 1 / 3, 0.25, 0.5]
    assert files["rounds-plot.png"].startswith(b"\x89PNG")


def test_facts_are_json():
    assert [one["holds"] for one in json.loads(json.dumps(facts(outcome())))["findings"]] == [True, False]

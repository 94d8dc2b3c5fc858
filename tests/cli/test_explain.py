import duckdb
import pandas as pd
import pytest


def test_rules_speak_of_categories_and_all_outputs_agree(kmpar, tmp_path):
    source, model = tmp_path / "birds.csv", tmp_path / "model"
    islands = ["Biscoe", "Dream", "O'Hara"] * 20
    pd.DataFrame({"mass (kg)": [row % 7 / 100 for row in range(60)], "island": islands}).to_csv(source, index=False)
    kmpar("fit", source, "-k", 3, "--categorical", "island", "--model", model)

    files = {name: tmp_path / name for name in ("tree", "tree.sql", "tree.svg", "rows.csv", "again.csv")}
    outputs = "--tree", files["tree"], "--sql", files["tree.sql"], "--picture", files["tree.svg"]
    result = kmpar(
        "explain", model, source, *outputs, "--dialect", "duckdb", "--output", files["rows.csv"], "--json"
    ).json
    assert (result["price"], result["agreement"], result["rows"]) == (pytest.approx(1), 1, 60)
    assert sorted(leaf["rule"].split()[1] for leaf in result["leaves"]) == ["=", "=", "not"]
    assert "island" in files["tree.svg"].read_text()

    rows = pd.read_csv(files["rows.csv"])
    by_sql = duckdb.from_df(rows).select(duckdb.SQLExpression(files["tree.sql"].read_text())).fetchall()
    assert [cluster for (cluster,) in by_sql] == rows["prediction"].tolist()
    kmpar("predict", files["tree"], source, "--output", files["again.csv"])
    assert files["again.csv"].read_text() == files["rows.csv"].read_text()

    assert "3 rules for 3 clusters: price 1.0000" in kmpar("explain", model, source, "--method", "imm").out
    assert "holds a TreeModel" in kmpar("explain", files["tree"], source, code=2).err


@pytest.mark.parametrize("mistake", [("--method", "cart"), ("--dialect", "oracle"), ("--picture", "tree.doc")])
def test_bad_options_are_refused_before_any_file_is_read(kmpar, mistake):
    assert " must " in kmpar("explain", "no-model", "no-input", *mistake, code=2).err

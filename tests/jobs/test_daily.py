"""The DAG's decisions, with a stand-in for Airflow. tests/slow/test_airflow.py runs the real one."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest

DAG = Path(__file__).parents[2] / "jobs/dags/kmpar_daily.py"


@pytest.fixture
def alias_for(monkeypatch, tmp_path):
    airflow = MagicMock(ObjectStoragePath=Path, Variable={"kmpar_root": tmp_path})
    for module in ("sdk", "sdk.exceptions", "providers.apache.spark.operators.spark_submit"):
        monkeypatch.setitem(sys.modules, f"airflow.{module}", airflow)
    return runpy.run_path(str(DAG))["alias_for"]


def test_only_the_latest_published_day_becomes_current(alias_for, tmp_path):
    assert alias_for("2025-03-03") == "current"
    for day, status in {"2025-03-03": "succeeded", "2025-03-04": "succeeded", "2025-03-05": "failed"}.items():
        (folder := tmp_path / "records" / day).mkdir(parents=True)
        (folder / "publish.json").write_text(json.dumps({"status": status}))
    assert alias_for("2025-03-03") == "published/2025-03-03"
    assert alias_for("2025-03-04") == alias_for("2025-03-06") == "current"

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from qex.cli.commands.simulate import simulate

TRACE = "submitted_s,runtime_s,cpus,limit_s,owner\n0,1000,1,1000,a\n1,10,2,,\x1b[31mb\n500.5,10,1,60,a\n"
QUEUE = "apiVersion: qex.dev/v1alpha1\nkind: QexQueue\nmetadata: {name: q}\nspec: %s\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("jobs.csv").write_text(TRACE)
    Path("bad.csv").write_text(TRACE + "x,1\n")
    Path("plain.yaml").write_text(QUEUE % "{budget: {cpu: 2}}")
    Path("backfill.yaml").write_text(QUEUE % "{budget: {cpu: 2}, backfill: true}")
    Path("typo.yaml").write_text(QUEUE % "{backfil: true}")


def qex_simulate(line, code=0):
    result = CliRunner().invoke(simulate, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_two_queues_are_compared_also_by_team():
    line = "jobs.csv --queue plain.yaml --queue backfill.yaml"
    text = qex_simulate(line).stdout
    assert "Mean wait 8.4 min 5.5 min" in " ".join(text.split())
    assert "\\x1b[31mb" in text
    plain, backfill = json.loads(qex_simulate(f"{line} -o json").stdout)["items"]
    assert (plain["teams"][0]["longestWait"], backfill["teams"][0]["longestWait"]) == (509.5, 0)


def test_the_flag_overrides_the_queues_budget():
    (found,) = json.loads(qex_simulate("jobs.csv --queue plain.yaml --cpu 4 -o json").stdout)["items"]
    assert (found["budget"], found["longestWait"]) == ({"cpu": "4"}, 0)


def test_the_schedule_has_a_row_for_each_row():
    qex_simulate("jobs.csv --cpu 2 --schedule out.csv")
    assert Path("out.csv").read_text() == "submitted_s,started_s,estimated_s\n0,0,0\n1,1000,1000\n500.5,1010,\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("jobs.csv", "Give --cpu"),
        ("jobs.csv --cpu 0", "too small"),
        ("jobs.csv --cpu 2 --memory 4GB", "no MB or GB"),
        ("bad.csv --cpu 2", "bad.csv, line 5: submitted_s is 'x'"),
        ("jobs.csv --queue typo.yaml", "typo.yaml: spec.backfil: unknown field"),
        ("jobs.csv --queue jobs.csv", "jobs.csv"),
        ("jobs.csv --cpu 2 --schedule jobs.csv", "would overwrite"),
        ("jobs.csv --cpu 2 --schedule nowhere/out.csv", "no folder nowhere"),
        ("jobs.csv --queue plain.yaml --queue backfill.yaml --schedule out.csv", "one Queue"),
    ],
)
def test_bad_input_is_refused_with_its_cause(line, words):
    assert words in qex_simulate(line, code=2).stderr
    assert Path("jobs.csv").read_text() == TRACE

import csv
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.samples import table_rows, wait_for


@pytest.fixture
def audit(tmp_path):
    """Starts the command in a folder that holds data.json, and its temporary files in `scratch`."""
    rows = [{"grade": f"[/b]\x1b[2J{row.pop('label')}"} | row for row in table_rows()]
    rows = [row | {"line": at} for at, row in enumerate(rows)]
    (tmp_path / "data.json").write_text(json.dumps(rows))
    (tmp_path / "scratch").mkdir()

    def start(*arguments, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "labelsure", "audit", *arguments],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "scratch")} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # Tests that a shell runs in the background inherit an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


def names(folder):
    return {path.name for path in folder.rglob("*")}


def test_a_run_of_its_own_leaves_only_the_scores(audit, tmp_path):
    deployment = f"sqlite:///{tmp_path}/deployment.db"
    run = audit("data.json", "--map", "label=grade", LABELSURE_DATABASE_URL=deployment)
    said, _ = run.communicate()
    assert run.returncode == 0, said
    assert "150 table items in 3 classes" in said
    assert (
        "not measured" in said
        and "labelsure serve" in said
        and "%" not in said.split("items in")[1]
    )
    assert "features: 'size', 'weight', 'shop'" in said and "line: it only numbers" in said
    assert "[/b]" in said
    assert "\x1b" not in said
    with (tmp_path / "scores.csv").open() as file:
        scores = list(csv.DictReader(file))
    assert len(scores) == 150
    assert all(row["id"].startswith("wrong") for row in scores[:10])
    assert names(tmp_path) == {"data.json", "scores.csv", "scratch"}


def test_ctrl_c_leaves_no_file_and_no_process(audit, tmp_path):
    run = audit("data.json", "--map", "label=grade")
    wait_for(lambda: list(tmp_path.glob("scratch/*/blobs/datasets/*")))
    started = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.SIGINT)
    said, _ = run.communicate()
    assert run.returncode == 130
    assert "Traceback" not in said
    assert names(tmp_path) == {"data.json", "scratch"}
    assert len(started) >= 3
    assert not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in started)


def test_a_running_service_keeps_only_a_run_that_worked(audit, client, tmp_path):
    def run(*arguments):
        key = client.http.headers["Authorization"].split()[1]
        url = f"--url={client.http.base_url}"
        before = client.call("GET", "datasets").json()["total"]
        said, _ = audit("data.json", url, *arguments, LABELSURE_API_KEY=key).communicate()
        return said, client.call("GET", "datasets").json()["total"] - before

    said, kept = run()
    assert ("No column holds the labels" in said, kept) == (True, 0)
    said, kept = run("--map=label=grade", "-o", "out.jsonl")
    assert ("/check" in said, "/review" in said, kept) == (True, True, 1)
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["flagged"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.json", "--method", "best"], "auto"),
        (["."], "part of the input"),
        (["data.json", "-o", "scores.txt"], "must end in"),
        (["data.json", "-o", "missing/scores.csv"], "not a folder"),
        (["data.json", "--map", "lable=grade"], "ROLE=COLUMN"),
    ],
)
def test_mistakes_are_refused_before_the_work(audit, arguments, message):
    run = audit(*arguments)
    assert message in run.communicate()[0]
    assert run.returncode == 1

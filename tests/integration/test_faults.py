"""Kills parts of a deployment at seeded moments. Nothing that was acknowledged may be lost."""

import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from sqlalchemy import select, text

from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.tables import JobRow
from tests import deployments
from tests.samples import image_files, wait_for, zip_bytes

pytestmark = pytest.mark.integration

SETTINGS = {"lease_seconds": 4, "max_attempts": 10, "shard_items": 150}
JOB = {"method": "pdlc", "folds": 2, "epochs": 12, "batch_size": 32}
FILES = image_files(600)
REVIEWS = [{"id": name, "label": name.split("/")[0]} for name in FILES if "right" in name][:30]
# For each part of the work: the stages that show it, and the longest pause before a kill.
MOMENTS = {
    "import": (("reading", "checking images"), 0.1),
    "encoding": (("encoding",), 0.3),
    "training": (("estimating confidences", "training the classifier"), 0.5),
    "publishing": (("writing the report",), 0.05),
}


def insist(client, method, path, **request):
    """Repeat a call until it is answered, as an unattended caller would."""
    headers = {"Idempotency-Key": uuid.uuid4().hex}

    def answered():
        with suppress(httpx.TransportError):
            response = client.http.request(method, f"/v1/{path}", headers=headers, **request)
            return response.status_code != 503 and response

    response = wait_for(answered, 300)
    assert response.is_success, response.text
    return response.json() if response.content else None


def settled(client, path, *passing):
    def ask():
        reply = insist(client, "GET", path)
        return reply["status"] not in passing and reply

    return wait_for(ask, 600)


def one_round(client):
    """From upload to scores. Returns the scores, and leaves the dataset."""
    path = f"datasets/{insist(client, 'POST', 'datasets', files={'file': zip_bytes(FILES)})['id']}"
    dataset = settled(client, path, "importing")
    assert (dataset["status"], dataset["items"]) == ("ready", len(FILES))
    insist(client, "POST", f"{path}/reviews", json={"reviews": REVIEWS})
    job = insist(client, "POST", "jobs", json={"dataset_id": dataset["id"], **JOB})
    job = settled(client, f"jobs/{job['id']}", "queued", "running")
    assert job["status"] == "succeeded", job["error"]
    assert insist(client, "GET", f"{path}/reviews")["total"] == len(REVIEWS)
    assert [insist(client, "GET", kind)["total"] for kind in ("datasets", "jobs", "models")] == [
        1
    ] * 3
    scores = insist(client, "GET", f"models/{job['model_id']}/scores?limit=1000")["items"]
    return path, {"scores": scores, "history": job["history"]}


class Saboteur:
    def __init__(self, deployment, seed):
        self.deployment, self.random = deployment, random.Random(seed)
        self.database, self.done = deployment.store().database, Counter()
        self.victims = ["runner", "consumer", "api"]
        if "redis" in deployment.processes:
            self.victims += ["worker", "redis", "connections"]
        self.turns = []

    def strike_during(self, finished, most):
        """Once in each part of the work, unless the work gets past it meanwhile."""
        waiting = set(MOMENTS)
        while waiting and self.done.total() < most and not finished.wait(0.01):
            for job in self._running():
                for moment in [one for one in waiting if job.stage in MOMENTS[one][0]]:
                    waiting.remove(moment)
                    time.sleep(self.random.uniform(0, MOMENTS[moment][1]))
                    self.turns = self.turns or self.random.sample(self.victims, len(self.victims))
                    self._kill(victim := self.turns.pop(), job.queue)
                    self.done[moment, victim] += 1

    def _running(self):
        with suppress(*CONNECTION_ERRORS), self.database.reading() as session:
            return session.scalars(select(JobRow).filter_by(status="running")).all()
        return []

    def _kill(self, victim, queue):
        hosts = self.deployment.named("worker") or self.deployment.named("api")
        if victim in ("runner", "consumer"):
            for host in hosts:
                for child in host.descendants(f"labelsure.worker.process.{victim}", queue):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
        elif victim == "connections":
            others = "datname = 'labelsure' AND pid <> pg_backend_pid()"
            with self.database.reading() as session:
                session.execute(
                    text(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
                )
        else:
            for process in self.deployment.named(victim):
                process.kill()
            time.sleep(self.random.uniform(0, 2))
            for process in self.deployment.named(victim):
                process.start()


@pytest.mark.parametrize("deploy", [deployments.embedded, deployments.team])
def test_every_job_ends_once_as_if_nothing_had_died(deploy, request, tmp_path, tiny_encoders):
    faults = request.config.getoption("faults")
    with deploy(tmp_path, **tiny_encoders, **SETTINGS) as deployment, ThreadPoolExecutor() as pool:
        client, saboteur, blobs = (
            deployment.client(),
            Saboteur(deployment, 0),
            deployment.store().blobs,
        )
        path, unbroken = one_round(client)
        insist(client, "DELETE", path)
        while saboteur.done.total() < faults:
            finished = threading.Event()
            strikes = pool.submit(saboteur.strike_during, finished, faults)
            try:
                path, broken = one_round(client)
            finally:
                finished.set()
            strikes.result()
            assert broken == unbroken, saboteur.done
            # This takes the cached features too, so the next round encodes again.
            insist(client, "DELETE", path)
        wait_for(lambda: not blobs.listing(blobs.root))
    print(*sorted(saboteur.done.items()), sep="\n")
    assert {moment for moment, _ in saboteur.done} == set(MOMENTS)

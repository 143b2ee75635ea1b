"""What only PostgreSQL, Redis, S3 and several processes can show."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from labelsure.store import jobs
from labelsure.store.reviews import ReviewRow
from labelsure.store.tables import JobRow
from tests import deployments
from tests.samples import csv_bytes, imported, table_rows, text_rows, upload, wait_for

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def team(tmp_path_factory, tiny_encoders):
    folder = tmp_path_factory.mktemp("team")
    with deployments.team(folder, **tiny_encoders, shard_items=100, lease_seconds=6) as running:
        yield running


def test_compose_publishes_only_the_api_and_has_no_default_secret():
    services = deployments.compose_config()["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert [name for name, service in services.items() if "healthcheck" not in service] == [
        "migrate"
    ]
    for missing in deployments.SECRETS:
        with pytest.raises(ValueError, match="Set it in"):
            deployments.compose_config(deployments.SECRETS | {missing: ""})


def test_the_health_checks_of_compose_pass(team):
    services, api = deployments.compose_config()["services"], team.named("api")[0]
    for name in ("api", "worker"):
        command = [w.replace("8000", str(api.port)) for w in services[name]["healthcheck"]["test"]]
        check = deployments.Process(command[1:], team.folder / "check", team.environment).start()
        assert check.running.wait() == 0, check.log.read_text()


def test_encoding_is_shared_out_and_deleting_clears_every_machine(team):
    client, store = team.client(), team.store()
    dataset_id = upload(client, csv_bytes(text_rows(1500)))
    model_id = client.train(dataset_id)
    assert all("wrong" in item["id"] for item in client.scores(model_id)[:140])
    with store.database.reading() as session:
        shards = jobs.shards(session, client.report(model_id)["job_id"])
    assert [shard.status for shard in shards] == ["succeeded"] * 8
    for worker in team.named("worker"):
        assert any(shard.id in worker.log.read_text() for shard in shards)
    for _ in team.named("api"):
        assert client.score(model_id, [{"text": "rain snow"}])[0]["prediction"] == "weather"

    assert list(team.folder.rglob(dataset_id))
    client.call("DELETE", f"datasets/{dataset_id}")
    assert store.blobs.listing(store.blobs.dataset(dataset_id)) == []
    wait_for(lambda: not list(team.folder.glob(f"*/data/blobs/datasets/{dataset_id}")))


def test_twin_requests_to_two_processes_make_one_job(team):
    client = team.client()
    body = {"dataset_id": upload(client, csv_bytes(table_rows()))}

    def post(_):
        return client.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "twins"}).json()

    with ThreadPoolExecutor(8) as pool:
        assert len({reply["id"] for reply in pool.map(post, range(8))}) == 1
    with team.store().database.reading() as session:
        assert len(session.scalars(select(JobRow).filter_by(**body, kind="train")).all()) == 1


@pytest.mark.parametrize(("server", "part"), [("redis", "broker"), ("postgres", "database")])
def test_readiness_names_what_is_away_and_work_goes_on_when_it_is_back(team, server, part):
    client = team.client()
    team.processes[server].kill()
    reply = client.http.get("/ready")
    assert (reply.status_code, reply.json()["detail"]) == (503, f"The {part} does not answer.")
    assert client.http.get("/health").is_success
    reply = client.http.post("/v1/datasets", files={"file": csv_bytes(table_rows())})
    assert reply.status_code == (202 if server == "redis" else 503)

    team.processes[server].start()
    wait_for(lambda: client.http.get("/ready").is_success)
    dataset_id = reply.json().get("id") or upload(client, csv_bytes(table_rows()))
    assert imported(client, dataset_id)["status"] == "ready"
    assert client.train(dataset_id)


def test_logs_are_json_and_hold_no_secret(team):
    for process in team.named("api") + team.named("worker"):
        log = process.log.read_text()
        assert not any(secret in log for secret in (*deployments.SECRETS.values(), "s3-secret"))
        lines = [
            line for line in log.splitlines() if not line.startswith(("labelsure is", "The API"))
        ]
        assert all(json.loads(line)["level"] for line in lines)


def test_migrations_build_the_tables_on_postgresql(team):
    with team.store().database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), ReviewRow.metadata) == []

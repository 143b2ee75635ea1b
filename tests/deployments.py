"""The two ways to run labelsure, as processes that a test can kill and start again.

The team's commands and settings are read from docker-compose.yml. Only the addresses change.
"""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import psycopg
import yaml
from fastapi.testclient import TestClient

from labelsure import migrations
from labelsure.cli.embedded import free_port
from labelsure.client import Client
from labelsure.dispatch import Dispatcher
from labelsure.service.app import create_app
from labelsure.settings import Settings
from labelsure.store import Store, jobs, pairing
from labelsure.worker.process import consumer, runner
from tests.samples import KEY, wait_for

ROOT = Path(__file__).parents[1]
SECRETS = {"LABELSURE_API_KEY": KEY, "POSTGRES_PASSWORD": "pg-secret", "REDIS_PASSWORD": "r-secret"}


@dataclass
class Process:
    command: list
    folder: Path
    environment: dict = field(default_factory=dict)
    port: int | None = None
    user: str | None = None

    @property
    def log(self):
        return self.folder / "output.log"

    def start(self):
        self.folder.mkdir(exist_ok=True)
        programs = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        with self.log.open("ab") as log:
            self.running = psutil.Popen(
                self.command,
                cwd=self.folder,
                env=os.environ | programs | self.environment,
                stdout=log,
                stderr=log,
                user=self.user,
            )
        return self

    def wait_until_listening(self):
        def listens():
            assert self.running.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                return self.port is None or probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listens)

    def descendants(self, *last_arguments):
        found = []
        for child in self.running.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if not last_arguments or tuple(child.cmdline()[-2:]) == last_arguments:
                    found.append(child)
        return found

    def kill(self):
        """As a power cut would: the process and its children, with no warning."""
        if self.running.poll() is None:
            for process in (self.running, *self.descendants()):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.running.wait()


@dataclass
class Deployment:
    processes: dict
    # What a process needs to join it.
    environment: dict
    folder: Path

    def named(self, prefix):
        return [one for name, one in self.processes.items() if name.startswith(prefix)]

    def client(self, key=KEY):
        """It takes the API's processes in turn, as a load balancer would."""
        ports = itertools.cycle([api.port for api in self.named("api")])
        client = Client(f"http://127.0.0.1:{next(ports)}", key)

        def balance(request):
            request.url = request.url.copy_with(port=next(ports))

        client.http.event_hooks["request"].append(balance)
        return client

    def store(self):
        with environment(self.environment):
            return Store(Settings())

    def command(self, *arguments):
        command = [sys.executable, "-m", "labelsure", *arguments]
        env = os.environ | self.environment
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


class InProcess:
    """The API and a worker's steps in the test's own process. A job runs when the test says."""

    def __init__(self, **settings):
        self.store = Store(Settings(**settings))
        migrations.upgrade(self.store.database)
        pairing.require(self.store)
        self.dispatcher = Dispatcher(self.store.settings)
        self.dispatcher.prepare()
        headers = {"Authorization": f"Bearer {KEY}"}
        self.api = TestClient(create_app(self.store, KEY), headers=headers)

    def upload(self, file, dataset_id=None, **request):
        """Starts an import or, with a dataset's id, an append."""
        path = f"/v1/datasets/{dataset_id}/items" if dataset_id else "/v1/datasets"
        return self.api.post(path, files={"file": file}, **request).raise_for_status().json()

    def work(self, job_id, attempt=runner.attempt):
        def run(lease, _stopping):
            with suppress(jobs.LeaseLost):
                attempt(lease)

        child = SimpleNamespace(device=lambda: "cpu", run=run)
        consumer.run_job(self.store, self.dispatcher, child, job_id)

    def imported(self, data, dataset_id=None):
        started = self.upload(data, dataset_id)
        self.work(started["import_id"])
        return started["id"]

    def start_job(self, dataset_id):
        body = {"dataset_id": dataset_id, "method": "cross-entropy", "epochs": 1, "folds": 2}
        return self.api.post("/v1/jobs", json=body).raise_for_status().json()["id"]

    def trained(self, dataset_id):
        self.work(job_id := self.start_job(dataset_id))
        job = self.api.get(f"/v1/jobs/{job_id}").json()
        assert job["model_id"], job["error"]
        return job["model_id"]

    def files(self):
        return {path for path in self.store.blobs.root.rglob("*") if path.is_file()}


@contextmanager
def environment(variables):
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _variables(settings):
    return {f"LABELSURE_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def _running(processes):
    with ExitStack() as stack:
        for process in processes.values():
            stack.callback(process.start().kill)
        for process in processes.values():
            process.wait_until_listening()
        yield


@contextmanager
def embedded(folder, **settings):
    port = free_port()
    variables = _variables({"api_key": KEY, "data_dir": folder / "data"} | settings)
    processes = {"api": Process(["labelsure", "serve", f"--port={port}"], folder, variables, port)}
    with _running(processes):
        yield Deployment(processes, variables, folder)


def compose_config(secrets=SECRETS):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        Path(folder, ".env").write_text("".join(f"{k}={v}\n" for k, v in secrets.items()))
        command = ["docker-compose", "--profile", "gpu", "config"]
        clean = {"PATH": os.environ["PATH"]}
        done = subprocess.run(command, cwd=folder, env=clean, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return yaml.safe_load(done.stdout)


@contextmanager
def postgresql():
    """Yields the server, and the URL of an empty database. It will not run as root."""
    search = os.pathsep.join(
        [os.environ["PATH"], *map(str, Path("/usr/lib").glob("postgresql/*/bin"))]
    )
    initdb, postgres = (shutil.which(name, path=search) for name in ("initdb", "postgres"))
    assert initdb, "Install PostgreSQL"
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(SECRETS["POSTGRES_PASSWORD"])
        if user:
            shutil.chown(folder, user)
        access = ["--username=labelsure", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(
            [initdb, "--no-sync", "--encoding=UTF8", "--locale=C", *access, "data"],
            cwd=folder,
            user=user,
            check=True,
            capture_output=True,
        )
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        server = Process(command, Path(folder), port=port, user=user)
        address = f"postgresql://labelsure:{SECRETS['POSTGRES_PASSWORD']}@127.0.0.1:{port}"

        def created():
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(f"{address}/postgres", autocommit=True) as connection,
            ):
                return connection.execute("CREATE DATABASE labelsure")

        with _running({"postgres": server}):
            wait_for(created)
            yield server, f"{address}/labelsure"


@contextmanager
def s3(folder):
    """Yields a server with the empty bucket `labels`, and the variables that reach it."""
    port = free_port()
    command = [os.environ["S3_SERVER_COMMAND"], "--host=127.0.0.1", f"--port={port}"]
    access = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "s3-user",
        "AWS_SECRET_ACCESS_KEY": "s3-secret",
    }
    # An S3 client reads these at its first call, so the test keeps them throughout.
    with _running({"s3": (server := Process(command, folder, port=port))}), environment(access):
        httpx.put(f"http://127.0.0.1:{port}/labels").raise_for_status()
        yield server, access


@contextmanager
def team(folder, **settings):
    """Two API processes and two workers, which share no folder but that of exported encoders."""
    services, redis_port = compose_config()["services"], free_port()
    on_loopback = ["--bind", "127.0.0.1", "--port", str(redis_port)]
    redis = Process(services["redis"]["command"] + on_loopback, folder / "redis", {}, redis_port)
    with (
        postgresql() as (postgres, _),
        s3(folder / "s3") as (bucket, access),
        _running({"redis": redis}),
    ):
        servers = {"redis": redis, "s3": bucket, "postgres": postgres}
        added = _variables({"storage_url": "s3://labels/team"} | settings) | access

        def process(service, name, port=None):
            def local(text):
                return (
                    text.replace("@postgres:5432", f"@127.0.0.1:{postgres.port}")
                    .replace("@redis:6379", f"@127.0.0.1:{redis_port}")
                    .replace("0.0.0.0", "127.0.0.1")
                )

            command = [str(port) if w == "8000" else local(w) for w in services[service]["command"]]
            variables = {
                key: local(value) for key, value in services[service]["environment"].items()
            }
            own = _variables({"data_dir": folder / name / "data"})
            return Process(command, folder / name, variables | added | own, port)

        migration = process("migrate", "migrate").start()
        assert migration.running.wait() == 0, migration.log.read_text()
        ours = {f"api-{at}": process("api", f"api-{at}", free_port()) for at in range(2)}
        ours |= {f"worker-{at}": process("worker", f"worker-{at}") for at in range(2)}
        with _running(ours):
            deployment = Deployment(servers | ours, migration.environment, folder)
            client = deployment.client()
            wait_for(lambda: len(client.call("GET", "workers").json()) == 4, 180)
            yield deployment

import os

# As the command line does, and before torch loads: the tests share their cores with a service.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
# Tests reach only the servers that they start.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import pytest
from hypothesis import settings

from tests.samples import write_tiny_encoders

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--team", action="store_true", help="test the API on PostgreSQL, Redis and S3")
    parser.addoption("--faults", type=int, default=8, help="kills in each fault test")


def pytest_collection_modifyitems(config, items):
    if config.getoption("team"):
        items[:] = [item for item in items if "deployment" in item.fixturenames]


@pytest.fixture(scope="session")
def tiny_encoders(tmp_path_factory):
    """Settings that point at small, random encoders in folders, so that nothing is downloaded."""
    folder = tmp_path_factory.mktemp("encoders")
    write_tiny_encoders(folder)
    return {
        "image_encoder": folder / "image",
        "text_encoder": folder / "text",
        "cache_dir": folder / "cache",
    }


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def deployment(request, data_dir, tiny_encoders):
    """A real service, with Celery workers."""
    # Imported here, so that the learning code's tests need none of the service's libraries.
    from tests import deployments

    settings = tiny_encoders | {"max_instances": 300, "max_request_bytes": 2_000_000}
    if request.config.getoption("team"):
        with (
            deployments.team(data_dir, **settings) as running,
            # So that a test's own Store opens the same database and bucket.
            deployments.environment(running.environment),
        ):
            yield running
    else:
        with deployments.embedded(data_dir, **settings, data_dir=data_dir) as running:
            yield running


@pytest.fixture(scope="session")
def client(deployment):
    return deployment.client()

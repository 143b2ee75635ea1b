import os

# As the command line does, and before torch loads: the tests share their cores with a service.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

import pytest
from hypothesis import settings

from tests.samples import write_tiny_encoders

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
def client(data_dir, tiny_encoders):
    """A real service, with Celery workers."""
    # Imported here, so that the learning code's tests need none of the service's libraries.
    from benchmarks.harness import running_service

    limits = {"max_instances": 300, "max_request_bytes": 2_000_000}
    with running_service(data_dir, **tiny_encoders, **limits) as (client, _):
        yield client

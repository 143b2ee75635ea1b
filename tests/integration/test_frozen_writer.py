"""A worker that stops inside a transaction, as on a machine that was suspended."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.tables import DatasetRow
from tests import deployments

pytestmark = pytest.mark.integration


def test_reads_go_on_and_postgresql_frees_the_lock(tmp_path):
    with deployments.postgresql() as (_, url), ThreadPoolExecutor(20) as pool:
        service = deployments.InProcess(data_dir=tmp_path, database_url=url)
        database = service.store.database

        def write():
            with database.writing() as session:
                session.add(DatasetRow(name="", trusted_sample="unknown"))

        with pytest.raises(CONNECTION_ERRORS), database.writing() as frozen:
            frozen.connection()
            writes = [pool.submit(write) for _ in range(20)]
            for path in ("/v1/datasets", "/ready") * 10:
                assert service.api.get(path).status_code == 200
            assert not any(one.done() for one in writes)
            for one in writes:
                one.result()
        assert service.api.get("/v1/datasets").json()["total"] == 20

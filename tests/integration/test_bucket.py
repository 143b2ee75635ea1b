"""Pairing a database with a bucket."""

import shutil
import zipfile

import fsspec
import pytest

from labelsure.store.pairing import Mismatch
from labelsure.store.reconciling import reconcile
from tests import deployments
from tests.deployments import InProcess
from tests.samples import csv_bytes, table_rows
from tests.store.test_pairing import back_up

pytestmark = pytest.mark.integration


def test_a_released_bucket_opens_and_a_wrong_prefix_or_an_older_database_does_not(tmp_path):
    with zipfile.ZipFile(deployments.ROOT / "tests/store/format-1.zip") as archive:
        archive.extractall(data := tmp_path / "data")
    with deployments.s3(tmp_path / "s3"):
        bucket = fsspec.filesystem("s3", skip_instance_cache=True)
        bucket.put(f"{data}/blobs/", "labels/team", recursive=True)
        shutil.rmtree(data / "blobs")
        with pytest.raises(Mismatch, match="the storage lacks"):
            InProcess(data_dir=data, storage_url="s3://labels/typo")
        service = InProcess(data_dir=data, storage_url="s3://labels/team")
        assert service.api.get("/ready").is_success
        model_id = service.api.get("/v1/models").json()["items"][0]["id"]
        assert service.api.get(f"/v1/models/{model_id}/export").is_success

        restore = back_up(service)
        dataset_id = service.imported(csv_bytes(table_rows(30)))
        restore()
        shutil.rmtree(data / "blobs")
        with pytest.raises(Mismatch, match="no row knows of"):
            InProcess(data_dir=data, storage_url="s3://labels/team")
        reconcile(service.store, apply=True)
        assert InProcess(data_dir=data, storage_url="s3://labels/team").trained(dataset_id)

import errno

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from labelsure.store.faults import is_disk_full
from tests.samples import csv_bytes, table_rows

WORDS = "disk is full: No space left on device"


def test_a_users_words_are_no_full_disk(service):
    dataset_id = service.imported(csv_bytes(table_rows(30)))
    body = {"reviews": [{"id": "right-0", "label": WORDS}]}
    assert service.api.post(f"/v1/datasets/{dataset_id}/reviews", json=body).status_code == 422
    assert not is_disk_full(FileNotFoundError(errno.ENOENT, "No such file", WORDS))


def test_a_full_disk_is_told_by_its_code(service):
    assert is_disk_full(OSError(errno.ENOSPC, "in another language"))
    with pytest.raises(OperationalError) as raised, service.store.database.writing() as session:
        session.execute(text("PRAGMA max_page_count=1"))
        session.execute(text("CREATE TABLE large AS SELECT zeroblob(10000000)"))
    assert is_disk_full(raised.value)

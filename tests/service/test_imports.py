import pytest

from labelsure.errors import LabelsureError
from tests.samples import csv_bytes, table_rows, upload


def test_each_import_keeps_its_own_result(client):
    rows = table_rows(60)
    dataset_id = upload(client, csv_bytes(rows[:30]))
    files = {"file": ("bad.csv", b"a,b\n1,2\n")}
    failed = client.call("POST", f"datasets/{dataset_id}/items", files=files).json()["import_id"]
    rows[-1]["id"] = ""
    added = client.append(dataset_id, {name: [row[name] for row in rows[30:]] for name in rows[0]})
    assert (added["items"], added["votes"], added["rejected"]) == (29, 29, 1)

    last, middle, first = client.imports(dataset_id)
    assert (last, first["status"], first["items"]) == (added, "succeeded", 30)
    assert (middle["id"], middle["file"], middle["status"]) == (failed, "bad.csv", "failed")
    assert middle["error"] and middle["items"] is None
    assert client.http.delete(f"/v1/jobs/{failed}").status_code == 409
    assert client.call("GET", f"datasets/{dataset_id}/imports/{failed}").json() == middle
    assert client.http.get(f"/v1/datasets/other/imports/{failed}").status_code == 404
    with pytest.raises(LabelsureError) as raised:
        client.append(dataset_id, {"a": [1], "b": [2]})
    assert str(raised.value) == client.imports(dataset_id)[0]["error"]

import base64
import io

import pandas as pd
import pytest
from PIL import Image

from labelsure.errors import InvalidInput, NotFound, TooLarge
from tests.samples import image_bytes, image_files, imported, upload, zip_bytes


def content(client, dataset_id, ids, **options):
    imported(client, dataset_id)
    body = {"ids": ids, **options}
    return client.call("POST", f"datasets/{dataset_id}/content", json=body).json()["items"]


def test_texts_come_in_the_order_asked_from_any_part_of_the_file(client):
    ids = [f"a/../{at}?#%2F é" for at in range(70_000)]
    texts = [f"text number {at}" for at in range(70_000)]
    dataset_id = client.upload({"id": ids, "text": texts, "label": ["x", "y"] * 35_000})
    wanted = [69_999, 0, 2048, 65_536, 2047]
    found = content(client, dataset_id, ["unknown", *(ids[at] for at in wanted)])
    assert found == [
        {
            "id": ids[at],
            "text": texts[at],
            "columns": [["id", ids[at]], ["text", texts[at]], ["label", "xy"[at % 2]]],
            "truncated": False,
        }
        for at in wanted
    ]
    (cut,) = content(client, dataset_id, ids[:1], characters=4)
    assert (cut["text"], cut["columns"][1][1], cut["truncated"]) == ("text", "text", True)
    client.delete(dataset_id)
    with pytest.raises(NotFound):
        client.call("POST", f"datasets/{dataset_id}/content", json={"ids": ids[:1]})


def test_a_tables_values_keep_their_columns(client):
    columns = {
        "width": [0.1, None],
        "embedding": [[1.0, 2.0], [3.0, 4.0]],
        "shop": ["north", "south"],
        "age": [39, 7],
        "label": ["a", "b"],
    }
    first, second = content(client, client.upload(pd.DataFrame(columns)), ["0", "1"])
    assert first["features"] == [["width", 0.1], ["shop", "north"], ["age", 39]]
    assert second["features"] == [["width", None], ["shop", "south"], ["age", 7]]
    assert first["truncated"]


def test_every_cell_is_shown_as_it_was_uploaded(client):
    header = "signup,zip,account,Unnamed: 3,label"
    dataset_id = upload(client, f"{header}\n2024-02-14,00501,987654321,x,a\n2024-03-01,10115,5,,b")
    imported(client, dataset_id)
    upload(
        client, "label,account,zip,signup\nb,1.50,02134,2025-01-01", f"datasets/{dataset_id}/items"
    )
    appended, first = content(client, dataset_id, ["2", "0"])
    cells = ["0", "2024-02-14", "00501", "987654321", "x", "a"]
    assert dict(first["columns"]) == dict(zip(["id", *header.split(",")], cells, strict=True))
    assert first["features"] == [["signup", "2024-02-14"], ["zip", "00501"], ["account", 987654321]]
    assert dict(appended["columns"])["account"] == "1.50"


def test_thumbnails_are_small_and_upright(client):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = image_bytes(Image.new("RGB", (1600, 800), "red"), "JPEG", exif=exif)
    files = image_files(6) | {"red/photo.jpg": photo, "blue/copy.jpg": photo}
    dataset_id = upload(client, zip_bytes(files))
    found = content(
        client, dataset_id, ["red/photo.jpg", "blue/copy.jpg", "blue/right-0.png"], side=200
    )
    turned, copy, small = (
        Image.open(io.BytesIO(base64.b64decode(item["thumbnail"].partition(",")[2])))
        for item in found
    )
    assert turned.size == copy.size == (100, 200)
    assert small.tobytes() == Image.open(io.BytesIO(files["blue/right-0.png"])).tobytes()
    with pytest.raises(TooLarge, match="at most 8"):
        content(client, dataset_id, list("123456789"), side=2048)
    with pytest.raises(InvalidInput):
        client.call("POST", f"datasets/{dataset_id}/content", content=b'{"ids": ["\\ud800"]}')

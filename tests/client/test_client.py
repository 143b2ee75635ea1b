import pandas as pd
import pytest

from labelsure.errors import InvalidInput
from tests.samples import image_files, imported, table_rows


def test_from_a_data_frame_to_a_table_of_scores(client, capsys):
    frame = pd.DataFrame(table_rows()).rename(columns={"label": "grade"}).set_index("id")
    dataset_id = client.upload(frame, mapping={"label": "grade"}, name="grades")
    assert capsys.readouterr() == ("", "")
    model_id = client.train(dataset_id, progress=True)
    assert "100%" in capsys.readouterr().err
    scores = client.scores_table(model_id).to_pandas()
    assert client.dataset(dataset_id)["name"] == "grades"
    assert set(scores["id"]) == set(frame.index)
    assert scores["id"][:10].str.startswith("wrong").all()


def test_a_folder_goes_with_its_links_and_without_its_hidden_files(client, tmp_path):
    folder = tmp_path / "photos"
    for name, data in (image_files(12) | {".git/logo.png": b"private"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    (folder / "red").rename(tmp_path / "elsewhere")
    (folder / "red").symlink_to(tmp_path / "elsewhere")
    (folder / "blue/circle").symlink_to(folder)
    dataset = imported(client, client.upload(str(folder)))
    assert (dataset["name"], dataset["items"], dataset["rejected"]) == ("photos", 12, 0)
    assert dataset["classes"] == ["blue", "green", "red"]


def test_what_cannot_be_uploaded_is_explained(client, tmp_path):
    with pytest.raises(InvalidInput, match="holds no files"):
        client.upload(tmp_path)
    with pytest.raises(InvalidInput, match="no file or folder"):
        client.upload(tmp_path / "missing.csv")
    with pytest.raises(InvalidInput, match="column grade"):
        client.upload(pd.DataFrame({"grade": [1, "a"]}))


def test_a_round_of_reviews_ends_in_an_export(client, tmp_path):
    dataset_id = client.upload(pd.DataFrame(table_rows()))
    model_id = client.train(dataset_id)
    mended, dropped = client.queue(model_id, 2, strategy="suspect", audit_share=0)["items"]
    verdicts = [
        {"id": mended["id"], "label": mended["corrected_label"]},
        {"id": dropped["id"], "discard": True},
    ]
    assert client.review(dataset_id, verdicts, reviewer="first shift")["reviewed"] == 2

    client.export(model_id, tmp_path / "cleaned.parquet")
    client.export_changes(model_id, tmp_path / "changes.csv")
    cleaned = pd.read_parquet(tmp_path / "cleaned.parquet").set_index("id")["label"]
    assert (len(cleaned), cleaned[mended["id"]]) == (149, mended["corrected_label"])
    assert set(pd.read_csv(tmp_path / "changes.csv")["id"]) == {mended["id"], dropped["id"]}

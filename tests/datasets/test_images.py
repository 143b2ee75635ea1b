import io
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsure.datasets.dataset import IMAGE_SHARDS
from labelsure.datasets.image_shards import ImageReader
from labelsure.datasets.images import decode
from labelsure.errors import InvalidInput
from tests.samples import image_bytes, picture, zip_bytes

RED, BLUE = picture("red"), picture("blue")


def seen(data):
    return np.asarray(decode(data, side=224, max_pixels=10_000))


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert seen(image_bytes(Image.new("RGB", (40, 20)), "JPEG", exif=exif)).shape == (40, 20, 3)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_grey_is_rescaled_and_not_clipped(file_format, white):
    ramp = Image.fromarray(np.array([[0, white // 4, white]], np.uint16))
    assert seen(image_bytes(ramp, file_format))[0, :, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize(
    ("image", "file_format", "colour"),
    [
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGB", (8, 8), "red").convert("P"), "GIF", (255, 0, 0)),
        (Image.new("L", (8, 8), 90), "PNG", (90, 90, 90)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("RGB", (64, 64), "red"), "HEIF", (255, 0, 0)),
    ],
)
def test_every_mode_gives_the_picture_a_person_sees(image, file_format, colour):
    assert seen(image_bytes(image, file_format))[0, 0].tolist() == pytest.approx(colour, abs=4)


def test_too_many_pixels_are_refused():
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_PIXELS"):
        seen(image_bytes(Image.new("1", (101, 100))))


def test_clutter_and_a_wrapping_folder_invent_no_class(read):
    clutter = {"__MACOSX/pets/cat/._1.png": "x", "pets/.DS_Store": "x", "pets/dog/Thumbs.db": "x"}
    dataset = read(zip_bytes({"pets/cat/1.png": RED, "pets/dog/1.png": BLUE} | clutter))
    assert (dataset.ids, dataset.labels) == (["cat/1.png", "dog/1.png"], ["cat", "dog"])
    assert dataset.rejects == []


def test_split_folders_are_not_classes_but_a_class_may_be_called_train(read):
    dataset = read(zip_bytes({"test/car/1.png": RED, "train/train/2.png": BLUE}))
    assert dataset.labels == ["car", "train"]
    assert dataset.items["evaluation"].to_pylist() == [True, False]
    assert read(zip_bytes({"car/1.png": RED, "train/2.png": BLUE})).labels == ["car", "train"]


def test_a_cut_jpeg_is_rejected_by_name_and_the_rest_keep_their_labels(read):
    jpeg = image_bytes(Image.effect_noise((200, 200), 80), "JPEG")
    files = {
        "a/1.png": RED,
        "a/2.jpg": jpeg[: len(jpeg) * 6 // 10],
        "b/3.png": BLUE,
        "b/x.doc": "x",
    }
    dataset = read(zip_bytes(files))
    assert (dataset.ids, dataset.labels) == (["a/1.png", "b/3.png"], ["a", "b"])
    assert {reject.file for reject in dataset.rejects} == {"a/2.jpg", "b/x.doc"}
    keys = dataset.items["key"].to_pylist()
    assert dict(ImageReader(dataset.folder.glob(IMAGE_SHARDS)).read(keys)) == {
        keys[0]: RED,
        keys[1]: BLUE,
    }


def test_a_labels_table_names_files_loosely_but_never_ambiguously(read):
    names = ["img\\a.png", "/data/upload/1/1a2b3c4d-b.png", "c", "twin.png", "gone.png"]
    table = "file_name,label\n" + "".join(f"{name},{at % 2}\n" for at, name in enumerate(names))
    paths = ["img/a.png", "img/b.png", "img/c.png", "x/twin.png", "y/twin.png", "extra.png"]
    dataset = read(zip_bytes({"labels.csv": table} | dict.fromkeys(paths, RED)))
    assert dataset.ids == paths[:3]
    assert {reject.file: reject.reason[:15] for reject in dataset.rejects} == {
        "extra.png": "no row of the l",
        "twin.png": "it could be any",
        "gone.png": "the archive has",
    }


def test_a_tar_is_read_and_its_paths_and_links_reach_nothing(read, tmp_path):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, data in {"a/1.png": RED, "b/1.png": BLUE, "b/../../out.png": BLUE}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        link = tarfile.TarInfo("a/link.png")
        link.type, link.linkname = tarfile.SYMTYPE, "1.png"
        tar.addfile(link)
    dataset = read(buffer.getvalue())
    assert dataset.summary.classes == ["a", "b"]
    assert "a/link.png" not in dataset.ids
    assert not list(tmp_path.parent.rglob("out.png"))


def test_images_inside_parquet(read):
    images = [{"bytes": data, "path": None} for data in (RED, b"junk", BLUE)]
    pq.write_table(pa.table({"image": images, "label": list("aab")}), buffer := io.BytesIO())
    dataset = read(buffer.getvalue())
    assert (dataset.summary.kind, dataset.ids, dataset.rejects[0].row) == ("image", ["0", "2"], 2)


def test_an_archive_that_unpacks_past_the_limit_is_refused(read):
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_UNPACKED_BYTES"):
        read(zip_bytes({"a/1.png": bytes(10**6)}), settings={"max_unpacked_bytes": 10**5})

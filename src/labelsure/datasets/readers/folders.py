"""An archive of images whose folders are the classes, perhaps within train and test folders."""

import pyarrow as pa

from labelsure.datasets.annotations import EVALUATION_SPLITS, TRAINING_SPLITS
from labelsure.datasets.raw_table import RawTable, Reject
from labelsure.datasets.readers.archive import Archive
from labelsure.errors import InvalidInput, listed

_NOT_CLASSES = {"no_label", "unlabeled", "unlabelled", "images", "imgs"}


def read(files: Archive) -> RawTable:
    if not files.images:
        raise InvalidInput("The archive holds no images and no table.")
    folders = [name.split("/")[:-1] for name in files.images]
    splits: list[str | None] = [None] * len(folders)
    labels: list[str | None] = [None] * len(folders)
    for depth in range(max(map(len, folders))):
        level = [path[depth] if depth < len(path) else None for path in folders]
        names = {name.lower() for name in level if name}
        has_deeper = any(len(path) > depth + 1 for path in folders)
        if names - _NOT_CLASSES <= TRAINING_SPLITS | EVALUATION_SPLITS and not any(splits):
            splits = [name if name and name.lower() not in _NOT_CLASSES else None for name in level]
        elif not any(labels) and not (len(names) == 1 and has_deeper):
            labels = [name if name and name.lower() not in _NOT_CLASSES else None for name in level]
    if not any(labels):
        raise InvalidInput(
            "The images have no labels. Put them in one folder a class, or add a labels.csv "
            "with the columns `image` and `label`."
        )
    columns = {"image": files.images, "label": labels, "split": splits}
    if not any(splits):
        del columns["split"]
    images = set(files.images)
    return RawTable(
        pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()}),
        rejects=[
            Reject(file=name, reason="its name does not end like an image's")
            for name in files.names
            if name not in images
        ],
        warnings=_copies(files),
        image_files=lambda _column: map(files.image_file, files.images),
    )


def _copies(files: Archive) -> list[str]:
    """CVAT exports an image with two tags as one file in two folders."""
    first: dict[tuple[str, int, int], str] = {}
    twice = [
        name
        for name in files.images
        if first.setdefault((name.rpartition("/")[2], *files.checksum(name)), name) != name
    ]
    warning = (
        "These files are also in another folder, and count there as other items: "
        f"{listed(twice, 3)}. Multi-label data is not supported."
    )
    return [warning] if twice else []

import itertools

import pytest

from labelsure.datasets.dataset import Dataset, column_matrix
from labelsure.datasets.raw_table import ColumnMapping
from labelsure.datasets.table_features import TableValues
from labelsure.importing.importer import import_file
from labelsure.settings import Settings


@pytest.fixture
def read(tmp_path):
    """Import bytes or text, and return the dataset as it was stored."""
    numbers = itertools.count()

    def read(data, onto=None, settings=None, **mapping):
        file, target = tmp_path / "upload", tmp_path / f"version{next(numbers)}"
        file.write_bytes(data.encode() if isinstance(data, str) else data)
        import_file(
            file,
            ColumnMapping(**mapping),
            previous=onto and onto.folder,
            target=target,
            settings=Settings(**settings or {}),
            progress=lambda _: None,
        )
        dataset = Dataset.load(target)
        dataset.folder, dataset.summary = target, dataset.manifest.summary
        dataset.ids, dataset.labels = (
            dataset.items["id"].to_pylist(),
            dataset.votes["label"].to_pylist(),
        )
        dataset.table_values = lambda: TableValues(
            *(column_matrix(dataset.items[name]) for name in TableValues._fields)
        )
        dataset.texts = lambda column=0: column_matrix(dataset.items["texts"])[:, column].tolist()
        return dataset

    return read

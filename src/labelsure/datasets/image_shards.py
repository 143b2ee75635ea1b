"""A dataset's image files, as Parquet. The footer lists their keys, so finding one in a bucket
takes two reads."""

import base64
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.datasets.dataset import rows_per_group

_SCHEMA = pa.schema({"bytes": pa.large_binary()})
_KEY = np.dtype("<i8")
# Showing one image reads about this much.
_GROUP_BYTES = 4 * 2**20


def write_shard(path: Path, batches: Iterable[dict[int, bytes]]) -> None:
    keys: list[int] = []
    with pq.ParquetWriter(
        path, _SCHEMA, compression="none", use_dictionary=False, write_statistics=False
    ) as writer:
        for batch in batches:
            table = pa.table([list(batch.values())], _SCHEMA)
            writer.write_table(table, rows_per_group(table, _GROUP_BYTES))
            keys += batch
        writer.add_key_value_metadata({"keys": base64.b64encode(np.array(keys, _KEY).tobytes())})


class ImageReader:
    def __init__(self, shards: Iterable[Path | BinaryIO]) -> None:
        files = list(map(pq.ParquetFile, shards))
        listed = b"".join(base64.b64decode(file.metadata.metadata[b"keys"]) for file in files)
        self._keys = np.frombuffer(listed, _KEY)
        self._order = self._keys.argsort()
        groups = [(file, at) for file in files for at in range(file.num_row_groups)]
        sizes = (file.metadata.row_group(at).num_rows for file, at in groups)
        self._starts = np.cumsum([0, *sizes])
        self._images = lru_cache(1)(lambda at: groups[at][0].read_row_group(groups[at][1])[0])

    def read(self, keys: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """Each of these keys once, with its image, in stored order. Unknown keys are left out."""
        wanted = np.fromiter(keys, _KEY)
        found = self._keys.searchsorted(wanted, sorter=self._order)
        is_held = found < self._keys.searchsorted(wanted, "right", sorter=self._order)
        found = found[is_held]
        for place in np.unique(self._order[found]):
            group = self._starts.searchsorted(place, "right") - 1
            yield int(self._keys[place]), self._images(group)[place - self._starts[group]].as_py()

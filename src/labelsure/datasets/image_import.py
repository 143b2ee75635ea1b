"""Checks an upload's images and copies the good ones to a shard."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from labelsure.datasets.image_shards import write_shard
from labelsure.datasets.images import decode
from labelsure.datasets.keys import key_of
from labelsure.datasets.raw_table import ImageFile
from labelsure.errors import InvalidInput

_GROUP_BYTES = 64 * 2**20
_GROUP_IMAGES = 1024


@dataclass
class StoredImages:
    """One entry a row. The key is None where the cell is empty or the image is unusable."""

    paths: list[str | None] = field(default_factory=list)
    keys: list[int | None] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)


def store_images(
    image_files: Iterable[ImageFile | None],
    shard: Path,
    max_pixels: int,
    done: Callable[[int], None],
) -> StoredImages:
    def fault_of(data: bytes) -> str | None:
        try:
            decode(data, side=1, max_pixels=max_pixels)
        except InvalidInput as error:
            return str(error)
        return None

    stored = StoredImages()
    faults: dict[int | None, str] = {}

    def good_images(pool: ThreadPoolExecutor) -> Iterator[dict[int, bytes]]:
        for group in _new_images(image_files, stored):
            checked = zip(group, pool.map(fault_of, group.values()), strict=True)
            faults.update({key: fault for key, fault in checked if fault})
            yield {key: data for key, data in group.items() if key not in faults}
            done(len(stored.keys))

    with ThreadPoolExecutor(4) as pool:
        write_shard(shard, good_images(pool))
    for index, key in enumerate(stored.keys):
        if key in faults:
            stored.faults[index], stored.keys[index] = faults[key], None
    return stored


def _new_images(
    image_files: Iterable[ImageFile | None], stored: StoredImages
) -> Iterator[dict[int, bytes]]:
    """Note every row in `stored`, and yield the images not met before, a group at a time."""
    seen: set[int] = set()
    group: dict[int, bytes] = {}
    size = 0
    for index, image in enumerate(image_files):
        key = None
        try:
            if image is not None:
                data = image.read()
                if (key := key_of(data)) not in seen:
                    seen.add(key)
                    group[key] = data
                    size += len(data)
        except InvalidInput as error:
            stored.faults[index] = str(error)
        stored.paths.append(image.path if image else None)
        stored.keys.append(key)
        if size > _GROUP_BYTES or len(group) >= _GROUP_IMAGES:
            yield group
            group, size = {}, 0
    yield group

"""An item's image."""

import base64
import binascii
import io
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from PIL import Image as Pillow

from labelsure.content.base import (
    Batch,
    Cells,
    EncoderInputs,
    Incoming,
    Keys,
    Prepared,
    PreviewSize,
    StoredItems,
)
from labelsure.content.pretrained import Pretrained, rows_at, unit_vectors
from labelsure.datasets.dataset import Manifest
from labelsure.datasets.image_import import store_images
from labelsure.datasets.images import decode
from labelsure.datasets.keys import MISSING, key_of
from labelsure.errors import InvalidInput, TooLarge
from labelsure.settings import Settings

# Of all the thumbnails in one reply.
MOST_PIXELS = 2**25
# An image this small is sent exactly, because it will be shown enlarged.
_LOSSLESS_SIDE = 128


class Image(Pretrained):
    """A batch's values are a function that takes keys, and yields each with its file's bytes."""

    kind = "image"
    role = "image"

    @classmethod
    def of(cls, manifest: Manifest) -> Self | None:
        column = manifest.summary.columns.image
        return cls(columns=[column]) if column else None

    def read(self, incoming: Incoming) -> Cells:
        raw, column, rows = incoming.raw, incoming.roles.image, len(incoming.raw.table)
        if column is None:
            stored = {"image": pa.nulls(rows, pa.large_string())}
            return Cells(np.full((rows, 1), MISSING), np.zeros(rows, bool), stored, {})
        if raw.image_files is None:
            raise InvalidInput(
                f"The column {column!r} names images, but the upload does not hold them. "
                "Put this file and the images in one zip."
            )
        found = store_images(
            raw.image_files(column),
            incoming.image_shard,
            incoming.settings.max_pixels,
            lambda done: incoming.progress(done / rows),
        )
        keys = np.array([MISSING if key is None else key for key in found.keys], np.int64)
        stored = {"image": pa.array(found.paths, pa.large_string())}
        return Cells(
            keys[:, None], keys != MISSING, stored, {column: self.columns[0]}, found.faults
        )

    def load(self, stored: StoredItems) -> Any:
        return lambda keys: stored.images().read(keys)

    def parse(self, instance: Mapping[str, Any], settings: Settings) -> tuple[list[int], Any]:
        if (encoded := instance.get("image")) is None:
            return [MISSING], {}
        try:
            # A data: URL has its base64 after the comma.
            data = base64.b64decode(encoded.rpartition(",")[2].encode(errors="replace"))
        except binascii.Error:
            raise InvalidInput("`image` is not base64") from None
        decode(data, side=1, max_pixels=settings.max_pixels)
        return [key := key_of(data)], {key: data}

    def gather(self, values: list[Any]) -> Any:
        files = {key: data for one in values for key, data in one.items()}
        return lambda keys: ((key, files[key]) for key in keys)

    def from_row(self, row: Mapping[str, Any]) -> Any:
        return row.get(self.columns[0])

    def fit(self, batch: Batch, settings: Settings) -> Self:
        return self.with_encoder(settings.image_encoder)

    def prepare(self, batch: Batch, settings: Settings) -> Prepared:
        from labelsure.models.encoders.image import ImageEncoder

        def encode(files: Iterable[bytes]) -> Iterator[Any]:
            encoder = self.loaded(ImageEncoder, settings.cache_dir)
            read = partial(decode, side=encoder.side, max_pixels=settings.max_pixels)
            return unit_vectors(encoder.encode(files, read))

        keys, read = batch.keys[:, 0], batch.values
        places: dict[int, int] = {}
        rows = [
            -1 if key == MISSING else places.setdefault(key, len(places)) for key in keys.tolist()
        ]
        if not places:
            # Any image's vector gives the view its width.
            blank = _saved(Pillow.new("RGB", (1, 1)), "png")
            places, read = {key_of(blank): 0}, self.gather([{key_of(blank): blank}])
        return Prepared(
            EncoderInputs(self.cache_key, np.array(list(places), np.int64), read, encode),
            lambda vectors: {self.columns[0]: rows_at(vectors, np.array(rows))},
        )

    def preview(
        self, rows: list[dict[str, Any]], keys: Keys, stored: StoredItems, size: PreviewSize
    ) -> list[dict[str, Any]]:
        thumbnails = {
            key: _thumbnail(data, size) for key, data in stored.images().read(keys[keys != MISSING])
        }
        return [{"thumbnail": thumbnails.get(key)} for key in keys[:, 0].tolist()]

    def require_previewable(self, count: int, size: PreviewSize) -> None:
        if count * size.side**2 > MOST_PIXELS:
            raise TooLarge(f"At this `side`, send at most {MOST_PIXELS // size.side**2} `ids`.")


def _thumbnail(data: bytes, size: PreviewSize) -> str:
    # The decoder keeps the shorter side at least this long, and a photograph's is 2/3 or more.
    image = decode(data, side=size.side * 2 // 3, max_pixels=size.max_pixels)
    image.thumbnail((size.side, size.side))
    file_format = "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg"
    return (
        f"data:image/{file_format};base64,{base64.b64encode(_saved(image, file_format)).decode()}"
    )


def _saved(image: Pillow.Image, file_format: str) -> bytes:
    image.save(file := io.BytesIO(), file_format, quality=85)
    return file.getvalue()

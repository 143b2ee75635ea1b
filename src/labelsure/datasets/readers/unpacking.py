"""Opens a zip, a tar or a compressed table as a zip, within the operator's limits."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from labelsure.datasets import cells
from labelsure.datasets.limits import Limits
from labelsure.errors import InvalidInput

BLOCK = 2**20
_COMPRESSIONS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


def is_packed(file: Path) -> bool:
    start = _start(file)
    return start.startswith(_ZIP) or _is_tar(start) or _opener(start) is not open


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, NotImplementedError, OverflowError, OSError) as error:
        # Decompressors raise OSError too, but without a number. A bad offset gives EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise
        raise InvalidInput(f"The archive is damaged or cut short: {error}") from None


@contextmanager
def open_as_zip(file: Path, scratch: Path, limits: Limits) -> Iterator[zipfile.ZipFile]:
    """A zip can be read in any order, and its members never exceed the sizes that it states."""
    with reporting_damage():
        is_zip = _start(file).startswith(_ZIP)
        opened = zipfile.ZipFile(file if is_zip else _repack(file, scratch, limits))
    with opened:
        members = opened.infolist()
        limits.require_files(len(members))
        limits.require_unpacked(sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise InvalidInput("The zip has a password. Zip the files again without one.")
        # zipfile puts no bound on what one block of the other methods unpacks to.
        if {member.compress_type for member in members} - {
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        }:
            raise InvalidInput("The zip's compression is not supported. Use Deflate.")
        yield opened


def _start(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(262)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" and b"\0" in start


def _opener(start: bytes) -> Any:
    return next((way for magic, way in _COMPRESSIONS.items() if re.match(magic, start)), open)


class _Counted(io.RawIOBase):
    """Counts all that is unpacked, a tar's headers too."""

    def __init__(self, source: IO[bytes], limits: Limits) -> None:
        self._source, self._limits, self._size = source, limits, 0

    def read(self, size: int = -1) -> bytes:
        block = self._source.read(size)
        self._size += len(block)
        self._limits.require_unpacked(self._size)
        return block


def _repack(file: Path, scratch: Path, limits: Limits) -> Path:
    target = scratch / "repacked.zip"
    with zipfile.ZipFile(target, "w") as repacked:
        for name, source in _streams(file, limits):
            with repacked.open(cells.to_text(name) or "_", "w", force_zip64=True) as copy:
                while block := source.read(BLOCK):
                    copy.write(block)
    return target


def _streams(file: Path, limits: Limits) -> Iterator[tuple[str, IO[bytes] | _Counted]]:
    with _opener(_start(file))(file, "rb") as unpacked:
        is_tar = _is_tar(unpacked.read(262))
        unpacked.seek(0)
        if not is_tar:
            yield "table.csv", _Counted(unpacked, limits)
            return
        size = 0
        with tarfile.open(fileobj=_Counted(unpacked, limits), mode="r|") as tar:
            for count, member in enumerate(tar, start=1):
                limits.require_files(count)
                # Links and devices are not files. A sparse file outgrows its bytes in the tar.
                if member.isfile() and (source := tar.extractfile(member)):
                    limits.require_unpacked(size := size + member.size)
                    yield member.name, source

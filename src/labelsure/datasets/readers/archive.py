"""The files in a zip or tar. No name in an archive is ever used as a path on disk."""

import gzip
import lzma
import posixpath
import re
import shutil
import tarfile
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from labelsure.datasets import cells
from labelsure.datasets.images import SUFFIXES
from labelsure.datasets.readers.text import encoding_of
from labelsure.datasets.roles import listed
from labelsure.datasets.sheet import Picture, Reject, Sheet
from labelsure.errors import InvalidInput

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)
_SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|Thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_UTF8_NAME_FLAG = 0x800
_MAX_IMAGE_BYTES = 2**29


class Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        members = {
            name: member
            for name, member in _named_members(file)
            if not member.is_dir() and not _SYSTEM_FILE.search(name)
        }
        wrapper = _wrapper(list(members))
        self._members = {name.removeprefix(wrapper): member for name, member in members.items()}
        self.names = sorted(self._members)
        self.images = [name for name in self.names if name.lower().endswith(SUFFIXES)]
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in self.images:
            self._by_stem[_stem(name)].append(name)

    def picture(self, name: str) -> Picture:
        return Picture(name, partial(self.read, name))

    def read(self, name: str) -> bytes:
        if self._members[name].file_size > _MAX_IMAGE_BYTES:
            raise InvalidInput(f"the file is larger than {_MAX_IMAGE_BYTES // 2**20} MB")
        try:
            return self._file.read(self._members[name])
        except _DAMAGE as error:
            raise InvalidInput(f"the archive is damaged at this file: {error}") from None

    def extract(self, name: str, scratch: Path) -> Path:
        target = scratch / f"member-{self.names.index(name)}"
        with self._file.open(self._members[name]) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return target

    def attach(self, sheet: Sheet, folder: str) -> None:
        """Let the sheet's image column name this archive's files, from `folder` or the root."""

        def pictures(column: str) -> Iterator[Picture | None]:
            unnamed = set(self.images)
            for reference in cells.parse(sheet.table[column], cells.to_text):
                matches = self.find(reference, folder) if reference else []
                unnamed -= set(matches)
                if len(matches) == 1:
                    yield self.picture(matches[0])
                else:
                    yield reference and Picture(reference, partial(_refuse, matches))
            reason = "no row of the labels table names this file"
            sheet.rejects += [Reject(file=name, reason=reason) for name in sorted(unnamed)]

        sheet.pictures = pictures

    def find(self, reference: str, folder: str = "") -> list[str]:
        """The files that a path or URL could mean: exactly, or else by the end of its path."""
        path = _normal(reference.strip())
        for exact in (posixpath.normpath(posixpath.join(folder, path)), path):
            if exact in self._members:
                return [exact]
        parent, name = posixpath.split(_normal(unquote(path)))
        for spelling in (name, name.partition("?")[0], _UPLOAD_PREFIX.sub("", name)):
            has_suffix = spelling.lower().endswith(SUFFIXES)
            suffix = posixpath.splitext(spelling)[1].lower() if has_suffix else ""
            files = self._by_stem.get(_stem(spelling if has_suffix else f"{spelling}.jpg"), [])
            files = [file for file in files if file.lower().endswith(suffix)]
            if files:
                return self._in_folder(files, parent)
        return []

    def _in_folder(self, files: list[str], parent: str) -> list[str]:
        def agrees(file: str) -> bool:
            theirs, ours = (
                [part for part in reversed(path.lower().split("/")) if part]
                for path in (parent, posixpath.dirname(file))
            )
            return all(a == b for a, b in zip(theirs, ours, strict=False))

        # An absolute path or URL describes another machine, whose folders need not match.
        elsewhere = parent.startswith("/") or ":" in parent
        return [file for file in files if agrees(file)] or (files if elsewhere else [])


def is_archive(file: Path) -> bool:
    with file.open("rb") as opened:
        start = opened.read(262)
    signatures = (b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ")
    return start.startswith(signatures) or start[257:] == b"ustar"


@contextmanager
def open_archive(file: Path, scratch: Path, max_bytes: int) -> Iterator[Archive]:
    try:
        with file.open("rb") as opened:
            is_zip = opened.read(2) == b"PK"
        with zipfile.ZipFile(file if is_zip else _repack(file, scratch, max_bytes)) as members:
            _require_within(sum(member.file_size for member in members.infolist()), max_bytes)
            if any(member.flag_bits & 1 for member in members.infolist()):
                raise InvalidInput("The zip has a password. Zip the files again without one.")
            yield Archive(members)
    except (*_DAMAGE, gzip.BadGzipFile) as error:
        raise InvalidInput(f"The archive is damaged or cut short: {error}.") from None
    except NotImplementedError:
        raise InvalidInput("The zip's compression is not supported. Use Deflate.") from None


def _repack(file: Path, scratch: Path, max_bytes: int) -> Path:
    """A tar or a gzipped table as a zip, which can be read in any order."""
    target, size = scratch / "repacked.zip", 0
    with zipfile.ZipFile(target, "w") as repacked:
        for name, source in _streams(file):
            with repacked.open(cells.to_text(name) or "_", "w", force_zip64=True) as copy:
                while block := source.read(2**20):
                    _require_within(size := size + len(block), max_bytes)
                    copy.write(block)
    return target


def _streams(file: Path) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    if not tarfile.is_tarfile(file):
        with gzip.open(file) as table:
            yield "table.csv", table
        return
    with tarfile.open(file, "r|*") as tar:
        for member in tar:
            if member.isfile() and (source := tar.extractfile(member)):
                yield member.name, source


def _require_within(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InvalidInput(
            f"The archive unpacks to more than {max_bytes:,} bytes (LABELSURE_MAX_UNPACKED_BYTES)."
        )


def _named_members(file: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    # Without the flag, names are in the maker's own encoding, which zipfile takes for cp437.
    raw = {
        member: member.filename.encode("cp437")
        for member in file.infolist()
        if not member.flag_bits & _UTF8_NAME_FLAG and not member.filename.isascii()
    }
    encoding = encoding_of(b"\n".join(raw.values())) or "cp437"
    for member in file.infolist():
        name = raw[member].decode(encoding, "replace") if member in raw else member.filename
        yield _normal(name).lstrip("/"), member


def _normal(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./")


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].lower().replace(" ", "_")


def _wrapper(names: list[str]) -> str:
    """The folders that hold everything, unless the last of them is the only class."""
    common = posixpath.commonpath([posixpath.dirname(name) for name in names]) if names else ""
    if all(posixpath.dirname(name) == common and name.lower().endswith(SUFFIXES) for name in names):
        common = posixpath.dirname(common)
    return f"{common}/" if common else ""


def _refuse(matches: list[str]) -> bytes:
    if matches:
        raise InvalidInput(f"it could be any of {listed(matches, 3)}; give the full path")
    raise InvalidInput("the archive has no such file")

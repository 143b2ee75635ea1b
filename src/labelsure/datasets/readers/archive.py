"""The files in a zip or tar. No name in an archive is ever used as a path on disk."""

import posixpath
import re
import shutil
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from labelsure.datasets import cells
from labelsure.datasets.images import SUFFIXES
from labelsure.datasets.raw_table import ImageFile, RawTable, Reject
from labelsure.datasets.readers.text import encoding_of
from labelsure.datasets.readers.unpacking import reporting_damage
from labelsure.errors import InvalidInput, listed

_SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|Thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
# Label Studio renames the files that are uploaded to it.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_DROPPED_ON_UPLOAD = re.compile(r"[^-\w.]")
_UTF8_NAME_FLAG = 0x800
_MAX_IMAGE_BYTES = 2**29


class Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        members = {
            name: member
            for name, member in _named_members(file)
            if name and not name.endswith("/") and not _SYSTEM_FILE.search(name)
        }
        wrapper = _wrapper(list(members))
        self._members = {name.removeprefix(wrapper): member for name, member in members.items()}
        self.names = sorted(self._members)
        self.images = [name for name in self.names if name.lower().endswith(SUFFIXES)]
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_upload_stem: dict[str, list[str]] = defaultdict(list)
        for name in self.images:
            self._by_stem[_stem(name)].append(name)
            self._by_upload_stem[_DROPPED_ON_UPLOAD.sub("", _stem(name))].append(name)

    def image_file(self, name: str) -> ImageFile:
        return ImageFile(name, partial(self.read, name))

    def read(self, name: str) -> bytes:
        if self._members[name].file_size > _MAX_IMAGE_BYTES:
            raise InvalidInput(f"the file is larger than {_MAX_IMAGE_BYTES // 2**20} MB")
        with reporting_damage(), self._file.open(self._members[name]) as member:
            # Without a size, zipfile would unpack all that is there before it checked.
            return member.read(self._members[name].file_size + 1)

    def checksum(self, name: str) -> tuple[int, int]:
        return self._members[name].CRC, self._members[name].file_size

    def extract(self, name: str, scratch: Path) -> Path:
        target = scratch / f"member-{self.names.index(name)}"
        with (
            reporting_damage(),
            self._file.open(self._members[name]) as source,
            target.open("wb") as copy,
        ):
            shutil.copyfileobj(source, copy)
        return target

    def attach(self, raw: RawTable, folder: str) -> None:
        """Let the raw table's image column name this archive's files, from `folder` or the root."""

        def image_files(column: str) -> Iterator[ImageFile | None]:
            references = cells.parse(raw.table[column], cells.to_text)
            matches = {name: self.find(name, folder) for name in set(references) if name}
            uploads: dict[str, set[str]] = defaultdict(set)
            for reference, files in matches.items():
                if len(files) == 1 and _UPLOAD_PREFIX.match(name := posixpath.basename(reference)):
                    uploads[files[0]].add(name)
            for reference in references:
                files = matches.get(reference, [])
                if len(files) == 1 and len(uploads[files[0]]) < 2:
                    yield self.image_file(files[0])
                else:
                    yield reference and ImageFile(reference, partial(_refuse, files))
            unnamed = set(self.images).difference(*matches.values())
            reason = "no row of the labels table names this file"
            raw.rejects += [Reject(file=name, reason=reason) for name in sorted(unnamed)]

        raw.image_files = image_files

    def find(self, reference: str, folder: str = "") -> list[str]:
        """The files that a path or URL could mean: exactly, or else by the end of its path."""
        path = _normal(reference.strip())
        beside = (posixpath.join(folder, path), path, posixpath.join(folder, "images", path))
        for exact in map(posixpath.normpath, beside):
            if exact in self._members:
                return [exact]
        parent, name = posixpath.split(_normal(unquote(path)).replace("/?d=", "/"))
        spellings = [(name, self._by_stem), (name.partition("?")[0], self._by_stem)]
        if (original := _UPLOAD_PREFIX.sub("", name)) != name:
            spellings += [(original, self._by_upload_stem)]
        for spelling, index in spellings:
            has_suffix = spelling.lower().endswith(SUFFIXES)
            suffix = posixpath.splitext(spelling)[1].lower() if has_suffix else ""
            files = index.get(_stem(spelling if has_suffix else f"{spelling}.jpg"), [])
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
    if len(matches) == 1:
        raise InvalidInput(
            f"several uploads were called {matches[0]!r}, and it could be any of them"
        )
    if matches:
        raise InvalidInput(f"it could be any of {listed(matches, 3)}; give the full path")
    raise InvalidInput("the archive has no such file")

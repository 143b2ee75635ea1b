"""Decides which column plays which role."""

import re
import unicodedata

import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.images import SUFFIXES
from labelsure.datasets.sheet import ColumnMapping, Sheet
from labelsure.errors import InvalidInput

# A role goes to the column of that name, or else to the one column with a name listed here.
USUAL_NAMES = {
    "id": ("item_id", "task_id", "sample_id", "example_id", "row_id", "uid", "uuid"),
    "label": ("labels", "class", "class_name", "class_label", "label_name", "annotation"),
    "trusted_label": ("verified_label",),
    "annotator": ("annotator_id", "worker", "worker_id", "rater", "rater_id", "labeler"),
    "annotator_confidence": ("confidence", "label_confidence"),
    "split": ("subset",),
    "text": ("sentence",),
    "image": ("file_name", "filename", "file", "path", "file_path", "image_path", "img"),
}
# These often name a feature too, so they count only when nothing above does.
WEAK_LABEL_NAMES = ("target", "category")
TEXT_NAMES = ("review", "comment", "content", "body", "message", "question", "tweet", "document")
OUTPUT_FIELDS = {
    *("distribution", "prediction", "confidence", "corrected_label", "flagged"),
    *("ldce_distribution", "ldce_confidence", "purified"),
}
BOOKKEEPING = {
    *("index", "level_0", "index_level_0", "created_at", "updated_at", "lead_time"),
    *("annotation_id", "completed_by", "was_cancelled", "inner_id", "file_upload"),
}
_SAMPLE = 500


def plain_name(header: str) -> str:
    """`Trusted Label`, `trustedLabel` and `trusted-label` are all `trusted_label`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def is_own_export(table: pa.Table) -> bool:
    return {"corrected_label", "flagged"} <= {plain_name(name) for name in table.column_names}


def is_known_header(header: str) -> bool:
    name = plain_name(header)
    return name in WEAK_LABEL_NAMES or any(
        name in (role, *names) for role, names in USUAL_NAMES.items()
    )


def spare_columns(table: pa.Table, roles: ColumnMapping) -> list[str]:
    """The columns that have no role yet and could be content."""
    taken = {getattr(roles, role) for role in USUAL_NAMES} | set(roles.ignore)
    never = {*USUAL_NAMES, *OUTPUT_FIELDS, *BOOKKEEPING} - {"image"}
    return [
        name
        for name in table.column_names
        if name not in taken
        and (plain := plain_name(name)) not in never
        and not plain.startswith(("unnamed_", "distribution_", "ldce_distribution_"))
        and table[name].null_count < len(table)
    ]


def assign_roles(sheet: Sheet, mapping: ColumnMapping) -> ColumnMapping:
    """The user's mapping, completed from the format and from the columns' names and values."""
    table = sheet.table
    roles = sheet.mapping.model_copy(update=_resolve(table, mapping), deep=True)
    for role, names in USUAL_NAMES.items():
        has_content = roles.text or roles.image or roles.features
        if getattr(roles, role) or (role in ("text", "image") and has_content):
            continue
        if role == "annotator_confidence" and is_own_export(table):
            names = ()
        if role == "text" and sheet.pictures:
            continue
        if role == "image":
            roles.image = _image_column(sheet, roles)
        else:
            setattr(roles, role, _named(table, roles, role, (role,), names))
    roles.label = roles.label or _named(table, roles, "label", *[(n,) for n in WEAK_LABEL_NAMES])
    if not (roles.text or roles.image or roles.features):
        roles.text = _text_column(table, roles)
    if (roles.text or roles.image) and not (roles.label or roles.trusted_label):
        spare = [name for name in spare_columns(table, roles) if _repeats(table[name])]
        roles.label = spare[0] if len(spare) == 1 else None
    return roles


def listed(names: list[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def find_column(table: pa.Table, name: str) -> str | None:
    if name in table.column_names:
        return name
    matches = [other for other in table.column_names if plain_name(other) == plain_name(name)]
    return matches[0] if len(matches) == 1 else None


def _resolve(table: pa.Table, mapping: ColumnMapping) -> dict[str, str | list[str]]:
    def column(role: str, name: str) -> str:
        if found := find_column(table, name):
            return found
        raise InvalidInput(
            f"The mapping's `{role}` names the column {name!r}, which the file does not have. "
            f"Its columns are {listed(table.column_names)}."
        )

    return {
        role: column(role, names) if isinstance(names, str) else [column(role, n) for n in names]
        for role, names in mapping.model_dump(exclude_defaults=True).items()
    }


def _named(table: pa.Table, roles: ColumnMapping, role: str, *tiers: tuple[str, ...]) -> str | None:
    taken = {getattr(roles, r) for r in USUAL_NAMES} | {*roles.ignore, *(roles.features or ())}
    plain: dict[str, str] = {
        name: plain_name(name) for name in table.column_names if name not in taken
    }
    for tier in tiers:
        matches = [name for name in plain if plain[name] in tier]
        if len(matches) > 1:
            raise _ambiguous(role, matches)
        if matches:
            return matches[0]
    return None


def _ambiguous(role: str, columns: list[str]) -> InvalidInput:
    return InvalidInput(
        f"The columns {listed(columns)} could each be the {role}. "
        f'Choose one in the mapping: {{"{role}": "{columns[0]}"}}.'
    )


def _image_column(sheet: Sheet, roles: ColumnMapping) -> str | None:
    table = sheet.table
    if sheet.pictures is None:
        # Without the files, other columns of file names may be notes beside a table's features.
        spare = spare_columns(table, roles)
        meant = [name for name in spare if len(spare) == 1 or plain_name(name) == "image"]
        return meant[0] if meant and _names_images(table[meant[0]]) else None
    if named := _named(table, roles, "image", ("image",), USUAL_NAMES["image"]):
        return named
    paths = [name for name in spare_columns(table, roles) if _names_images(table[name])]
    if len(paths) > 1:
        raise _ambiguous("image", paths)
    return paths[0] if paths else _named(table, roles, "image", ("image_id",)) or roles.id


def _text_column(table: pa.Table, roles: ColumnMapping) -> str | None:
    spare = spare_columns(table, roles)
    prose = [name for name in spare if is_prose(table[name])]
    usual = [name for name in prose if plain_name(name) in TEXT_NAMES]
    only_prose_left = len(spare) - len(prose) <= (0 if roles.label or roles.trusted_label else 1)
    candidates = usual or (prose if only_prose_left else [])
    if len(candidates) > 1:
        raise _ambiguous("text", candidates)
    return candidates[0] if candidates else None


def _sample(column: pa.ChunkedArray) -> list[str]:
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return []
    values: list[str] = column.slice(0, _SAMPLE).drop_null().unique().to_pylist()
    return values


def _names_images(column: pa.ChunkedArray) -> bool:
    values = _sample(column)
    return sum(value.strip().lower().endswith(SUFFIXES) for value in values) > len(values) / 2


def is_prose(column: pa.ChunkedArray) -> bool:
    """Whether the values are mostly different from each other, and several words long."""
    values = _sample(column)
    if len(values) <= min(len(column), _SAMPLE) / 10 or cells.plain_numbers(column) is not None:
        return False
    # Chinese, Japanese and Thai put no spaces between words.
    wordy = [
        value
        for value in values
        if (len(value.split()) >= 3 or (len(value) >= 6 and max(value) >= "\u0e00"))
        and cells.to_vector(value) is None
    ]
    return len(wordy) > len(values) / 2


def _repeats(column: pa.ChunkedArray) -> bool:
    values, _ = cells.distinct(column)
    return 2 <= len(values) <= len(column) / 2

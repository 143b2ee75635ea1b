"""Decides which column plays which role."""

import re

import pyarrow as pa

from labelsure.datasets import cells, dates
from labelsure.datasets.headers import (
    BOOKKEEPING,
    EXPORTED_LABEL,
    OUTPUT_FIELDS,
    OWN_PREFIX,
    TEXT_NAMES,
    USUAL_NAMES,
    WEAK_LABEL_NAMES,
    find_column,
    holds_own_scores,
    is_known_header,
    plain_name,
)
from labelsure.datasets.images import SUFFIXES
from labelsure.datasets.sheet import ColumnMapping, Sheet
from labelsure.errors import InvalidInput, listed

_NUMBERED_ANNOTATOR = re.compile(r"(annotator|rater|worker|labell?er|coder)(_?\d+|_[a-z])")
_SAMPLE = 500


def spare_columns(table: pa.Table, roles: ColumnMapping) -> list[str]:
    """The columns that have no role yet and could be content."""
    taken = _taken(roles)
    never = {*USUAL_NAMES, *OUTPUT_FIELDS, *BOOKKEEPING} - {"image"}
    return [
        name
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name not in taken
        and (plain := plain_name(name)) not in never
        and not plain.startswith(("unnamed_", "distribution_", "ldce_distribution_", OWN_PREFIX))
        and column.null_count < len(table)
    ]


def _taken(roles: ColumnMapping) -> set[str]:
    single = {getattr(roles, role) for role in USUAL_NAMES}
    return single | {*roles.ignore, *(roles.annotators or ())}


def assign_roles(sheet: Sheet, mapping: ColumnMapping, earlier: ColumnMapping) -> ColumnMapping:
    """The user's mapping, completed from the format, the dataset's first file, and the columns."""
    table = sheet.table
    chosen = _resolve(table, mapping)
    if mapping.text or mapping.image or mapping.features:
        chosen = dict.fromkeys(("text", "image")) | chosen
    roles = sheet.mapping.model_copy(update=chosen, deep=True)
    roles.ignore = list(dict.fromkeys(roles.ignore + sheet.mapping.ignore))
    _inherit(table, roles, earlier)
    if EXPORTED_LABEL in table.column_names:
        roles.label = roles.label or _exported_label(table, roles)
    for role, names in USUAL_NAMES.items():
        has_content = roles.text or roles.image or roles.features
        if getattr(roles, role) or (role in ("text", "image") and has_content):
            continue
        if role == "annotator_confidence" and holds_own_scores(table):
            names = ()
        if role == "text" and sheet.pictures:
            continue
        if role == "image":
            roles.image = _image_column(sheet, roles)
        else:
            setattr(roles, role, _named(table, roles, role, (role,), names))
    if not (roles.label or roles.annotators):
        spare = spare_columns(table, roles)
        wide = [name for name in spare if _NUMBERED_ANNOTATOR.fullmatch(plain_name(name))]
        roles.annotators = wide if len(wide) > 1 else None
    if not (roles.label or roles.annotators):
        roles.label = _named(table, roles, "label", *[(name,) for name in WEAK_LABEL_NAMES])
    if not (roles.text or roles.image or roles.features):
        roles.text = _text_column(table, roles)
    if (roles.text or roles.image) and not has_labels(roles):
        spare = [name for name in spare_columns(table, roles) if _repeats(table[name])]
        roles.label = spare[0] if len(spare) == 1 else None
    return roles


def has_labels(roles: ColumnMapping) -> bool:
    return bool(roles.label or roles.annotators or roles.trusted_label)


def _inherit(table: pa.Table, roles: ColumnMapping, earlier: ColumnMapping) -> None:
    """An appended file's columns play the roles that they played in the first file."""

    def free(names: list[str]) -> list[str]:
        taken = _taken(roles)
        found = (find_column(table, name) for name in names)
        return [name for name in found if name and name not in taken]

    for role in USUAL_NAMES:
        if (name := getattr(earlier, role)) and not getattr(roles, role):
            setattr(roles, role, next(iter(free([name])), None))
    roles.annotators = roles.annotators or free(earlier.annotators or []) or None
    roles.ignore += free(earlier.ignore)


def _exported_label(table: pa.Table, roles: ColumnMapping) -> str | None:
    """In our own export, the label column is the one that our copy of it matches best."""
    top, taken = table.slice(0, _SAMPLE), _taken(roles)
    exported = cells.parse(top[EXPORTED_LABEL], cells.to_name)
    matches = {
        name: (cells.parse(top[name], cells.to_name) == exported).mean() + is_known_header(name) / 4
        for name in top.column_names
        if name not in taken
        and not name.startswith(OWN_PREFIX)
        and plain_name(name) not in {"trusted_label", *USUAL_NAMES["trusted_label"], "id", "text"}
        and not pa.types.is_nested(top[name].type)
    }
    best = max(matches, key=lambda name: matches[name], default=None)
    return best if best and matches[best] > 0.5 else None


def _resolve(table: pa.Table, mapping: ColumnMapping) -> dict[str, str | list[str] | None]:
    def column(role: str, name: str) -> str:
        if found := find_column(table, name):
            return found
        raise InvalidInput(
            f"The mapping's `{role}` names the column {name!r}, which the file does not have. "
            f"Its columns are {listed(table.column_names)}."
        )

    return {
        role: column(role, names) if isinstance(names, str) else [column(role, n) for n in names]
        for role, names in mapping.model_dump(exclude_defaults=True, exclude={"sheet"}).items()
    }


def _named(table: pa.Table, roles: ColumnMapping, role: str, *tiers: tuple[str, ...]) -> str | None:
    taken = _taken(roles) | set(roles.features or ())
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
        return meant[0] if meant and names_images(table[meant[0]]) else None
    if named := _named(table, roles, "image", ("image",), USUAL_NAMES["image"]):
        return named
    paths = [name for name in spare_columns(table, roles) if names_images(table[name])]
    if len(paths) > 1:
        raise _ambiguous("image", paths)
    return paths[0] if paths else _named(table, roles, "image", ("image_id",)) or roles.id


def _text_column(table: pa.Table, roles: ColumnMapping) -> str | None:
    spare = spare_columns(table, roles)
    prose = [name for name in spare if is_prose(table[name])]
    usual = [name for name in prose if plain_name(name) in TEXT_NAMES]
    only_prose_left = len(spare) - len(prose) <= (0 if has_labels(roles) else 1)
    candidates = usual or (prose if only_prose_left else [])
    if len(candidates) > 1:
        raise _ambiguous("text", candidates)
    return candidates[0] if candidates else None


def _sample(column: pa.ChunkedArray) -> list[str]:
    if not cells.is_text(column.type):
        return []
    values: list[str] = column.slice(0, _SAMPLE).drop_null().unique().to_pylist()
    return values


def names_images(column: pa.ChunkedArray) -> bool:
    values = _sample(column)
    paths = [value.strip().lower() for value in values]
    # A signed link has its signature after the file's name.
    named = [
        path
        for path in paths
        if path.partition("?")[0].endswith(SUFFIXES) or path.endswith(SUFFIXES)
    ]
    return len(named) > len(values) / 2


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
    return len(wordy) > len(values) / 2 and not dates.formats_of(values)


def _repeats(column: pa.ChunkedArray) -> bool:
    values, _ = cells.distinct(column)
    return 2 <= len(values) <= len(column) / 2

"""Decides which column plays which role."""

import re
from collections.abc import Iterable

import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.headers import (
    BOOKKEEPING,
    EXPORTED_LABEL,
    OPINION_ROLES,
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
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.sniffing import is_prose, names_images, richness
from labelsure.errors import InvalidInput, listed

_NUMBERED_ANNOTATOR = re.compile(r"(annotator|rater|worker|labell?er|coder)(_?\d+|_[a-z])")
_SAMPLE = 500


def spare_columns(table: pa.Table, roles: ColumnMapping) -> list[str]:
    """The columns that have no role yet and could be content."""
    taken = _taken(roles)
    return [name for name in table.column_names if name not in taken and not _never(table, name)]


def _never(table: pa.Table, name: str) -> str | None:
    """Why a column cannot be content, whatever stands beside it."""
    plain = plain_name(name)
    if plain in OUTPUT_FIELDS or plain.startswith(
        ("distribution_", "ldce_distribution_", OWN_PREFIX)
    ):
        return "it is named like one of labelsure's own outputs"
    if plain in BOOKKEEPING or plain.startswith("unnamed_"):
        return "it is bookkeeping"
    if plain in USUAL_NAMES.keys() - {"text", "image"}:
        return f"it is named like the `{plain}`, but does not play that role"
    return "it is empty" if table[name].null_count == len(table) else None


def _taken(roles: ColumnMapping) -> set[str]:
    single = {getattr(roles, role) for role in USUAL_NAMES if role != "text"}
    return single | {*roles.texts, *roles.ignore, *(roles.annotators or ())}


def unused_columns(
    table: pa.Table,
    roles: ColumnMapping,
    content: Iterable[str],
    mapping: ColumnMapping,
    *,
    is_first: bool,
) -> dict[str, str]:
    """Why each of a file's columns that is not `content`, and has no other role, plays no part."""
    labelling = roles.model_copy(update={"text": None, "image": None, "ignore": []})
    used = _taken(labelling) | set(content)
    ignored = {find_column(table, name) for name in (*mapping.ignore, *mapping.unused)}

    def reason(name: str) -> str:
        if name in ignored:
            return "the mapping ignores it"
        if name in roles.ignore:
            return "it describes the labelling, not the item"
        if is_first:
            return (
                roles.unused.get(name) or _never(table, name) or "the mapping names other content"
            )
        return _never(table, name) or "it was not content in the dataset's first file"

    return {name: reason(name) for name in table.column_names if name not in used}


def assign_roles(raw: RawTable, mapping: ColumnMapping, earlier: ColumnMapping) -> ColumnMapping:
    """The user's mapping, completed from the format, the dataset's first file, and the columns."""
    table = raw.table
    chosen = _resolve(table, mapping)
    if mapping.names_content:
        chosen = dict.fromkeys(("text", "image")) | chosen
    roles = raw.mapping.model_copy(update=chosen, deep=True)
    unused = filter(None, (find_column(table, name) for name in mapping.unused))
    roles.ignore = list(dict.fromkeys([*roles.ignore, *unused, *raw.mapping.ignore]))
    roles.set_texts(roles.texts)
    _inherit(table, roles, earlier)
    if EXPORTED_LABEL in table.column_names:
        roles.label = roles.label or _exported_label(table, roles)
    for role, names in USUAL_NAMES.items():
        is_settled = roles.names_content and (mapping.names_content or not getattr(earlier, role))
        if getattr(roles, role) or (role in ("text", "image") and is_settled):
            continue
        if role == "annotator_confidence" and holds_own_scores(table):
            names = ()
        if role == "text" and raw.image_files:
            continue
        # A column that the first file made content stays content.
        if role in OPINION_ROLES and role in map(plain_name, earlier.features or ()):
            continue
        if role == "image":
            roles.image = _image_column(raw, roles)
        else:
            setattr(roles, role, _named(table, roles, role, (role,), names))
    if not (roles.label or roles.annotators):
        spare = spare_columns(table, roles)
        wide = [name for name in spare if _NUMBERED_ANNOTATOR.fullmatch(plain_name(name))]
        roles.annotators = wide if len(wide) > 1 else None
    if not (roles.label or roles.annotators):
        roles.label = _named(table, roles, "label", *[(name,) for name in WEAK_LABEL_NAMES])
    if not roles.names_content:
        roles.text = _text_column(table, roles)
    if (roles.text or roles.image) and not has_labels(roles):
        roles.label = _only_possible_label(table, roles)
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
        if role != "text" and (name := getattr(earlier, role)) and not getattr(roles, role):
            setattr(roles, role, next(iter(free([name])), None))
    roles.set_texts(roles.texts + free(earlier.texts[len(roles.texts) == 1 :]))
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
        for role, names in mapping.model_dump(
            exclude_defaults=True, exclude={"sheet", "unused"}
        ).items()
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


def _image_column(raw: RawTable, roles: ColumnMapping) -> str | None:
    table = raw.table
    if raw.image_files is None:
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
    return max(candidates, key=lambda name: richness(table[name]), default=None)


def _only_possible_label(table: pa.Table, roles: ColumnMapping) -> str | None:
    """The one column whose values repeat. Beside measurements, it may as well be a feature."""
    spare = spare_columns(table, roles)
    repeating = [name for name in spare if _repeats(table[name])]
    numeric = (cells.plain_numbers(table[name]) for name in spare if name not in repeating)
    has_measurements = any(numbers is not None and (numbers % 1 > 0).any() for numbers in numeric)
    return repeating[0] if len(repeating) == 1 and not has_measurements else None


def _repeats(column: pa.ChunkedArray) -> bool:
    values, _ = cells.distinct(column)
    return 2 <= len(values) <= len(column) / 2

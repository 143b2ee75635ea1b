"""Puts together tables whose columns differ in names or types."""

from collections.abc import Iterable

import pyarrow as pa

from labelsure.datasets import cells

# In a text column's metadata, what the text spells: `json`, or the name of a number type.
SPELLS = b"labelsure.spells"


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column once. Where no type holds all of a column's values, it is text."""
    by_name: dict[str, list[pa.Field]] = {}
    for schema in schemas:
        for field in schema:
            by_name.setdefault(field.name, []).append(field.with_nullable(True))
    return pa.schema(map(_common_field, by_name.values()))


def _common_field(fields: list[pa.Field]) -> pa.Field:
    first, *others = [field for field in fields if field.type != pa.null()] or fields
    if all(first.equals(other, check_metadata=True) for other in others):
        return first
    spelt = {(field.metadata or {}).get(SPELLS) for field in (first, *others)}
    try:
        schemas = [pa.schema([field.remove_metadata()]) for field in fields]
        common = pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        return pa.field(first.name, pa.large_string())
    return common.with_metadata({SPELLS: "double"}) if spelt == {b"int64", b"double"} else common


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with the columns of a schema from `common_schema`."""
    own = dict(zip(table.column_names, table.columns, strict=True))

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if (values := own.get(field.name)) is None:
            return pa.nulls(len(table), field.type)
        if cells.is_text(field.type) and not cells.is_text(values.type):
            return pa.array(cells.parse(values, cells.to_text), field.type)
        return values if values.type == field.type else values.cast(field.type, safe=False)

    return pa.table(list(map(column, schema)), schema)


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Replace the column in its place, or else add it at the end."""
    at = table.schema.get_field_index(name)
    return table.append_column(name, values) if at < 0 else table.set_column(at, name, values)

"""A column type for users' text, which may hold a NUL. PostgreSQL cannot store one."""

import json

from sqlalchemy import Dialect, Text, TypeDecorator

# A code point that Unicode reserves for programs' own use.
_MARK = "\uffff"


class EscapedText(TypeDecorator[str]):
    """Text with a NUL is stored as the mark, followed by the text as JSON."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        is_plain = value is None or not ("\0" in value or value.startswith(_MARK))
        return value if is_plain else _MARK + json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return json.loads(value[1:]) if value and value.startswith(_MARK + '"') else value

"""Logs as JSON lines, each with the id of its request or job."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic_core import to_json

_subject: ContextVar[dict[str, str] | None] = ContextVar("subject", default=None)
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}


@contextmanager
def about(**ids: str) -> Iterator[None]:
    token = _subject.set(ids)
    try:
        yield
    finally:
        _subject.reset(token)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            # Celery puts the exception's own words in its message.
            "message": "A task failed"
            if record.name == "celery.app.trace"
            else record.getMessage(),
            **(_subject.get() or {}),
            **{key: value for key, value in vars(record).items() if key not in _STANDARD},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a user's data or a URL with its password.
            line |= {"error": type(error).__name__, "trace": _places(error)}
            if logging.getLogger("labelsure").isEnabledFor(logging.DEBUG):
                line["detail"] = str(error)
        return to_json(line, serialize_unknown=True).decode()


def _places(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("labelsure").setLevel(level.upper())
    logging.captureWarnings(True)

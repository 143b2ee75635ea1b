"""The operator's limits on an upload. Each refusal names its setting."""

from dataclasses import dataclass

from labelsure.errors import InvalidInput
from labelsure.settings import Settings

# Below this size a file may unpack by any ratio: small files of few values compress very well.
RATIO_APPLIES_FROM = 64 * 2**20
# What one cell takes in memory at the least, even an empty one.
_CELL_BYTES = 8


def require_columns(count: int, settings: Settings) -> None:
    if count > settings.max_columns:
        raise InvalidInput(
            f"The table has {count:,} columns or more, over the limit of "
            f"{settings.max_columns:,} (LABELSURE_MAX_COLUMNS)."
        )


@dataclass(frozen=True)
class Limits:
    settings: Settings
    upload_bytes: int

    def require_unpacked(self, size: int) -> None:
        most, ratio = self.settings.max_unpacked_bytes, self.settings.max_unpack_ratio
        if size > most:
            raise InvalidInput(
                f"The file unpacks to more than {most:,} bytes (LABELSURE_MAX_UNPACKED_BYTES)."
            )
        if size > max(RATIO_APPLIES_FROM, ratio * self.upload_bytes):
            raise InvalidInput(
                f"The file unpacks to more than {ratio:,} times its own size "
                "(LABELSURE_MAX_UNPACK_RATIO)."
            )

    def require_files(self, count: int) -> None:
        if count > self.settings.max_files:
            raise InvalidInput(
                f"The archive holds more than {self.settings.max_files:,} files "
                "(LABELSURE_MAX_FILES)."
            )

    def require_table(self, rows: int, columns: int) -> None:
        """A few cells far apart make a small file, and a huge table."""
        require_columns(columns, self.settings)
        self.require_unpacked(rows * columns * _CELL_BYTES)

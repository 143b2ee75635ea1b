"""Progress bars, drawn on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def bars(shown: bool) -> Progress:
    return Progress(
        TextColumn("{task.description:<22}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True, quiet=not shown),
        disable=not shown,
    )


@contextmanager
def job_bar(shown: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a function that draws a job's state."""
    with bars(shown) as progress:
        task = progress.add_task("queued", total=1)
        yield lambda job: progress.update(task, description=job["stage"], completed=job["progress"])

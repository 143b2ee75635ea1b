"""A project's tasks and images as a raw table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from labelsure.datasets import cells
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, ImageFile, RawTable
from labelsure.datasets.readers import label_studio
from labelsure.errors import InvalidInput
from labelsure.label_studio.link import Link
from labelsure.label_studio.server import connect
from labelsure.settings import Settings
from labelsure.store.tables import DatasetRow


@contextmanager
def open_project(
    row: DatasetRow, known_ids: set[str], settings: Settings, progress: Callable[[float], None]
) -> Iterator[RawTable]:
    """The images of the tasks in `known_ids` are not downloaded again."""
    with connect(settings) as server:
        link = Link.open(server, row)
        control, verdicts = link.control, 0

        def tasks() -> Iterator[tuple[int, Any]]:
            nonlocal verdicts
            for number, task in enumerate(server.tasks(link.project.id, progress), start=1):
                answers = link.verdicts(task)
                verdicts += len(answers)
                task.annotations = [one for one in task.annotations if one not in answers]
                for annotation in task.annotations:
                    # Votes without an annotator would add up with each import.
                    annotation.author = annotation.author or "unknown"
                yield number, task

        limits = Limits(settings, settings.max_unpacked_bytes)
        raw = label_studio.read(tasks(), ColumnMapping(label=control.name), limits)
        if not len(raw.table):
            raise InvalidInput("The project has no tasks.")
        raw.class_names = {control.name: list(control.labels)}
        raw.object_tag, raw.mapping.text, raw.mapping.image = control.to_name, None, None
        if control.kind != "table":
            if control.field not in raw.table.column_names:
                raise InvalidInput(f"No task has the field {control.field!r}.")
            setattr(raw.mapping, control.kind, control.field)
        if verdicts:
            raw.warnings.append(
                "Answers to pushed suggestions are not votes. A pull records them as reviews."
            )

        def image_files(column: str) -> Iterator[ImageFile | None]:
            asked = set(known_ids)
            references = cells.parse(raw.table[column], cells.to_text)
            for task_id, reference in zip(
                raw.table[raw.mapping.id].to_pylist(), references, strict=True
            ):
                # Only one of a task's rows needs the content.
                is_new = reference and str(task_id) not in asked
                asked.add(str(task_id))
                path = None if is_new and reference.startswith("data:") else reference
                yield ImageFile(path, partial(server.image, reference, task_id)) if is_new else None

        if control.kind == "image":
            raw.image_files, raw.embedded_images = image_files, True
        yield raw

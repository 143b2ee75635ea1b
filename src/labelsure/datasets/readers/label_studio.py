"""Label Studio's JSON: tasks, each with its data and its annotations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from labelsure.datasets import cells
from labelsure.datasets.headers import USUAL_NAMES, plain_name
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers import records
from labelsure.datasets.sniffing import names_images
from labelsure.datasets.tasks import Task
from labelsure.errors import InvalidInput, listed

SKIPPED = "Annotations that were skipped, and are not votes"
EMPTY = "Annotations that have no choice, and are not votes"
PREDICTED = "Tasks that have only predictions, which are not votes, and so are unlabelled"
# The tasks' predictions become a column if the mapping's `predicted_label` has this name.
PREDICTIONS = "predictions"


class _Answer(NamedTuple):
    annotator: str | None
    is_truth: bool
    choices: dict[str, list[Any]]


class _Entry(NamedTuple):
    number: int
    id: Any
    data: dict[str, Any]
    answers: list[_Answer]
    # The second opinion's choices by control, or None if none was asked for.
    predicted: dict[str, list[Any]] | None


def matches(record: dict[str, Any]) -> bool:
    lists = (record.get(name) for name in ("annotations", "completions", "predictions"))
    return isinstance(record.get("data"), dict) and any(isinstance(one, list) for one in lists)


def read(tasks: Iterable[tuple[int, Any]], mapping: ColumnMapping, limits: Limits) -> RawTable:
    entries: list[_Entry | tuple[int, Any]] = []
    counts: Counter[str] = Counter()
    # Each control's object tag, and the controls that someone made several choices with.
    objects: dict[str, str | None] = {}
    multiple: set[str] = set()
    data_keys: set[str] = set()
    for number, record in tasks:
        try:
            task = Task.model_validate(record)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            fault = records.Unusable(f"it is not a Label Studio task: see its `{place}`")
            entries.append((number, fault if isinstance(record, dict) else record))
            continue
        answers = []
        for annotation in task.submitted():
            objects |= {result.from_name: result.to_name for result in annotation.classifying()}
            choices = annotation.choices()
            multiple |= {control for control, chosen in choices.items() if len(chosen) > 1}
            answers.append(_Answer(annotation.author, annotation.ground_truth, choices))
        counts[SKIPPED] += len(task.annotations) - len(answers)
        counts[PREDICTED] += bool(task.predictions and not answers)
        data_keys |= (data := task.fields()).keys()
        predicted = None
        if mapping.predicted_label == PREDICTIONS:
            predicted = opinion.choices() if (opinion := task.second_opinion()) else {}
        task_id = len(entries) if task.id is None else task.id
        entries.append(_Entry(number, task_id, data, answers, predicted))

    control = choose_control(list(objects), multiple, mapping.label)
    id_column = "task_id" if "id" in data_keys else "id"
    raw = records.to_raw_table(_rows(entries, id_column, control, counts), limits)
    raw.warnings += counted(counts)
    columns = raw.table.column_names
    raw.mapping = ColumnMapping(id=id_column, label=control, annotator="annotator")
    # A confidence among a task's data was there before anyone labelled the task.
    raw.mapping.ignore = [
        name for name in columns if plain_name(name) in USUAL_NAMES["annotator_confidence"]
    ]
    raw.object_tag = objects.get(control)
    if raw.object_tag in data_keys and not mapping.names_content:
        is_image = raw.object_tag == "image" or names_images(raw.table[raw.object_tag])
        setattr(raw.mapping, "image" if is_image else "text", raw.object_tag)
    return raw


def choose_control(
    controls: list[str], multiple: set[str], wanted: str | None, field: str = "label"
) -> str:
    if wanted and (wanted in controls or not controls):
        return wanted
    if not controls:
        raise InvalidInput(
            "No task has an annotation made with a Choices control. Predictions are not labels, "
            "and only classification projects are supported."
        )
    if len(controls) == 1 and not wanted:
        return controls[0]
    refused = f" Multi-label data, as in {listed(sorted(multiple))}, is not supported." * bool(
        multiple
    )
    example = next((control for control in controls if control not in multiple), controls[0])
    raise InvalidInput(
        f"The labels could be in {listed(controls)}.{refused} "
        f'Choose one{" in the mapping" * (field == "label")}: {{"{field}": "{example}"}}.'
    )


def counted(counts: Counter[str]) -> list[str]:
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def _rows(
    entries: list[_Entry | tuple[int, Any]], id_column: str, control: str, counts: Counter[str]
) -> Iterator[tuple[int, Any]]:
    """A row for each vote, or one for a task that has none."""
    ours = {id_column, control, "annotator"}
    for entry in entries:
        if not isinstance(entry, _Entry):
            yield entry
            continue
        row = {id_column: entry.id}
        row |= {f"data.{key}" if key in ours else key: value for key, value in entry.data.items()}
        if entry.predicted is not None:
            row[PREDICTIONS] = cells.to_text(_label(entry.predicted.get(control) or [None]))
        answers = [answer for answer in entry.answers if answer.choices.get(control)]
        counts[EMPTY] += len(entry.answers) - len(answers)
        # Ground truth was marked because it is right, so it says nothing of how votes go wrong.
        for answer in answers:
            if answer.is_truth:
                row["trusted_label"] = _label(answer.choices[control])
        votes = [
            (one.annotator, _label(one.choices[control])) for one in answers if not one.is_truth
        ]
        for annotator, label in votes or [(None, None)]:
            yield entry.number, row | {"annotator": annotator, control: label}


def _label(choices: list[Any]) -> Any:
    """Several choices stay a list, which the validator refuses."""
    return cells.to_text(choices[0]) if len(choices) == 1 else choices

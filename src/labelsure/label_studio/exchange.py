"""Pushes suggestions to a project, and pulls its reviewers' verdicts. Both are safe to repeat."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from labelsure.datasets import cells
from labelsure.datasets.tasks import VERSION_PREFIX, Task
from labelsure.label_studio import predictions
from labelsure.label_studio.link import SINCE, Link, Prediction
from labelsure.label_studio.predictions import Suggestion
from labelsure.label_studio.server import Server, ServerError
from labelsure.store.reviews import ReviewRow

_PREDICTIONS_PER_CALL = 1000


def push(
    server: Server,
    link: Link,
    model_id: str,
    suggestions: dict[str, Suggestion],
    progress: Callable[[float], None],
) -> dict[str, int]:
    """Leave each task with one prediction of ours. Other people's predictions are not touched."""
    project, version = f"/api/projects/{link.project.id}/", predictions.model_version(model_id)
    counts = Counter(created=0, unchanged=0, skipped=0)
    new, outdated, old_versions = [], [], set()
    for task in server.tasks(link.project.id, lambda done: progress(done / 2)):
        stored = link.suggested(task)
        wanted = _wanted(link, task, suggestions.get(str(task.id)), model_id)
        kept = next((one for one in stored if wanted and _says(one, wanted)), None)
        old_versions |= {one.model_version for one in stored} - {version}
        if wanted:
            outdated += [one.id for one in stored if one.model_version == version and one != kept]
            new += [] if kept else [wanted]
        counts["unchanged" if kept else "created" if wanted else "skipped"] += 1

    # Nothing is removed until its successor is there, so a push that is cut short loses nothing.
    for start in range(0, len(new), _PREDICTIONS_PER_CALL):
        progress((1 + start / len(new)) / 2)
        batch = new[start : start + _PREDICTIONS_PER_CALL]
        created = server.call("POST", f"{project}import/predictions", json=batch)["created"]
        if created != len(batch):
            raise ServerError(f"Label Studio stored only {created} of {len(batch)} predictions.")
    for prediction_id in outdated:
        progress(0.99)
        server.call("DELETE", f"/api/predictions/{prediction_id}/")
    for old in old_versions:
        server.call("DELETE", f"{project}model-versions/", json={"model_version": old})
    # Label Studio shows annotators the project's chosen version. Another model's stays chosen.
    chosen = link.project.model_version or VERSION_PREFIX
    is_ours = chosen.startswith(VERSION_PREFIX)
    if is_ours and chosen != version and counts["created"] + counts["unchanged"]:
        server.call("PATCH", project, json={"model_version": version})
    return dict(counts)


def _wanted(
    link: Link, task: Task, suggestion: Suggestion | None, model_id: str
) -> dict[str, Any] | None:
    control, since = link.control, link.first_push(task)
    if suggestion and suggestion.label in control.labels:
        spelt = suggestion._replace(label=control.labels[suggestion.label])
        wanted = predictions.prediction(spelt, control.name, control.to_name, model_id)
    elif since:
        # The last suggestion stays, or the task's verdicts could no longer be told from votes.
        last = max(link.suggested(task), key=lambda one: one.created_at)
        wanted = last.model_dump(include={"result", "score"})
        wanted["model_version"] = predictions.model_version(model_id)
    else:
        return None
    wanted["result"][0]["meta"] = {SINCE: since and since.isoformat()}
    return wanted | {"task": task.id}


def _says(stored: Prediction, wanted: dict[str, Any]) -> bool:
    return (
        (stored.model_version, stored.score) == (wanted["model_version"], wanted["score"])
        and stored.result[0].get("value") == wanted["result"][0].get("value")
        and SINCE in (stored.result[0].get("meta") or ())
    )


def pull(
    server: Server,
    link: Link,
    item_ids: set[str],
    classes: set[str],
    progress: Callable[[float], None],
) -> tuple[list[ReviewRow], int]:
    """Every verdict as a review, and how many name an unknown item or not one known class."""
    reviews, unusable = [], 0
    for task in server.tasks(link.project.id, progress):
        for verdict in link.verdicts(task):
            labels = list(map(cells.to_name, verdict.choices().get(link.control.name, [])))
            if len(labels) != 1 or labels[0] not in classes or str(task.id) not in item_ids:
                unusable += 1
                continue
            reviews.append(
                ReviewRow(
                    item_id=str(task.id),
                    action="label",
                    label=labels[0],
                    bulk=verdict.unexamined,
                    reviewer=verdict.editor or verdict.author,
                    origin=f"label-studio:{verdict.id}:{verdict.updated_at.isoformat()}",
                )
            )
    return reviews, unusable

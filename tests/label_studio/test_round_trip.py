"""Against a real Label Studio."""

import io
import json

import pyarrow.parquet as pq
import pytest

from labelsure.errors import LabelsureError
from labelsure.label_studio import server
from labelsure.settings import Settings
from tests.samples import (
    COLOURS,
    KEY,
    TOPICS,
    csv_bytes,
    image_files,
    imported,
    picture,
    text_rows,
    upload,
    zip_bytes,
)

pytestmark = pytest.mark.label_studio


class Project:
    def __init__(self, studio, kind, **settings):
        self.studio, self.kind = studio, kind
        self.classes = list(TOPICS if kind == "text" else COLOURS)
        choices = "".join(f'<Choice value="{name}"/>' for name in self.classes)
        config = (
            f'<View><{kind.title()} name="shown" value="$content"/>'
            f'<Choices name="answer" toName="shown">{choices}</Choices></View>'
        )
        body = {"title": f"A {kind} project", "label_config": config} | settings
        self.id = studio.call("POST", "projects/", json=body)["id"]

    def add(self, *contents):
        """Returns the new tasks' ids."""
        path, before = f"projects/{self.id}/import", set(self.tasks())
        if isinstance(contents[0], bytes):
            files = {f"my {at}.png": (f"my {at}.png", data) for at, data in enumerate(contents)}
            self.studio.call("POST", path, files=files)
        else:
            self.studio.call("POST", path, json=[{"content": content} for content in contents])
        return sorted(set(self.tasks()) - before)

    def fill(self, count=60):
        """Every tenth label is wrong. Returns those tasks' ids and true classes."""
        if self.kind == "text":
            pairs = [(row["text"], row["label"]) for row in text_rows(count)]
        else:
            pairs = [(data, name.split("/")[0]) for name, data in image_files(count).items()]
        ids = self.add(*(content for content, _ in pairs))
        for task_id, (_, label) in zip(ids, pairs, strict=True):
            self.annotate(task_id, label)
        return {ids[at]: self.classes[at % 3] for at in range(9, count, 10)}

    def result(self, label):
        names = {"from_name": "answer", "to_name": "shown", "type": "choices"}
        return [names | {"value": {"choices": [label]}}]

    def annotate(self, task_id, label, **more):
        body = {"result": self.result(label)} | more
        self.studio.call("POST", f"tasks/{task_id}/annotations/", json=body)

    def tasks(self, **query):
        params = {"project": self.id, "fields": "all", "page_size": 500, "query": json.dumps(query)}
        return {
            task["id"]: task for task in self.studio.call("GET", "tasks/", params=params)["tasks"]
        }


def run(service, action, **body):
    job = service.call("POST", f"label-studio/{action}", json=body).json()
    if action == "import":
        dataset = imported(service, job["id"])
        assert dataset["error"] is None
        return dataset
    job = service.call("GET", f"jobs/{job['id']}", params={"wait": 120}).json()
    assert job["status"] == "succeeded", job["error"]
    return job["result"]


def suggested(task):
    (ours,) = [one for one in task["predictions"] if one["model_version"].startswith("labelsure")]
    return ours["result"][0]["value"]["choices"][0]


@pytest.mark.parametrize("kind", ["text", "image"])
def test_import_push_review_and_pull(studio, linked, kind):
    project = Project(studio, kind)
    wrong = project.fill()
    (unlabelled,) = project.add("rain wind snow" if kind == "text" else picture("red", 999))
    theirs = {
        "task": unlabelled,
        "result": project.result(project.classes[0]),
        "model_version": "v1",
    }
    studio.call("POST", "predictions/", json=theirs)

    dataset = run(linked, "import", project_id=project.id)
    counts = ("id", "kind", "items", "votes", "unlabelled", "rejected")
    assert [dataset[name] for name in counts[1:]] == [kind, 61, 60, 1, 0]
    again = run(linked, "import", project_id=project.id)
    assert [again[name] for name in counts] == [dataset[name] for name in counts]

    model_id = linked.train(dataset["id"])
    assert run(linked, "push", model_id=model_id) == {"created": 61, "unchanged": 0, "skipped": 0}
    assert run(linked, "push", model_id=model_id) == {"created": 0, "unchanged": 61, "skipped": 0}
    tasks = project.tasks(ordering=["tasks:predictions_score"])
    assert {own: suggested(tasks[own]) for own in list(tasks)[:6]} == wrong
    assert suggested(tasks[unlabelled]) == project.classes[2]

    # One reviewer edits the annotation, one adds another, one skips; the rest is new labelling.
    edited, added, skipped, *_ = wrong
    body = {"result": project.result(wrong[edited])}
    studio.call("PATCH", f"annotations/{tasks[edited]['annotations'][0]['id']}/", json=body)
    project.annotate(added, wrong[added])
    project.annotate(skipped, wrong[skipped], was_cancelled=True)
    project.annotate(unlabelled, project.classes[2])

    # A newer model's push must not hide the verdicts that nobody has pulled yet.
    newer = linked.train(dataset["id"], seed=1)
    assert run(linked, "push", model_id=newer)["created"] == 61
    stored = [one for task in project.tasks().values() for one in task["predictions"]]
    assert sorted(one["model_version"] for one in stored) == [f"labelsure-{newer}"] * 61 + ["v1"]
    assert studio.call("GET", f"projects/{project.id}/")["model_version"] in (
        f"labelsure-{newer}",
        "v1",
    )

    pull = {"dataset_id": dataset["id"]}
    assert run(linked, "pull", **pull) == {"recorded": 2, "known": 0, "unusable": 0}
    assert run(linked, "pull", **pull) == {"recorded": 0, "known": 2, "unusable": 0}
    again = run(linked, "import", project_id=project.id)
    assert (again["items"], again["votes"], again["unlabelled"]) == (61, 61, 0)
    params = {"format": "jsonl", "corrections": "reviewed"}
    changes = linked.call("GET", f"models/{newer}/changes", params=params).text.splitlines()
    assert {int(row["id"]): row["label"] for row in map(json.loads, changes)} == {
        own: wrong[own] for own in (edited, added)
    }
    assert run(linked, "push", model_id=newer)["created"] == 2
    assert sum(len(task["predictions"]) for task in project.tasks().values()) == 62

    exported = linked.call("GET", f"models/{newer}/export", params={"format": "parquet"}).content
    assert pq.ParquetFile(io.BytesIO(exported)).read()["id"].to_pylist() == sorted(tasks)
    assert imported(linked, upload(linked, exported))["kind"] == kind


def test_annotations_made_from_the_predictions_are_pulled_as_bulk(studio, linked):
    project = Project(studio, "text")
    first, *_ = project.fill(30)
    dataset_id = run(linked, "import", project_id=project.id)["id"]
    run(linked, "push", model_id=linked.train(dataset_id))
    action = {"id": "predictions_to_annotations", "project": project.id}
    studio.call("POST", "dm/actions/", params=action, json={"selectedItems": {"all": True}})
    project.annotate(first, project.classes[0])
    assert run(linked, "pull", dataset_id=dataset_id)["recorded"] == 31
    reviews = linked.call("GET", f"datasets/{dataset_id}/reviews").json()["items"]
    assert [review["id"] for review in reviews if not review["bulk"]] == [str(first)]


def test_a_second_annotator_who_was_still_due_is_not_a_reviewer_unless_named(studio, linked):
    project = Project(studio, "text", maximum_annotations=2)
    (task_id, label), *_ = project.fill(30).items()
    dataset_id = run(linked, "import", project_id=project.id)["id"]
    run(linked, "push", model_id=linked.train(dataset_id))
    project.annotate(task_id, label)
    assert run(linked, "pull", dataset_id=dataset_id)["recorded"] == 0
    for reviewer, recorded in ((2, 0), (1, 1)):
        run(linked, "import", project_id=project.id, reviewers=[reviewer])
        assert run(linked, "pull", dataset_id=dataset_id)["recorded"] == recorded


def test_images_on_other_hosts_are_rejected_and_never_fetched(studio, linked, bystander):
    project = Project(studio, "image")
    project.fill(6)
    (outside,) = project.add(f"{bystander.url}/data/upload/1.png")
    project.annotate(outside, "red")
    dataset = run(linked, "import", project_id=project.id)
    (reject,) = linked.call("GET", f"datasets/{dataset['id']}/rejects").json()["items"]
    assert (reject["id"], "no other host" in reject["reason"]) == (str(outside), True)
    assert (dataset["items"], bystander.requests) == (6, [])


def test_a_legacy_token_works_and_faults_are_named(studio, linked, monkeypatch):
    project = Project(studio, "text")
    ids = project.add(*"abcde")
    monkeypatch.setattr(server, "TASKS_PER_PAGE", 2)
    settings = {"label_studio_url": studio.url, "label_studio_token": studio.token}
    with server.connect(Settings(**settings)) as connected:
        assert [task.id for task in connected.tasks(project.id, lambda _: None)] == ids
    for token in ("wrong", "a.wrong.jwt"):
        with (
            server.connect(Settings(**settings | {"label_studio_token": token})) as connected,
            pytest.raises(LabelsureError, match=r"401.*LABELSURE_LABEL_STUDIO_TOKEN"),
        ):
            connected.project(project.id)
    with pytest.raises(LabelsureError, match="project's id"):
        run(linked, "import", project_id=9999)


def test_label_studio_imports_the_exported_predictions(studio, linked):
    model_id = linked.train(upload(linked, csv_bytes(text_rows(60))))
    params = {"format": "label-studio", "from_name": "answer", "to_name": "shown"}
    tasks = linked.call("GET", f"models/{model_id}/export", params=params).content
    project = Project(studio, "text")
    config = studio.call("GET", f"projects/{project.id}/")["label_config"]
    studio.call(
        "PATCH",
        f"projects/{project.id}/",
        json={"label_config": config.replace("$content", "$text")},
    )
    studio.call("POST", f"projects/{project.id}/import", files={"file": ("tasks.json", tasks)})
    first = list(project.tasks(ordering=["tasks:predictions_score"]).values())[:6]
    assert {task["data"]["id"] for task in first} == {f"wrong-{at}" for at in range(9, 60, 10)}


@pytest.mark.parametrize("kind", ["text", "image"])
def test_as_an_ml_backend_while_a_job_runs(linked, open_studio, kind, request):
    dataset_id = upload(
        linked, csv_bytes(text_rows()) if kind == "text" else zip_bytes(image_files())
    )
    model_id = linked.train(dataset_id)
    project = Project(open_studio, kind)
    if kind == "text":
        mislabelled, new, unusable = project.add("bread soup rice salt", "rain wind snow", " ")
    else:
        mislabelled, new, unusable = project.add(picture("blue", 998), picture("red", 999), b"junk")
    project.annotate(mislabelled, project.classes[1])

    rows = [row | {"confidence": 0.9} for row in text_rows(600)]
    long_job = {"dataset_id": upload(linked, csv_bytes(rows)), "method": "ilfc", "epochs": 1000}
    job_id = linked.call("POST", "jobs", json=long_job).json()["id"]
    request.addfinalizer(lambda: linked.call("POST", f"jobs/{job_id}/cancel"))
    backend = {
        "project": project.id,
        "title": "labelsure",
        "url": str(linked.http.base_url.join(f"/v1/models/{model_id}/label-studio")),
        "auth_method": "BASIC_AUTH",
        "basic_auth_user": "labelsure",
        "basic_auth_pass": KEY,
    }
    assert open_studio.call("POST", "ml/", json=backend)["state"] == "CO"
    params = {"id": "retrieve_tasks_predictions", "project": project.id}
    everything = {"selectedItems": {"all": True, "excluded": []}}
    open_studio.call("POST", "dm/actions/", params=params, json=everything)
    assert linked.call("GET", f"jobs/{job_id}").json()["status"] == "running"

    tasks = project.tasks()
    assert [suggested(tasks[own]) for own in (mislabelled, new)] == project.classes[::2]
    assert (
        tasks[mislabelled]["predictions"][0]["score"] < 0.5 < tasks[new]["predictions"][0]["score"]
    )
    assert tasks[unusable]["predictions"] == []

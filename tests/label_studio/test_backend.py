"""What can be checked without Label Studio itself."""

import pytest

from labelsure.errors import InvalidInput, LabelsureError
from labelsure.label_studio import predicting
from labelsure.label_studio.config import controls
from labelsure.label_studio.server import connect
from labelsure.settings import Settings
from labelsure.store import Store
from tests.samples import KEY, csv_bytes, table_rows, upload

CONFIG = """<View><Table name="row" value="$item"/>
<Choices name="spam" toName="row"><Choice value="yes"/><Choice value="no"/></Choices>
<Choices name="kind" toName="row"><Choice value="First" alias="a"/><Choice value="b"/></Choices>
</View>"""


def task(size, weight, label=None):
    result = [{"from_name": "kind", "value": {"choices": [label]}}]
    data = {"item": {"size": size, "weight": weight, "shop": "north"}}
    return {"id": 1, "data": data, "annotations": [{"result": result}] if label else []}


@pytest.fixture(scope="module")
def model(client):
    return client.report(client.train(upload(client, csv_bytes(table_rows()))))


def ask(client, model_id, route, body=None):
    path = f"/v1/models/{model_id}/label-studio/{route}"
    return client.http.request("POST" if body else "GET", path, json=body, auth=("any", KEY))


def test_connecting_checks_the_model_and_the_config(client, model):
    version = f"labelsure-{model['id']}"
    assert ask(client, model["id"], "health").json() == {"status": "UP"}
    assert ask(client, model["id"], "setup", {"schema": CONFIG}).json() == {
        "model_version": version
    }
    assert ask(client, model["id"], "versions").json() == {"versions": [version]}
    assert ask(client, model["id"], "webhook", {"action": "ANYTHING"}).status_code == 200
    assert ask(client, "gone", "health").status_code == 404
    for config in (CONFIG.replace("Table", "Text"), "<View", '<!DOCTYPE a [<!ENTITY a "a">]><a/>'):
        assert ask(client, model["id"], "setup", {"schema": config}).status_code == 422


def test_each_task_gets_a_prediction_or_an_abstention(client, model):
    not_in_config, not_a_number = task(10, -8), task("tall", 0)
    tasks = [task(0, 0), None, not_a_number, task(5, -4, "a"), not_in_config, task(0, 0, "z")]
    body = {"tasks": tasks, "label_config": CONFIG}
    new, *middle, wrong, outside, unknown = ask(client, model["id"], "predict", body).json()[
        "results"
    ]
    assert [*middle, outside, unknown] == [[]] * 4
    assert [one["result"][0]["value"]["choices"] for one in (new, wrong)] == [["a"], ["b"]]
    assert wrong["score"] < 0.5 < new["score"]
    assert new["result"][0]["from_name"] == "kind"


def test_tasks_that_time_runs_out_for_are_abstained_on(model, data_dir, monkeypatch):
    monkeypatch.setattr(predicting, "DEADLINE_SECONDS", -1)
    store, control = Store(Settings(data_dir=data_dir)), controls(CONFIG)[1]
    assert predicting.predict(store, model["dataset_id"], model["id"], control, [task(0, 0)]) == [
        []
    ]


def test_the_client_routes_say_what_is_missing(client, model):
    for action, body in {"import": {"project_id": 1}, "push": {"model_id": model["id"]}}.items():
        with pytest.raises(LabelsureError, match="LABELSURE_LABEL_STUDIO_URL"):
            client.call("POST", f"label-studio/{action}", json=body)


def test_only_the_configured_servers_file_routes_are_asked_and_no_redirect_followed(bystander):
    url = f"{bystander.url}/studio"
    with connect(Settings(label_studio_url=url, label_studio_token="secret")) as server:
        for reference in (
            f"{bystander.url}/data/1.png",
            f"{url}-other/data/1.png",
            bystander.url.removeprefix("http:") + "/data/1.png",
            "/api/current-user/token",
            "/data/../api/current-user/token",
            "/data/%2e%2e/api/current-user/token",
            "/data/1.png\r\nHost: x",
        ):
            with pytest.raises(InvalidInput, match="no other host"):
                server.image(reference, 1)
        for reference in ("/data/1.png", "/studio/data/2.png", f"{url}/data/3.png", "s3://b/k"):
            with pytest.raises(InvalidInput, match="not followed"):
                server.image(reference, 7)
    assert bystander.requests == [
        *(f"/studio/data/{at}.png" for at in (1, 2, 3)),
        "/studio/tasks/7/resolve/?fileuri=czM6Ly9iL2s=",
    ]


def test_a_malformed_token_is_never_quoted(bystander):
    settings = Settings(label_studio_url=bystander.url, label_studio_token="Token\nsecret")
    with pytest.raises(LabelsureError, match="token alone") as refusal, connect(settings):
        pass
    assert "secret" not in str(refusal.value)


def test_more_tasks_than_max_instances_are_refused(client, model):
    body = {"tasks": [task(0, 0)] * 301, "label_config": CONFIG}
    reply = ask(client, model["id"], "predict", body)
    assert (reply.status_code, "MAX_INSTANCES" in reply.json()["detail"]) == (413, True)

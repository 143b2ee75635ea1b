import json

import pytest

from labelsure.errors import LabelsureError
from tests.samples import blobs, csv_bytes, imported, upload

ITEMS = 500
POINTS, TRUTH, NOISY = blobs(ITEMS, gap=2.5)
ROWS = [
    {"id": at, "label": f"c{NOISY[at]}", "annotator": f"a{at % 3}"}
    | {f"x{column}": value for column, value in enumerate(POINTS[at])}
    for at in range(ITEMS)
]


@pytest.fixture
def dataset(client):
    return imported(client, upload(client, csv_bytes(ROWS)))["id"]


def queue(client, model_id, **params):
    return client.call("GET", f"models/{model_id}/queue", params=params).json()


def review(client, dataset_id, reviews, **more):
    body = {"reviews": reviews, **more}
    return client.call("POST", f"datasets/{dataset_id}/reviews", json=body).json()


def answers(items):
    return [{"id": item["id"], "label": f"c{TRUTH[int(item['id'])]}"} for item in items]


def all_scores(client, model_id):
    page = client.call("GET", f"models/{model_id}/scores", params={"limit": ITEMS}).json()
    return {score["id"]: score for score in page["items"]}


def test_rounds_calibrate_the_model_and_never_repeat_an_item(client, dataset):
    model, seen = client.train(dataset), set()
    for _ in range(3):
        assert not client.report(model)["calibrated"]
        offered = queue(client, model, budget=75)
        assert offered == queue(client, model, budget=75)
        assert offered["worth_reviewing"] and "not calibrated" in offered["advice"]
        seen |= {item["id"] for item in offered["items"]}
        assert review(client, dataset, answers(offered["items"]))["reviewed"] == len(seen)
        model = client.train(dataset)
    assert len(seen) == 225
    report = client.report(model)
    assert report["calibrated"]
    assert report["noise_rate"]["low"] < (NOISY != TRUTH).mean() < report["noise_rate"]["high"]
    assert sum(report["confidence_histogram"]) == ITEMS

    offered = queue(client, model, budget=40)
    assert [item["reason"] for item in offered["items"]].count("audit") == 4
    doubt = sum(1 - item["confidence"] for item in offered["items"])
    assert offered["expected_errors"] == pytest.approx(doubt, abs=1e-3)
    first = offered["items"][0]
    assert first["votes"] == [{"annotator": f"a{int(first['id']) % 3}", "label": first["label"]}]
    assert first["neighbours"] == answers(first["neighbours"])
    assert len({neighbour["id"] for neighbour in first["neighbours"]} & seen) == 4

    review(client, dataset, answers(queue(client, model, budget=150, audit_share=0)["items"]))
    rest = queue(client, model, budget=ITEMS)
    assert len(rest["items"]) == 125
    assert not rest["worth_reviewing"] and "no longer pays" in rest["advice"]
    review(client, dataset, answers(rest["items"]))
    last = client.train(dataset)
    assert queue(client, last)["items"] == []
    rate = client.report(last)["noise_rate"]
    assert list(rate.values()) == pytest.approx([(NOISY != TRUTH).mean()] * 3)


def test_suspects_and_filters_do_not_count_as_an_audit(client, dataset):
    model = client.train(dataset)
    suspects = queue(client, model, budget=30, strategy="suspect", audit_share=0)["items"]
    assert [item["id"] for item in suspects] == list(all_scores(client, model))[:30]
    filtered = queue(client, model, budget=30, label="c1", annotator="a2", audit_share=0.5)["items"]
    kinds = {(item["label"], int(item["id"]) % 3, item["reason"]) for item in filtered}
    assert kinds == {("c1", 2, "uncertain")}
    review(client, dataset, answers(suspects + filtered))
    assert client.report(client.train(dataset))["calibration"]["audited"] == 0
    for params in ({"label": "c9"}, {"annotator": "a9"}, {"budget": -1}, {"audit_share": "nan"}):
        assert client.http.get(f"/v1/models/{model}/queue", params=params).status_code == 422


def test_a_skipped_draw_holds_up_the_audit_until_it_is_answered(client, dataset):
    draws = queue(client, client.train(dataset), budget=20, audit_share=1)["items"]
    skipped = draws.pop(5)
    review(client, dataset, answers(draws))
    model = client.train(dataset)
    assert client.report(model)["calibration"]["audited"] == 5
    assert queue(client, model, budget=1, audit_share=1)["items"][0]["id"] == skipped["id"]
    review(client, dataset, [{"id": skipped["id"], "discard": True}])
    assert client.report(client.train(dataset))["calibration"]["audited"] == 19


def reasons(offered):
    return [item["reason"] for item in offered["items"]]


def holds(report, truth):
    return report["noise_rate"]["low"] <= truth <= report["noise_rate"]["high"]


def test_the_first_30_items_measure_the_noise_rate(client, dataset):
    model = client.train(dataset)
    whole = queue(client, model, budget=50)
    assert reasons(whole)[:30] == ["audit"] * 30
    assert reasons(whole)[30:].count("audit") == 10
    assert whole["expected_errors"] == sum(item["flagged"] for item in whole["items"]) > 0
    assert "review 30 more" in whole["advice"]
    for done in range(0, 30, 6):
        offered = queue(client, model, budget=6)
        assert offered["items"] == whole["items"][done : done + 6]
        assert offered["quick_check"] == 30 - done
        review(client, dataset, answers(offered["items"]))
    assert queue(client, model, budget=0)["quick_check"] == 0
    report = client.report(client.train(dataset))
    assert report["calibration"]["audited"] == 30
    assert holds(report, (NOISY != TRUTH).mean())


def with_trusted(rows, chosen):
    return [
        row | {"trusted_label": f"c{TRUTH[row['id']]}" if chosen(row["id"]) else ""} for row in rows
    ]


def test_an_uploaded_audit_does_not_certify_appended_items(client):
    first = with_trusted(ROWS[:250], lambda at: at % 2)
    dataset = imported(client, upload(client, csv_bytes(first), trusted_sample="random"))["id"]
    model = client.train(dataset)
    assert client.report(model)["calibration"]["audited"] == 125
    assert queue(client, model)["quick_check"] == 0

    all_wrong = [row | {"label": f"c{(TRUTH[row['id']] + 1) % 3}"} for row in ROWS[250:]]
    upload(client, csv_bytes(all_wrong), f"datasets/{dataset}/items")
    truth = ((NOISY != TRUTH)[:250].sum() + 250) / ITEMS
    report = client.report(model := client.train(dataset))
    assert not report["calibrated"] and holds(report, truth)
    needed = queue(client, model, budget=0)["quick_check"]
    draws = queue(client, model, budget=needed)
    assert set(reasons(draws)) == {"audit"}
    assert all(int(item["id"]) >= 250 for item in draws["items"])
    review(client, dataset, answers(draws["items"]))
    report = client.report(client.train(dataset))
    assert report["calibration"]["audited"] >= 30 and holds(report, truth)


def test_the_queue_never_calls_the_work_done_while_appended_items_are_unscored(client):
    dataset = upload(client, csv_bytes(with_trusted(ROWS[:80], lambda _: True)))
    review(client, imported(client, dataset)["id"], [{"id": "0", "discard": True}])
    model = client.train(dataset)
    review(client, dataset, [{"id": "1", "discard": True}])
    done = queue(client, model)
    assert (done["unscored"], done["worth_reviewing"]) == (0, False)

    client.append(dataset, {name: [row[name] for row in ROWS[70:100]] for name in ROWS[0]})
    behind = queue(client, model)
    assert (behind["unscored"], behind["worth_reviewing"]) == (20, True)
    assert "Start a new round" in behind["advice"]


def test_a_fully_verified_dataset_is_its_own_audit(client):
    rows = with_trusted(ROWS[:80], lambda _: True)
    report = client.report(client.train(upload(client, csv_bytes(rows), trusted_sample="selected")))
    assert report["calibration"]["audited"] == 80
    assert report["noise_rate"]["estimate"] == pytest.approx((NOISY != TRUTH)[:80].mean())


def test_suggestions_accepted_in_bulk_are_no_audit_and_are_drawn_again(client, dataset):
    offered = queue(client, client.train(dataset), budget=ITEMS)["items"]
    accepted = [{"id": item["id"], "label": item["prediction"], "bulk": True} for item in offered]
    review(client, dataset, accepted)
    assert client.call("GET", f"datasets/{dataset}/reviews").json()["items"][0]["bulk"]
    report = client.report(model := client.train(dataset))
    assert (report["calibration"]["audited"], report["calibrated"]) == (0, False)
    again = queue(client, model, budget=40)
    assert reasons(again) == ["audit"] * 35
    assert [item["id"] for item in again["items"][:30]] == [item["id"] for item in offered[:30]]
    review(client, dataset, answers(again["items"]))
    assert client.report(client.train(dataset))["calibration"]["audited"] == 35


def test_the_record_keeps_everything_and_undo_restores_the_earlier_review(client, dataset):
    model = client.train(dataset)
    before = all_scores(client, model)
    first, second, third = (i["id"] for i in queue(client, model, budget=3, audit_share=0)["items"])
    reviews = [
        {"id": first, "label": "c0", "reviewer": "night shift"},
        {"id": first, "label": "c1"},
        {"id": int(second), "discard": True},
        {"id": third, "label": "c2"},
    ]
    assert review(client, dataset, reviews, reviewer="day shift") == {"recorded": 4, "reviewed": 3}
    undone = [{"id": first, "undo": True}, {"id": third, "undo": True}]
    assert review(client, dataset, undone) == {"recorded": 2, "reviewed": 2}
    assert queue(client, model, budget=1, audit_share=0)["items"][0]["id"] == third
    record = client.call("GET", f"datasets/{dataset}/reviews", params={"offset": 4}).json()
    assert record["total"] == 6
    assert [(r["id"], r["label"], r["reviewer"], r["reason"]) for r in record["items"]] == [
        (first, "c1", "day shift", "uncertain"),
        (first, "c0", "night shift", "uncertain"),
    ]

    assert all_scores(client, model) == before
    after = all_scores(client, model := client.train(dataset))
    assert after.keys() == before.keys() - {second}
    assert client.report(model)["items"] == ITEMS - 1
    assert after[first]["label"] == before[first]["label"]
    assert (after[first]["corrected_label"], after[first]["trusted_label"]) == ("c0", "c0")
    assert after[third]["trusted_label"] is None


def test_discarding_all_of_an_annotator_or_of_the_dataset(client, dataset):
    discards = [{"id": at, "discard": True} for at in range(ITEMS)]
    review(client, dataset, discards[::3])
    report = client.report(client.train(dataset))
    assert {entry["annotator"] for entry in report["annotators"]} == {"a1", "a2"}
    review(client, dataset, discards)
    with pytest.raises(LabelsureError, match="at least two classes"):
        client.train(dataset)


def test_a_bad_review_is_refused_with_its_place_and_nothing_is_recorded(client, dataset):
    for bad in (
        {"id": "nobody", "label": "c0"},
        {"id": "1", "label": "c9"},
        {"id": "1"},
        {"id": "1", "label": "c0", "discard": True},
        {"id": "\ud800", "label": "c0"},
        {"id": "1", "label": "c0", "reviewer": "a\0"},
    ):
        body = json.dumps({"reviews": [{"id": "0", "label": "c0"}, bad]})
        headers = {"Content-Type": "application/json"}
        with pytest.raises(LabelsureError, match=r"reviews\.1"):
            client.call("POST", f"datasets/{dataset}/reviews", content=body, headers=headers)
    assert client.call("GET", f"datasets/{dataset}/reviews").json()["total"] == 0
    assert client.http.get("/v1/datasets/none/reviews").status_code == 404

"""Each route's own declaration decides who may call it. This is the whole list."""

import re

from labelsure.store import api_keys
from tests.deployments import InProcess

BACKEND = "/v1/models/x/label-studio"
PUBLIC = {"GET /health", "POST /v1/sign-in"}
OPEN_TO = {
    "monitor": {"GET /ready", "GET /metrics", "GET /v1/workers"},
    "score": {
        "POST /v1/models/x/score",
        *(f"GET {BACKEND}/{name}" for name in ("health", "versions")),
        *(f"POST {BACKEND}/{name}" for name in ("setup", "webhook", "predict")),
    },
}


def test_a_narrow_key_opens_only_its_own_routes(tmp_path):
    service = InProcess(data_dir=tmp_path)
    paths = service.api.get("/openapi.json").json()["paths"]
    calls = {
        f"{method.upper()} {re.sub(r'{[^}]+}', 'x', path)}"
        for path in paths
        for method in paths[path]
    }

    def refused(secret, cause):
        headers = {"Authorization": f"Bearer {secret}"}
        return {c for c in calls if cause in service.api.request(*c.split(), headers=headers).text}

    assert calls - refused("wrong", "Send an API key") == PUBLIC
    for scope, allowed in OPEN_TO.items():
        with service.store.database.writing() as session:
            _, secret = api_keys.add(session, scope, api_keys.Scope(scope))
        assert calls - refused(secret, "This key's scope") == PUBLIC | allowed

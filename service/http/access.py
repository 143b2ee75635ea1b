"""Who may call a route, and with how large a body. A route says so with a decorator.

Without one it needs a `full` key, and its body is limited by `max_request_bytes`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute

from labelsure.store.api_keys import Scope

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Access:
    needs_key: bool = True
    # The scope that is enough. A `full` key always is.
    scope: Scope = Scope.FULL
    takes_upload: bool = False

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["access"] = self
        return endpoint


public = Access(needs_key=False)
for_scoring = Access(scope=Scope.SCORE)
for_monitoring = Access(scope=Scope.MONITOR)
takes_upload = Access(takes_upload=True)


class AccessTable:
    """Finds a request's `Access` before the router runs, which would read the body."""

    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        self._routes = [
            (route.methods or set(), route.path_regex, getattr(route.endpoint, "access", Access()))
            for route in iter_route_contexts(routes)
        ]

    def find(self, method: str, path: str) -> Access:
        # The router redirects a path with a final slash to the one without.
        for spelling in (path, path.removesuffix("/")):
            for methods, pattern, access in self._routes:
                if method in methods and pattern.match(spelling):
                    return access
        return Access()

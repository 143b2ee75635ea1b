"""The registry of methods."""

from typing import Any

from labelsure.models.method import Method
from labelsure.models.methods import auto, ilfc, ldce, pdlc

METHODS: dict[str, Method[Any, Any]] = {
    "auto": auto.METHOD,
    "ldce": ldce.METHOD,
    "pdlc": pdlc.METHOD,
    "ilfc": ilfc.METHOD,
}

"""The registry of methods."""

from typing import Any

from labelsure.models.method import Method
from labelsure.models.methods import auto, cross_entropy, glc, ilfc, ldce, pdlc

METHODS: dict[str, Method[Any, Any]] = {
    "auto": auto.METHOD,
    "ldce": ldce.METHOD,
    "pdlc": pdlc.METHOD,
    "ilfc": ilfc.METHOD,
    "glc": glc.METHOD,
    "cross-entropy": cross_entropy.METHOD,
}

"""Scores as a table with class names. `flagged` is added later, at the reader's threshold."""

import pyarrow as pa
from torch import Tensor

from labelsure.models.card import Card
from labelsure.models.options import EstimatorOptions
from labelsure.models.scores import Scores


def named(places: Tensor, names: list[str]) -> pa.Array:
    """The names at these places, and null for -1."""
    return pa.array(names, pa.string()).take(pa.array(places.numpy(), mask=(places < 0).numpy()))


def to_table(scores: Scores, card: Card) -> pa.Table:
    def numbers(values: Tensor) -> pa.Array:
        return pa.array(values.numpy(), from_pandas=True)

    def by_class(probabilities: Tensor) -> pa.Array:
        return pa.StructArray.from_arrays(list(probabilities.T.contiguous().numpy()), card.classes)

    columns = {
        "label": named(scores.label, card.classes),
        "confidence": numbers(scores.confidence),
        "corrected_label": named(scores.corrected_label, card.classes),
        "prediction": named(scores.distribution.argmax(1), card.classes),
        "distribution": by_class(scores.distribution),
    }
    if isinstance(card.options, EstimatorOptions):
        assert scores.ldce_confidence is not None and scores.ldce_distribution is not None
        columns |= {
            "ldce_confidence": numbers(scores.ldce_confidence),
            "ldce_distribution": by_class(scores.ldce_distribution),
            "purified": (scores.ldce_confidence >= card.options.purity_threshold).numpy(),
        }
    return pa.table(columns)

"""A training job's examples, with their features from the cache or from other workers."""

import numpy as np
from numpy.typing import NDArray

from labelsure.content import to_card
from labelsure.content.base import EncoderInputs
from labelsure.datasets.opinions import Probabilities
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.examples import Examples
from labelsure.models.options import Options
from labelsure.models.progress import Progress, part
from labelsure.scoring.examples import build_examples
from labelsure.scoring.feature_cache import FeatureCache
from labelsure.scoring.training_items import load_content
from labelsure.store.jobs import Lease, Requeued
from labelsure.store.tables import DatasetRow
from labelsure.worker.jobs.encoding import fan_out

# Encoding takes about this share of a job's time when nothing is cached.
ENCODING_SHARE = 0.93
DECODING_SHARE = 0.01


def prepare_examples(
    lease: Lease,
    row: DatasetRow,
    rows: NDArray[np.int64],
    opinions: dict[str, Probabilities],
    options: Options,
    progress: Progress,
) -> tuple[Preprocessing, Examples, float]:
    """How these items become examples, the examples, and the share of the job that this took."""
    store, share = lease.store, DECODING_SHARE * options.reads_pixels

    def embed(each: list[EncoderInputs]) -> list[NDArray[np.float16]]:
        nonlocal share
        caches = [FeatureCache(store, row.id, inputs) for inputs in each]
        missing, total = sum(len(one.missing) for one in caches), sum(len(one.keys) for one in each)
        if missing and fan_out(lease, missing, ENCODING_SHARE * missing / total):
            raise Requeued
        for cache in caches:
            start, share = share, share + ENCODING_SHARE * len(cache.missing) / total
            cache.fill(part(progress, start, share))
        return [cache.vectors() for cache in caches]

    progress("loading the encoder", 0)
    contents, batches = load_content(store, row, rows, as_pixels=options.reads_pixels)
    examples = build_examples(
        contents,
        batches,
        options,
        store.settings,
        embed,
        {role: matrix[rows] for role, matrix in opinions.items()},
        scratch=store.settings.data_dir,
        progress=part(progress, 0, DECODING_SHARE),
    )
    return Preprocessing(kind=contents[0].kind, contents=to_card(contents)), examples, share

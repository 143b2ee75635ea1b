"""Turns a dataset's items into what a method reads: features, or pixels."""

from torch import Tensor

from labelsure.datasets.dataset import Dataset, load_table_values
from labelsure.datasets.table_features import precise_places
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.encoders.table import TableEncoder
from labelsure.models.model import Card
from labelsure.models.options import NetworkOptions
from labelsure.models.progress import part
from labelsure.scoring.feature_cache import FeatureCache
from labelsure.scoring.pixels import mapped_pixels
from labelsure.store.jobs import Requeued
from labelsure.store.tables import DatasetRow
from labelsure.store.versions import version_folder
from labelsure.worker.jobs.encoding import fan_out
from labelsure.worker.process.progress import JobProgress

# Encoding takes about this share of a job's time when nothing is cached.
ENCODING_SHARE = 0.93
DECODING_SHARE = 0.01


def prepare_inputs(
    row: DatasetRow, dataset: Dataset, card: Card, progress: JobProgress
) -> tuple[Preprocessing, Tensor, float]:
    """How the items become inputs, the inputs, and the share of the job that this took."""
    store, kind = progress.lease.store, card.preprocessing.kind
    if kind == "table":
        rows = dataset.items["stored_row"].to_numpy()
        values = load_table_values(version_folder(store, row), rows)
        table = TableEncoder.fit(*values, precise_places(dataset.manifest.features))
        columns = [feature.model_dump() for feature in dataset.manifest.features]
        return Preprocessing(kind=kind, table=table, columns=columns), table.encode(*values), 0
    if isinstance(card.options, NetworkOptions) and card.options.reads_pixels:
        keys, decoding = dataset.items["key"].to_pylist(), part(progress, 0, DECODING_SHARE)
        pixels = mapped_pixels(store, row, keys, card.options, decoding)
        return card.preprocessing, pixels, DECODING_SHARE
    progress("loading the encoder", 0)
    cache = FeatureCache(store, row, kind, dataset.items["key"].to_numpy())
    share = ENCODING_SHARE * len(cache.missing) / len(dataset.items)
    if fan_out(progress.lease, len(cache.missing), share):
        raise Requeued
    cache.fill(dataset, part(progress, 0, share))
    return cache.preprocessing, cache.features(), share

"""The standing reviews as columns, in the order of a table of items."""

import pyarrow as pa
import pyarrow.compute as pc

from labelsure.store.reviews import Standing

_COLUMNS = pa.schema(
    {
        "item_id": pa.large_string(),
        "action": pa.string(),
        "label": pa.large_string(),
        "reason": pa.string(),
        "bulk": pa.bool_(),
        "created_at": pa.float64(),
    }
)


class ItemReviews:
    """Each attribute has one entry an item. It is false, null or NaN where there is no review."""

    def __init__(
        self, ids: pa.ChunkedArray, standing: dict[str, Standing], classes: list[str]
    ) -> None:
        columns = {
            name: [getattr(one, name) for one in standing.values()] for name in _COLUMNS.names
        }
        table = pa.table(columns, _COLUMNS)
        table = table.take(pc.index_in(ids, table["item_id"].cast(ids.type)))
        # An append may have merged a review's class into another spelling. Its item waits again.
        known = pc.is_in(table["label"], pa.array(classes, pa.large_string()))
        self.label = pc.if_else(known, table["label"], None)
        self.labelled = known.to_numpy()
        self.discarded = pc.is_in(table["action"], pa.array(["discard"])).to_numpy()
        self.bulk = self.labelled & table["bulk"].fill_null(False).to_numpy()
        self.offered = self.labelled & pc.is_valid(table["reason"]).to_numpy()
        self.drawn = self.labelled & pc.is_in(table["reason"], pa.array(["audit"])).to_numpy()
        self.created_at = table["created_at"].to_numpy()

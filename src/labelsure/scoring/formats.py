"""What a model's files hold. Reading them needs no torch."""

import pyarrow as pa
import pyarrow.compute as pc

# What a downloaded model consists of.
MODEL_FILES = ("model.json", "model.safetensors")
# What a model's `corrections.parquet` holds of each item, for the exports.
CORRECTIONS = pa.schema(
    {
        "id": pa.large_string(),
        "label": pa.large_string(),
        "corrected_label": pa.large_string(),
        "trusted_label": pa.large_string(),
        "confidence": pa.float32(),
        "top_probability": pa.float32(),
    }
)


def with_flags(scores: pa.Table, threshold: float) -> pa.Table:
    flagged = pc.less(scores["confidence"], threshold).fill_null(False)
    return scores.add_column(scores.column_names.index("confidence") + 1, "flagged", flagged)

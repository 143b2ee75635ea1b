"""The names that people give their columns."""

import re
import unicodedata
from functools import lru_cache

import pyarrow as pa

# A role goes to the column of that name, or else to the one column with a name listed here.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "id": ("item_id", "task_id", "sample_id", "example_id", "row_id", "uid", "uuid"),
    "label": ("labels", "class", "class_name", "class_label", "label_name", "annotation"),
    "trusted_label": ("verified_label",),
    "annotator": ("annotator_id", "worker", "worker_id", "rater", "rater_id", "labeler"),
    "annotator_confidence": ("confidence", "label_confidence"),
    "split": ("subset",),
    "pred_probs": (),
    "predicted_label": (),
    "text": ("sentence",),
    "image": ("file_name", "filename", "file", "path", "file_path", "image_path", "img"),
}
OPINION_ROLES = ("pred_probs", "predicted_label")
# These often name a feature too, so they count only when nothing above does.
WEAK_LABEL_NAMES = ("target", "category")
TEXT_NAMES = ("review", "comment", "content", "body", "message", "question", "tweet", "document")
OUTPUT_FIELDS = {
    *("distribution", "prediction", "confidence", "corrected_label", "flagged"),
    *("ldce_distribution", "ldce_confidence", "purified"),
}
BOOKKEEPING = {
    *("index", "level_0", "index_level_0", "created_at", "updated_at", "lead_time"),
    *("annotation_id", "completed_by", "was_cancelled", "inner_id", "file_upload"),
}
# The columns that an export adds start with this.
OWN_PREFIX = "labelsure_"
EXPORTED_LABEL, ORIGINAL_LABEL = f"{OWN_PREFIX}label", f"{OWN_PREFIX}original_label"


@lru_cache(maxsize=2**16)
def plain_name(header: str) -> str:
    """`Trusted Label`, `trustedLabel` and `trusted-label` are all `trusted_label`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def holds_own_scores(table: pa.Table) -> bool:
    return {"corrected_label", "flagged"} <= {plain_name(name) for name in table.column_names}


def is_known_header(header: str) -> bool:
    name = plain_name(header)
    return name in WEAK_LABEL_NAMES or any(
        name in (role, *names) for role, names in USUAL_NAMES.items()
    )


def is_label_header(header: str) -> bool:
    return plain_name(header) in ("label", *USUAL_NAMES["label"], *WEAK_LABEL_NAMES)


def find_column(table: pa.Table, name: str) -> str | None:
    if table.schema.get_field_index(name) >= 0:
        return name
    matches = [other for other in table.column_names if plain_name(other) == plain_name(name)]
    return matches[0] if len(matches) == 1 else None

import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.label_studio.predictions import Suggestion, with_alternatives


def test_a_flagged_label_is_never_its_own_suggestion(tmp_path):
    scores = {
        "id": ["flagged", "corrected", "believed", "reviewed since", "discarded since"],
        "label": ["a"] * 5,
        "confidence": [0.2, 0.1, 0.6, 0.2, 0.2],
        "corrected_label": ["a", "c", "a", "a", "a"],
        "prediction": ["b"] * 5,
    }
    pq.write_table(pa.table(scores), file := tmp_path / "scores.parquet")
    found = {
        "flagged": Suggestion("a", 0.2),
        "corrected": Suggestion("c", 0.1),
        "believed": Suggestion("a", 0.6),
        "reviewed since": Suggestion("a", 1.0),
    }
    assert with_alternatives(found, file) == found | {"flagged": Suggestion("b", 0.2)}

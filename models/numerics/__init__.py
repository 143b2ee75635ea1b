"""Linear algebra and search that know nothing of labels or datasets."""

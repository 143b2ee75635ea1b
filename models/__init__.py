"""The learning: tensors in, tensors out."""

"""Between datasets and tensors. Training and the scoring endpoint both cross here."""

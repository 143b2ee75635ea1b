"""The training loop that the papers' methods share."""

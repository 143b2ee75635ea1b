"""Encoders turn items into features. The pretrained ones are frozen, so features can be cached."""

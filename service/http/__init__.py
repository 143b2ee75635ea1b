"""What all routes share: access, limits, idempotency, errors and the request log."""

"""Label Studio, as its client."""

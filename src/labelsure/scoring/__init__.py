"""From items to scores, for a whole dataset and for a single request alike."""

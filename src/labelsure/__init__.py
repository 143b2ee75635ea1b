"""labelsure finds the wrong labels in a classification dataset."""

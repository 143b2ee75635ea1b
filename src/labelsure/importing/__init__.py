"""From a file to a dataset: gives the columns their roles, validates the rows and merges them."""

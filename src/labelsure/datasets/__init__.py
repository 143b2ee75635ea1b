"""From an uploaded file to validated items and votes."""

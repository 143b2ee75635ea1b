"""labelsure audit"""


def command() -> None:
    """Rank a file's or folder's labels, least confident first."""

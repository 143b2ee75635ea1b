"""The review loop: what to offer a reviewer, what their reviews teach, and the cleaned labels."""

"""The parts of the `auto` method."""

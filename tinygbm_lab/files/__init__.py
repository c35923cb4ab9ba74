"""A user's files: `tables` finds the rows and the header, `cells` gives text its meaning, and `output` writes."""

import sys

__all__: list[str] = []


def say(message: str) -> None:
    """A message for the user, on standard error."""
    print(message, file=sys.stderr, flush=True)

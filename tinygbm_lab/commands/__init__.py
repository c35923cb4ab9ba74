"""The commands that work on a user's own files. `options` is their grammar, and loads nothing heavy."""

__all__: list[str] = []

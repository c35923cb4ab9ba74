"""The `tinygbm` command, with its example data, experiments and plots."""

__all__ = ["moving"]

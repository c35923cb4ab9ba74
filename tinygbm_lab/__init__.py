"""The `tinygbm` command, with its example data, experiments and plots."""

__all__ = ["moving"]  # noqa: F822  (a subpackage, which is imported only when it is asked for)

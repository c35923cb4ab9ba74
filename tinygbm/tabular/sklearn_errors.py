"""The errors and warnings that scikit-learn's users expect, without needing scikit-learn."""

import sys
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`."""


def borrowed(name: str, own: type) -> Any:
    """scikit-learn's error or warning class, if the program has imported it and so might catch it.

    Otherwise our own.
    """
    return getattr(sys.modules.get("sklearn.exceptions"), name, own)

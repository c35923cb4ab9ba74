"""The packages of data that the extra `lessons` installs."""

import importlib
from types import ModuleType


def data_package(module: str) -> ModuleType:
    """Import it, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This table needs the package {error.name}. Install tinygbm with its extra `lessons`: "
            'in the clone, run pip install ".[lessons]"'
        ) from error

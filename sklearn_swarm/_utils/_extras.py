"""Importing optional libraries."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that names the extra holding it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This feature needs {module.partition('.')[0]}, which comes with the "
            f"extra sklearn-swarm[{extra}]. In a clone of sklearn-swarm, run: "
            f'pip install ".[{extra}]"'
        ) from error

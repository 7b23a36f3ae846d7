"""Importing optional libraries, and exporting public names."""

import importlib
from types import ModuleType
from typing import Any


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


def publish(namespace: dict[str, Any]) -> None:
    """Make a package's exports name it, so that saved models survive moved files."""
    for name in namespace["__all__"]:
        if callable(namespace[name]):
            namespace[name].__module__ = namespace["__name__"]

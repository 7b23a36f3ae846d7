"""Giving public names their public module."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a package's exports name it, so that saved models survive moved files."""
    for name in namespace["__all__"]:
        if callable(namespace[name]):
            namespace[name].__module__ = namespace["__name__"]

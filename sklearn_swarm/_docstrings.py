"""Sharing text between docstrings, so that a parameter is described once."""

import inspect
import string
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")


def fill_doc(**parts: str) -> Callable[[Documented], Documented]:
    """Replace each ``$name`` in a docstring with the text of that name."""

    def decorate(target: Documented) -> Documented:
        template = string.Template(inspect.cleandoc(target.__doc__ or ""))
        target.__doc__ = template.substitute(
            {name: text.strip() for name, text in parts.items()}
        )
        return target

    return decorate

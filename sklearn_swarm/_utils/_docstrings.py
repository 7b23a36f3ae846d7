"""Sharing text between docstrings, so that a parameter is described once."""

import inspect
from collections.abc import Callable
from string import Template
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])


def fill_doc(**parts: str) -> Callable[[Documented], Documented]:
    """Replace each ``$name`` in a class's docstring with the part of that name.

    Inside the parts, each ``$name`` stands for that parameter's default.
    """

    def decorate(target: Documented) -> Documented:
        defaults = {
            name: repr(parameter.default).replace("'", '"')
            for name, parameter in inspect.signature(target).parameters.items()
        }
        texts = {k: Template(v.strip()).substitute(defaults) for k, v in parts.items()}
        doc = Template(inspect.cleandoc(target.__doc__ or ""))
        target.__doc__ = doc.substitute(texts)
        return target

    return decorate

"""Export to ONNX. Importing this module teaches skl2onnx every estimator.

The graphs compute in float64, as `predict` does, so unscaled inputs lose nothing.
"""

from .._utils._imports import publish
from ._converters import register
from ._export import to_onnx
from ._feed import to_feed

__all__ = ["to_feed", "to_onnx"]

register()
publish(globals())

"""Writing ONNX nodes as function calls."""

from functools import partial, reduce
from typing import Any

import numpy as np

from .._utils._imports import import_extra

skl2onnx = import_extra("skl2onnx", "onnx")
types = import_extra("skl2onnx.common.data_types", "onnx")
onnx = import_extra("onnx", "onnx")


class Graph:
    """Adds nodes to skl2onnx's container. Inputs that are no names become constants."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(self, op: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        """Add a node, and give the name of its output."""
        return self._node(op, inputs, [out or self._fresh(op)], attributes)

    def cast(self, x: str, dtype: type = np.float64) -> str:
        """`x` in another type."""
        return self("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, x: str, low: Any, high: Any) -> str:
        """`x` within bounds, which may differ by column."""
        return self("Min", self("Max", x, low), high)

    def take(self, x: str, columns: Any) -> str:
        """Some columns of `x`."""
        return self("Gather", x, np.asarray(columns, np.int64), axis=1)

    def sort(self, x: str, n_columns: int) -> str:
        """Each row of `x` in rising order."""
        outputs = [self._fresh("sorted"), self._fresh("order")]
        return self._node("TopK", (x, [n_columns]), outputs, {"largest": 0})

    def split(self, x: str, mark: str, n_parts: int) -> list[str]:
        """The first parts of each text in a column, with "" for any that it lacks.

        The mark "" stands for any run of spaces.
        """
        padded = self.join(x, self.text(mark * n_parts + " end"))
        outputs = [self._fresh("parts"), self._fresh("lengths")]
        parts = self._node("StringSplit", (padded,), outputs, {"delimiter": mark})
        return [self("Gather", parts, place, axis=2) for place in range(n_parts)]

    def join(self, *texts: str) -> str:
        """Each row's texts, end to end."""
        return reduce(partial(self, "StringConcat"), texts)

    def number(self, x: str) -> str:
        """Text as float64. `Cast` gets no decimal point, as it goes by the locale."""
        if self._container.target_opset < 20:  # which has no operators for text
            return self.cast(x)
        (x,) = self.split(x, "", 1)
        x, power = self.split(self.join(x, self.text("E0")), "E", 2)
        x, power = self.split(self.join(x, self.text("e"), power), "e", 2)
        whole, fraction = self.split(x, ".", 2)
        # The size of "1" and then the fraction tells how many digits that has.
        size = self("Log", self.cast(self.join(self.text("1"), fraction)))
        n_digits = self.cast(self("Div", self("Add", size, 0.5), np.log(10)), np.int64)
        power = self.cast(self("Sub", self.cast(power, np.int64), n_digits), object)
        return self.cast(self.join(whole, fraction, self.text("e"), power))

    def text(self, value: str | list[str]) -> str:
        """A constant that holds text."""
        return self._constant(np.array(value, object))

    def look_up(self, x: str, codes: dict[Any, int], default: int) -> str:
        """The code of each string or integer in `x`."""
        keys = "keys_strings" if isinstance(next(iter(codes)), str) else "keys_int64s"
        table: dict[str, Any] = {keys: [*codes], "values_int64s": [*codes.values()]}
        table |= {"default_int64": default, "op_domain": "ai.onnx.ml", "op_version": 2}
        return self("LabelEncoder", x, **table)

    def _node(self, op: str, inputs: tuple, outputs: list[str], attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name = self._scope.get_unique_operator_name(op)
        self._container.add_node(op, names, outputs, name=name, **attributes)
        return outputs[0]

    def _constant(self, values: Any) -> str:
        return self("Constant", value=onnx.numpy_helper.from_array(np.asarray(values)))

    def _fresh(self, stem: str) -> str:
        # skl2onnx counts up from 1 for each use of a stem, so no stem is used twice.
        count = len(self._container.nodes)
        return str(self._scope.get_unique_variable_name(f"swarm_{stem}_{count}"))

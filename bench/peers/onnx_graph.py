"""Expressions that become an ONNX model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper, numpy_helper

CONTRIB = "com.microsoft"  # The domain of ONNX Runtime's fused operators.


class Expression:
    def __add__(self, other: "Expression | float") -> "Node":
        return Node("Add", self, as_expression(other))

    def __mul__(self, other: "Expression | float") -> "Node":
        return Node("Mul", self, as_expression(other))

    def __gt__(self, other: "Expression | float") -> "Node":
        return Node("Greater", self, as_expression(other))


class Input(Expression):
    def __init__(self, name: str, example: NDArray[Any]) -> None:
        self.name = name
        self.shape = example.shape
        self.type = helper.np_dtype_to_tensor_dtype(example.dtype)


class Constant(Expression):
    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array


class Node(Expression):
    """As an expression, it stands for its first output."""

    def __init__(self, op: str, *inputs: Expression, domain: str = "", **attributes: Any) -> None:
        self.op = op
        self.inputs = inputs
        self.domain = domain
        self.attributes = attributes
        self.outputs: list[Expression] = [self]

    def with_outputs(self, count: int) -> list[Expression]:
        self.outputs = [self, *(LaterOutput(self) for _ in range(count - 1))]
        return self.outputs


class LaterOutput(Expression):
    def __init__(self, node: Node) -> None:
        self.node = node


def as_expression(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Constant(np.array(value, np.float32))


def integers(*values: int) -> Constant:
    return Constant(np.array(values, np.int64))


def serialise(inputs: Sequence[Input], results: Sequence[Expression]) -> bytes:
    names: dict[Expression, str] = {x: x.name for x in inputs}
    nodes, constants = [], []

    def new_name(x: Expression) -> str:
        return names.setdefault(x, f"value{len(names)}")

    def emit(x: Expression) -> str:
        if x in names:
            return names[x]
        if isinstance(x, Constant):
            constants.append(numpy_helper.from_array(x.array, new_name(x)))
        elif isinstance(x, LaterOutput):
            emit(x.node)
        else:
            assert isinstance(x, Node)
            operands = [emit(operand) for operand in x.inputs]
            outputs = [new_name(output) for output in x.outputs]
            nodes.append(helper.make_node(x.op, operands, outputs, domain=x.domain, **x.attributes))
        return names[x]

    returned = [helper.make_empty_tensor_value_info(emit(result)) for result in results]
    declared = [helper.make_tensor_value_info(x.name, x.type, x.shape) for x in inputs]
    model = helper.make_model(
        helper.make_graph(nodes, "workload", declared, returned, constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())

"""Expressions that become an ONNX model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

CONTRIB = "com.microsoft"  # The domain of ONNX Runtime's fused operators.


class Expression:
    def __add__(self, other: "Expression | float") -> "Node":
        return Node("Add", self, as_expression(other))

    def __mul__(self, other: "Expression | float") -> "Node":
        return Node("Mul", self, as_expression(other))


class Input(Expression):
    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name = name
        self.shape = shape


class Constant(Expression):
    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array


class Node(Expression):
    def __init__(self, op: str, *inputs: Expression, domain: str = "", **attributes: Any) -> None:
        self.op = op
        self.inputs = inputs
        self.domain = domain
        self.attributes = attributes


def as_expression(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Constant(np.array(value, np.float32))


def integers(*values: int) -> Constant:
    return Constant(np.array(values, np.int64))


def serialise(inputs: Sequence[Input], result: Expression) -> bytes:
    names: dict[Expression, str] = {x: x.name for x in inputs}
    nodes, constants = [], []

    def emit(x: Expression) -> str:
        if x not in names:
            name = names[x] = f"value{len(names)}"
            if isinstance(x, Constant):
                constants.append(numpy_helper.from_array(x.array, name))
            else:
                assert isinstance(x, Node)
                operands = [emit(operand) for operand in x.inputs]
                nodes.append(
                    helper.make_node(x.op, operands, [name], domain=x.domain, **x.attributes)
                )
        return names[x]

    output = helper.make_tensor_value_info(emit(result), TensorProto.FLOAT, None)
    declared = [helper.make_tensor_value_info(x.name, TensorProto.FLOAT, x.shape) for x in inputs]
    model = helper.make_model(
        helper.make_graph(nodes, "workload", declared, [output], constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())

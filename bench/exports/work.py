"""Counts the arithmetic and the bytes of one call of an ONNX model."""

import math
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from cases import Feed

PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")


def multiplications(node: Any, shapes: dict[str, list[int]]) -> int:
    """By the textbook's method."""
    x, weight, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
    if node.op_type == "Conv":
        return math.prod(result) * math.prod(weight[1:])
    if node.op_type == "ConvTranspose":
        return math.prod(x) * math.prod(weight[1:])
    if node.op_type == "Gemm":
        return math.prod(x) * result[1]
    return math.prod(result) * x[-1]


def count_work(file: Path, feed: Feed) -> dict[str, int]:
    """Only products count as arithmetic. The model is run, since sizes may depend on the data."""
    model = onnx.load(file)
    graph = model.graph
    weights = {each.name: onnx.numpy_helper.to_array(each).nbytes for each in graph.initializer}
    # A call reads only a few rows of an embedding table.
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    products = [node for node in graph.node if node.op_type in PRODUCTS]
    measured = sorted({name for node in products for name in (*node.input[:2], node.output[0])})
    result_count = len(graph.output)
    for name in measured:
        graph.node.append(onnx.helper.make_node("Shape", [name], [f"shape of {name}"]))
        graph.output.add(name=f"shape of {name}")

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    outputs = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    results, sizes = outputs[:result_count], outputs[result_count:]
    shapes = {name: shape.tolist() for name, shape in zip(measured, sizes, strict=True)}
    return {
        "flops": 2 * sum(multiplications(node, shapes) for node in products),
        "bytes": sum(size for name, size in weights.items() if name not in tables)
        + sum(array.nbytes for array in [*feed.values(), *results]),
        "weight_bytes": sum(weights.values()),
    }

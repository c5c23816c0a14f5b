// Operators that ask for shapes, make tensors of them, or move elements by their position alone.

#include "onnx/operators/common.h"
#include "onnx/operators/quantized_tensor.h"
#include "onnx/size_arithmetic.h"

namespace lt::onnx {
namespace {

Values identity(const Call& call) { return call.value(0); }

/// `link` has made a constant of every such node that has a value.
Values constant(const Call& /*call*/) { fail(ErrorKind::format, "it has no value"); }

Value with_sizes(const Shape& sizes, const Shape& shape) {
  std::vector<Tensor> parts = {zeros({0}, i64)};
  Numbers numbers;
  for (const Dim& size : sizes) {
    numbers.push_back(Number::whole(size, /*is_size=*/true));
    parts.push_back(full({1}, size));
  }
  Value value(cat(parts).reshape(shape));
  set_numbers(value, std::move(numbers));
  return value;
}

Values shape_of(const Call& call) {
  const std::int64_t rank = call[0].rank();
  const auto place = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = place(call.integer("start", 0));
  const std::int64_t end = std::max(start, place(call.integer("end", rank)));
  return with_sizes(part_of(call[0].shape(), start, end), {end - start});
}

Values size_of_all(const Call& call) { return with_sizes({product(call[0].shape())}, {}); }

/// A symbolic size stands for itself even when it is 0, as it did in the model that was exported.
Values reshaped(const Call& call) {
  const Tensor x = call[0];
  Numbers sizes = call.numbers(1);
  const auto is_data = [](const Number& size) { return size.kind == Number::Kind::data; };
  for (std::int64_t i = 0; i < std::min(std::ssize(sizes), x.rank()) && !call.flag("allowzero");
       ++i) {
    if (is_data(sizes[i]))
      sizes[i].element = where(sizes[i].element == 0, x.dim(i), sizes[i].element);
    if (sizes[i].is_constant() && sizes[i].value() == 0) sizes[i] = Number::whole(x.dim(i));
  }
  if (std::ranges::any_of(sizes, is_data)) {
    Tensor all = ones({}, i64);
    for (const Number& size : sizes) all = all * size.tensor(i64);
    const Tensor rest = div(product(x.shape()), clamp(-all, 1), Rounding::trunc);
    for (Number& size : sizes) {
      if (is_data(size)) size.element = where(size.element == -1, rest, size.element);
      size.is_size = true;
    }
  }
  Shape shape;
  for (const Number& size : sizes) shape.push_back(to_size(size));
  return x.reshape(shape);
}

Values flattened(const Call& call) {
  const Tensor x = call[0];
  const std::int64_t given = call.integer("axis", 1);
  const std::int64_t axis = given == x.rank() ? given : axis_in(given, x.rank());
  return x.reshape({product(x.shape(), 0, axis), product(x.shape(), axis)});
}

Values squeezed(const Call& call) {
  const Tensor x = call[0];
  const Integers axes = call.integers("axes", 1);
  std::vector<bool> is_dropped(x.rank());
  for (const std::int64_t axis : axes) {
    is_dropped[axis_in(axis, x.rank())] = true;
    frontend::require_equal(x.dim(axis), 1, "a squeezed size must be 1");
  }
  Shape shape;
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    const Dim size = frontend::is_tracing() || !axes.empty() ? x.dim(i) : x.size(i);
    if (axes.empty() && !size.is_constant())
      frontend::require_equal(size, max(size, 2) * min(size, 1),
                              "without axes, a size of 1 changes the rank, so unless the model is "
                              "called lazily an open size must be at least 2");
    if (!is_dropped[i] && !(axes.empty() && surely_equal(size, 1))) shape.push_back(size);
  }
  return x.reshape(shape);
}

Values unsqueezed(const Call& call) {
  Tensor x = call[0];
  Integers axes = call.integers("axes", 1);
  for (std::int64_t& axis : axes) axis = axis_in(axis, x.rank() + std::ssize(axes));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) x = x.unsqueeze(axis);
  return x;
}

Values transposed(const Call& call) {
  const Integers order = permutation_of(call);
  Value result(call[0].permute(order));
  // A language model's last layer may read its table of embeddings this way.
  if (const auto& quantized = call.value(0).quantized)
    result.quantized = std::make_shared<const QuantizedTensor>(quantized->permuted(order));
  return result;
}

Values expanded(const Call& call) {
  // Either side may be the one that is 1, as in any broadcast. Only the shape of this is used.
  const Tensor both = zeros(call[0].shape(), boolean) | zeros(call.counts(1), boolean);
  return call[0].expand(both.shape());
}

Values tiled(const Call& call) {
  const Shape counts = call.counts(1);
  require_length(counts.size(), call[0].rank(), "the list of repeats");
  return repeat(call[0], counts);
}

Values concatenated(const Call& call) { return cat(call.tensors(), call.integer("axis", 1)); }

Values split_up(const Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  Shape sizes = call.has(1) ? call.counts(1) : Shape(call.integers("split"));
  if (sizes.empty()) {
    const std::size_t count = std::max<std::size_t>(call.output_count(), 1);
    const Dim length = call[0].dim(axis);
    sizes.assign(count, call.attribute("num_outputs") != nullptr ? (length + (count - 1)) / count
                                                                 : length / count);
    if (call.attribute("num_outputs") != nullptr) sizes.back() = length - sizes[0] * (count - 1);
  }
  require_length(sizes.size(), call.output_count(), "the list of sizes");
  return split_with_sizes(call[0], sizes, axis);
}

/// Exporters write these for "up to the end".
bool is_endless(const Dim& position) {
  return position.is_constant() && (position >= std::int64_t{1} << 62 || position == INT32_MAX);
}

Values sliced(const Call& call) {
  Tensor x = call[0];
  for (auto [axis, start, end, step] : ranges_of_slice(call)) {
    if (step < 0) {
      // In the flipped tensor, position p is at -1 - p, whether or not it counts from the end.
      x = flip(x, axis);
      start = -1 - max(min(start, INT64_MAX - 1), -x.dim(axis));
      end = -1 - (end.is_constant() ? max(end, -INT64_MAX) : end);
    }
    const bool is_whole = is_endless(end) || surely_equal(end, x.dim(axis));
    x = slice(x, axis, start, is_whole ? std::nullopt : std::optional(end), std::abs(step));
  }
  return x;
}

Tensor padded_with_entries(Tensor x, std::int64_t axis, const Dim& before, const Dim& after,
                           std::string_view mode) {
  x = x.narrow(axis, max(-before, 0), x.dim(axis) + min(before, 0) + min(after, 0));
  const Dim size = x.dim(axis);
  const Tensor position = arange(size + max(before, 0) + max(after, 0)) - max(before, 0);
  if (mode == "edge") return index_select(x, axis, clamp(position, 0, size - 1));
  if (mode == "wrap") return index_select(x, axis, position % size);
  return index_select(x, axis, (size - 1) - abs((size - 1) - position % max(size * 2 - 2, 1)));
}

Values padded_as_asked(const Call& call) {
  Tensor x = call[0];
  const Shape amounts = call.sizes("pads", 1);
  const Integers axes = call.has(3) ? call.integers(3) : axes_from(0, x.rank());
  require_length(amounts.size(), 2 * axes.size(), "the list of pads");
  Shape before = std::vector<Dim>(x.rank());
  Shape after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axis_in(axes[i], x.rank())] = amounts[i];
    after[axis_in(axes[i], x.rank())] = amounts[axes.size() + i];
  }
  const std::string mode = call.text("mode", "constant");
  if (mode == "constant") {
    if (!call.has(2)) return padded(x, before, after, call.real("value", 0));
    const std::optional<Scalar> number = call.operand(2, 0).scalar();
    if (number) return padded(x, before, after, *number);
    return where(padded(ones(x.shape(), boolean), before, after), padded(x, before, after),
                 call[2].reshape({}));
  }
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!surely_equal(before[axis], 0) || !surely_equal(after[axis], 0))
      x = padded_with_entries(x, axis, before[axis], after[axis], mode);
  }
  return x;
}

Values centred(const Call& call) {
  const Tensor x = call[0];
  const Shape sizes = call.counts(1);
  const Integers axes = call.integers("axes", axes_from(0, x.rank()));
  require_length(sizes.size(), axes.size(), "the shape");
  Shape before = std::vector<Dim>(x.rank());
  Shape after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = axis_in(axes[i], x.rank());
    const Dim growth = sizes[i] - x.dim(axis);
    before[axis] = max(growth, 0) / 2 - max(-growth, 0) / 2;
    after[axis] = growth - before[axis];
  }
  return padded(x, before, after);
}

Values depth_to_space(const Call& call) {
  require_rank(call[0], 4);
  const Dim block = call.integer("blocksize");
  if (call.text("mode") == "CRD") return pixel_shuffle(call[0], block);
  return pixel_shuffle(call[0].unflatten(1, {block * block, -1}).transpose(1, 2).flatten(1, 2),
                       block);
}

Values space_to_depth(const Call& call) {
  require_rank(call[0], 4);
  const Dim block = call.integer("blocksize");
  const Tensor deep = pixel_unshuffle(call[0], block);
  return call.text("mode") == "CRD"
             ? deep
             : deep.unflatten(1, {call[0].dim(1), block * block}).transpose(1, 2).flatten(1, 2);
}

Values filled(const Call& call) {
  const Attribute* value = call.attribute("value");
  if (value == nullptr) return zeros(call.counts(0));
  require_length(value->tensor.numel(), 1, "the value");
  const Number number = read_numbers(value->tensor)[0];
  return full(call.counts(0),
              number.kind == Number::Kind::real ? Scalar(number.real) : Scalar(number.numerator),
              value->tensor.dtype());
}

Values range(const Call& call) {
  const DType dtype = call[0].dtype();
  std::array<Number, 3> given;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Numbers numbers = call.numbers(i);
    require_length(numbers.size(), 1, "an input");
    given[i] = numbers[0];
    // Exporters cast sizes to reals for a range of reals.
    if (given[i].kind == Number::Kind::fraction && given[i].denominator == 1)
      given[i].kind = Number::Kind::whole;
    if (given[i].kind == Number::Kind::real && std::abs(given[i].real) < 0x1p24 &&
        given[i].real == std::floor(given[i].real))
      given[i] = Number::whole(to_size(given[i]));
  }
  const auto& [start, limit, step] = given;
  if (step.is_constant() && step.value() == 0) fail(ErrorKind::value, "the step must not be 0");
  if (start.kind == Number::Kind::whole && limit.kind == Number::Kind::whole &&
      step.kind == Number::Kind::whole && step.is_constant()) {
    const bool is_plain = surely_equal(start.numerator, 0) && limit.is_size && step.numerator == 1;
    const Dim count = is_plain ? limit.numerator
                               : max(-((start.numerator - limit.numerator) / step.numerator), 0);
    return (is_plain ? arange(count) : arange(count) * step.numerator + start.numerator).to(dtype);
  }
  const auto real = [&](std::size_t i) { return call[i].reshape({}).to(f64); };
  const Dim count =
      std::ranges::all_of(given, &Number::is_constant)
          ? to_size(Number::of_real(
                std::max(std::ceil((limit.value() - start.value()) / step.value()), 0.0)))
          : Dim::from(clamp(ceil((real(1) - real(0)) / real(2)), 0).to(i64), INT64_MAX);
  const DType exact = is_floating(dtype) ? f64 : i64;
  return (arange(count).to(exact) * call[2].reshape({}).to(exact) + call[0].reshape({}).to(exact))
      .to(dtype);
}

Values eye_like(const Call& call) {
  const Tensor x = call[0];
  require_rank(x, 2);
  return (arange(x.dim(1)) - arange(x.dim(0)).unsqueeze(1) == call.integer("k", 0))
      .to(call.dtype("dtype", x.dtype()));
}

Values triangle(const Call& call) {
  const Dim diagonal = call.has(1) ? call.size(1) : 0;
  return call.flag("upper", true) ? triu(call[0], diagonal) : tril(call[0], diagonal);
}

constexpr std::array kOperators = {
    Operator{"CenterCropPad", centred, "axes"},
    Operator{"Concat", concatenated, "axis"},
    Operator{"Constant", constant, "value value_float value_floats value_int value_ints"},
    Operator{"ConstantOfShape", filled, "value"},
    Operator{"DepthToSpace", depth_to_space, "blocksize mode=DCR|CRD"},
    Operator{"Expand", expanded},
    Operator{"EyeLike", eye_like, "dtype k"},
    Operator{"Flatten", flattened, "axis"},
    Operator{"Identity", identity},
    Operator{"Pad", padded_as_asked, "pads value mode=constant|reflect|edge|wrap"},
    Operator{"Range", range, "stash_type"},
    Operator{"Reshape", reshaped, "allowzero"},
    Operator{"Shape", shape_of, "start end"},
    Operator{"Size", size_of_all},
    Operator{"Slice", sliced, "starts ends axes"},
    Operator{"SpaceToDepth", space_to_depth, "blocksize mode=DCR|CRD"},
    Operator{"Split", split_up, "axis split num_outputs"},
    Operator{"Squeeze", squeezed, "axes"},
    Operator{"Tile", tiled},
    Operator{"Transpose", transposed, "perm"},
    Operator{"Trilu", triangle, "upper"},
    Operator{"Unsqueeze", unsqueezed, "axes"},
};

}  // namespace

std::vector<SliceRange> ranges_of_slice(const Call& call) {
  const Shape starts = call.sizes("starts", 1);
  const Shape ends = call.sizes("ends", 2);
  Integers axes = call.integers("axes", 3);
  if (axes.empty()) axes = axes_from(0, std::ssize(starts));
  const Integers steps = call.has(4) ? call.integers(4) : Integers(axes.size(), 1);
  for (const std::size_t length : {starts.size(), ends.size(), steps.size()})
    require_length(length, axes.size(), "each list");
  std::vector<SliceRange> ranges;
  ranges.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (std::ranges::count(ranges, axis_in(axes[i], call[0].rank()), &SliceRange::axis) != 0)
      fail(ErrorKind::shape, "an axis is named twice");
    ranges.push_back(
        {axis_in(axes[i], call[0].rank()), starts[i], ends[i], std::max(steps[i], -INT64_MAX)});
  }
  return ranges;
}

Integers permutation_of(const Call& transpose) {
  Integers reversed = axes_from(0, transpose[0].rank());
  std::ranges::reverse(reversed);
  return transpose.integers("perm", reversed);
}

std::span<const Operator> shape_operators() { return kOperators; }

}  // namespace lt::onnx

#include "ops/arguments.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

#include "ir/size/sharing.h"
#include "record/measure.h"

namespace lt::ops {
namespace {

/// Flags, then integers, then reals.
int kind_rank(DType type) { return static_cast<int>(traits_of(type).kind); }

const Shape& shape_of(const Operand& operand) {
  static const Shape& none = *new Shape();
  return operand.is_tensor() ? View::of(operand.tensor()).layout.sizes : none;
}

}  // namespace

std::int64_t axis_of(Axis axis, std::int64_t rank) {
  const std::int64_t count = std::max<std::int64_t>(rank, 1);
  if (axis.index() < -count || axis.index() >= count) {
    fail(ErrorKind::shape, "the dimension must be from " + std::to_string(-count) + " to " +
                               std::to_string(count - 1) + ", but got " +
                               std::to_string(axis.index()));
  }
  return axis.index() < 0 ? axis.index() + count : axis.index();
}

std::int64_t existing_axis(Axis axis, const Tensor& tensor) {
  const auto rank = std::ssize(View::of(tensor).layout.sizes);
  if (rank == 0)
    fail(ErrorKind::shape, "the tensor must have a dimension, but got " + describe(tensor));
  return axis_of(axis, rank);
}

std::vector<bool> axes_of(const Dims& dims, std::int64_t rank) {
  std::vector<bool> named(std::max<std::int64_t>(rank, 1));
  for (const Axis dim : dims) {
    const std::int64_t axis = axis_of(dim, rank);
    if (named[axis])
      fail(ErrorKind::shape, "dimension " + std::to_string(axis) + " is named twice");
    named[axis] = true;
  }
  named.resize(rank);
  return named;
}

std::vector<Dim> reduced_axes(const Dims& dims, std::int64_t rank) {
  const std::vector<bool> named = axes_of(dims, rank);
  std::vector<Dim> axes;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (named[axis] || dims.empty()) axes.emplace_back(axis);
  }
  return axes;
}

DType promote(DType a, DType b) {
  if (kind_rank(a) != kind_rank(b)) return kind_rank(a) > kind_rank(b) ? a : b;
  if (holds_all(a, b)) return a;
  if (holds_all(b, a)) return b;
  // Those are the two types of one byte, or the two half types.
  return is_floating(a) ? f32 : i16;
}

DType result_type(std::initializer_list<const Operand*> operands) {
  std::array<std::optional<DType>, 3> by_priority;
  for (const Operand* operand : operands) {
    const std::optional<Scalar>& number = operand->scalar();
    DType type = number ? number->dtype() : View::of(operand->tensor()).dtype;
    if (number && type == f64) type = f32;
    std::optional<DType>& so_far =
        by_priority[number ? 2 : static_cast<int>(shape_of(*operand).empty())];
    so_far = promote(so_far.value_or(type), type);
  }
  std::optional<DType> result;
  for (const std::optional<DType>& type : by_priority) {
    if (type && (!result || kind_rank(*type) > kind_rank(*result))) result = type;
  }
  return result.value_or(f32);
}

void require_real(const Tensor& tensor) {
  if (!is_floating(View::of(tensor).dtype))
    fail(ErrorKind::type, "the type must be floating-point, but got " + describe(tensor));
}

void require_same_type(const Tensor& a, const Tensor& b) {
  if (View::of(a).dtype != View::of(b).dtype) {
    fail(ErrorKind::type, "the types must match, but got " + describe(a) + " and " + describe(b));
  }
}

void reject_boolean(DType type) {
  if (type == boolean) fail(ErrorKind::type, "the type must be a number, but got bool");
}

void require_fit(const Scalar& value, DType type) {
  if (type == boolean || type == f64) return;
  if (value.dtype() != f64 && largest(type) >= 0x1p62) return;
  // As in PyTorch, a negative integer may wrap into u8.
  const double lowest_u8 = value.dtype() == f64 ? 0 : -255;
  const double lowest = type == u8 ? lowest_u8 : traits_of(type).lowest;
  if (const Dim& size = value.integer(); !size.is_constant()) {
    constexpr std::string_view kFit = "the value must fit the type";
    require({Relation::at_most, static_cast<std::int64_t>(lowest), size, kFit, ErrorKind::value});
    require({Relation::at_most, size, static_cast<std::int64_t>(largest(type)), kFit,
             ErrorKind::value});
    return;
  }
  const double number = value.real();
  const bool fits = is_floating(type) ? !std::isfinite(number) || std::abs(number) <= largest(type)
                                      : number >= lowest && number < largest(type) + 1;
  if (fits) return;
  std::ostringstream text;
  text << "the value must fit " << type << ", but got " << number;
  fail(ErrorKind::value, text.str());
}

void require_single(const Operand& value, DType type) {
  if (const std::optional<Scalar>& number = value.scalar()) require_fit(*number, type);
  if (!shape_of(value).empty()) {
    fail(ErrorKind::shape,
         "the value must be a number or a 0-d tensor, but got " + describe(value.tensor()));
  }
}

Tensor to_tensor(const Expr& x) {
  if (std::ranges::none_of(x.shape(), ir::is_involved)) return View::fresh(value_of(x));
  Shape shape = x.shape();
  for (Dim& size : shape) size = kept_simple(size);
  return View::fresh(value_of(x.reshaped(shape)));
}

Dim kept_simple(const Dim& size) {
  if (!ir::is_involved(size)) return size;
  record::Trace* trace = record::context().trace;
  return trace != nullptr && ir::is_open(size) ? record::abbreviate(*trace, size)
                                               : ir::settled(size);
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    if (ir::same(size, shorter[i])) continue;
    const Dim both = ir::broadcast_size(size, shorter[i]);
    for (const Dim& side : {size, shorter[i]}) {
      require({Relation::one_or_equal, side, both, "the sizes must match or be 1"},
              [&] { return to_string(a) + " and " + to_string(b); });
    }
    size = kept_simple(both);
  }
  return result;
}

Shape broadcast_shape(std::initializer_list<const Operand*> operands) {
  Shape result;
  for (const Operand* operand : operands) result = broadcast_shape(result, shape_of(*operand));
  return result;
}

void require_broadcasts(const Shape& from, const Shape& to) {
  constexpr std::string_view kExpectation = "the first shape must broadcast to the second";
  const auto got = [&] { return to_string(from) + " and " + to_string(to); };
  require({Relation::at_most, from.size(), to.size(), kExpectation}, got);
  for (std::size_t i = 0; i < from.size(); ++i) {
    require({Relation::one_or_equal, from[i], to[to.size() - from.size() + i], kExpectation}, got);
  }
}

Expr operand_as(const Operand& operand, DType type, DType held_as, const Shape& shape) {
  if (const std::optional<Scalar>& number = operand.scalar())
    return Expr::argument(*number, type, shape).to(held_as);
  return expr_of(operand.tensor()).to(type).to(held_as).broadcast(shape);
}

}  // namespace lt::ops

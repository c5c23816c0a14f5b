#pragma once

// What operators do to their arguments before any primitive sees them: checks, type promotion and
// broadcasting, all as PyTorch has them.

#include <lt/tensor.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "ir/graph/expr.h"
#include "record/recorder.h"
#include "record/view.h"

namespace lt::ops {

using ir::Constant;
using ir::Expr;
using ir::Op;
using record::describe;
using record::fail;
using record::require;
using record::value_of;
using record::View;
using Relation = ir::SizeCheck::Relation;

/// The first line of every operator: names the call, and its line, in errors and in the graph.
class OpScope : record::SiteScope {
 public:
  OpScope(std::string_view name, Location where) : SiteScope(name, where) {}
  OpScope(std::string_view name, const Input& x) : SiteScope(name, x.where(), home_of(x)) {}
  OpScope(std::string_view name, const Operand& x)
      : SiteScope(name, x.where(), home_of(x.tensor())) {}
  OpScope(std::string_view name, const std::vector<Tensor>& tensors, Location where)
      : SiteScope(name, where, tensors.empty() ? ir::kCpu : home_of(tensors.front())) {}

 private:
  static ir::DeviceId home_of(const Tensor& x) {
    return x.defined() ? View::of(x).cell->device : ir::kCpu;
  }
};

/// The tensor's elements as they are now.
inline Expr expr_of(const Tensor& tensor) { return record::expr_of(View::of(tensor).read()); }
/// Those, converted to the type that arithmetic on them is done in.
inline Expr widened(const Tensor& tensor) {
  const Expr elements = expr_of(tensor);
  return elements.to(arithmetic_type(elements.dtype()));
}
/// A new tensor with these elements.
Tensor to_tensor(const Expr& x);
inline Tensor to_tensor(const Expr& x, DType type) { return to_tensor(x.to(type)); }

/// A real-valued option of the caller's, for an attribute of an operation on `x`.
inline Constant attribute_for(const Expr& x, Real option) {
  return Constant::argument(option.value(), x.dtype());
}

/// From 0. A tensor of rank 0 counts as having one dimension.
std::int64_t axis_of(Axis axis, std::int64_t rank);
/// As `axis_of`, where rank 0 is an error.
std::int64_t existing_axis(Axis axis, const Tensor& tensor);
/// For each dimension, whether `dims` names it. Naming one twice is an error.
std::vector<bool> axes_of(const Dims& dims, std::int64_t rank);

/// Those that it names, in rising order, or all if it is empty.
std::vector<Dim> reduced_axes(const Dims& dims, std::int64_t rank);

DType promote(DType a, DType b);
/// Tensors with dimensions decide; those without, and then numbers, only raise the kind of type.
DType result_type(std::initializer_list<const Operand*> operands);
/// `f32` for a type that is not real.
constexpr DType as_real(DType type) { return is_floating(type) ? type : f32; }

void require_real(const Tensor& tensor);
void require_same_type(const Tensor& a, const Tensor& b);
void reject_boolean(DType type);
/// Throws if `type` cannot hold the number.
void require_fit(const Scalar& value, DType type);
/// Requires a number that fits `type`, or a 0-d tensor.
void require_single(const Operand& value, DType type);

/// For a size that a loop could make ever more involved: past some point, lazy code
/// evaluates it, and a trace gives it a symbol of its own. It must not be negative.
Dim kept_simple(const Dim& size);

Shape broadcast_shape(const Shape& a, const Shape& b);
Shape broadcast_shape(std::initializer_list<const Operand*> operands);
/// Requires that `from` broadcasts to `to` without changing it.
void require_broadcasts(const Shape& from, const Shape& to);

/// Applies `formula` to the real tensor `x` with `dim` as its last dimension.
template <class Formula>
Tensor along(const Tensor& x, Axis dim, const Formula& formula) {
  require_real(x);
  const std::int64_t axis = axis_of(dim, x.rank());
  const Expr elements = x.rank() == 0 ? widened(x).reshaped({1}) : widened(x);
  const std::int64_t last = elements.rank() - 1;
  return to_tensor(
      formula(elements.transposed(axis, last)).transposed(axis, last).reshaped(x.shape()),
      x.dtype());
}

/// The operand rounded to `type`, held in `held_as`, at the shape that it broadcasts to.
Expr operand_as(const Operand& operand, DType type, DType held_as, const Shape& shape);

}  // namespace lt::ops

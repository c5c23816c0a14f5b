#pragma once

// What operators do to their arguments before any primitive sees them: checks, type promotion and
// broadcasting, all as PyTorch has them.

#include <lt/tensor.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "ops/expr.h"
#include "runtime/view.h"

namespace lt::ops {

using runtime::describe;
using runtime::fail;
using runtime::require;
using runtime::View;
using Relation = ir::SizeCheck::Relation;

/// The first line of every operator: names the call, and its line, in errors and in the graph.
class Call : runtime::SiteScope {
 public:
  Call(std::string_view name, Location where) : SiteScope(name, where) {}
  Call(std::string_view name, const Input& x) : SiteScope(name, x.where(), home_of(x)) {}
  Call(std::string_view name, const Operand& x) : SiteScope(name, x.where(), home_of(x.tensor())) {}
  Call(std::string_view name, const std::vector<Tensor>& tensors, Location where)
      : SiteScope(name, where, tensors.empty() ? ir::kCpu : home_of(tensors.front())) {}

 private:
  static ir::DeviceId home_of(const Tensor& x) {
    return x.defined() ? View::of(x).cell->device : ir::kCpu;
  }
};

/// From 0. A tensor of rank 0 counts as having one dimension.
std::int64_t axis_of(Axis axis, std::int64_t rank);
/// As `axis_of`, where rank 0 is an error.
std::int64_t existing_axis(Axis axis, const Tensor& tensor);
/// For each dimension, whether `dims` names it. Naming one twice is an error.
std::vector<bool> axes_of(const Dims& dims, std::int64_t rank);

DType promote(DType a, DType b);
/// Tensors with dimensions decide; those without, and then numbers, only raise the kind of type.
DType result_type(std::initializer_list<const Operand*> operands);
/// `f32` for a type that is not real.
constexpr DType as_real(DType type) { return is_floating(type) ? type : f32; }

/// The largest finite number of a type other than `boolean`.
double largest(DType type);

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
  const Expr elements = x.rank() == 0 ? Expr::widened(x).reshaped({1}) : Expr::widened(x);
  const std::int64_t last = elements.rank() - 1;
  return formula(elements.transposed(axis, last))
      .transposed(axis, last)
      .reshaped(x.shape())
      .tensor(x.dtype());
}

/// The operand rounded to `type`, held in `held_as`, at the shape that it broadcasts to.
Expr operand_as(const Operand& operand, DType type, DType held_as, const Shape& shape);

}  // namespace lt::ops

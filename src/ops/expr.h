#pragma once

// The language that operators are defined in: immutable values and primitives, with no promotion,
// no aliasing and no checks for the user's sake.

#include <lt/tensor.h>

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "runtime/value.h"

namespace lt::ops {

using ir::Op;

class Expr {
 public:
  explicit Expr(runtime::ValueRef value) : value_(std::move(value)) {}
  Expr(ir::Operation operation, std::initializer_list<Expr> operands,
       runtime::Provenance provenance = {});

  /// The tensor's elements as they are now.
  static Expr of(const Tensor& tensor);
  /// As `of`, converted to the type that arithmetic on them is done in.
  static Expr widened(const Tensor& tensor);
  /// A constant of an operator's definition, or a size.
  static Expr literal(const Scalar& value, DType dtype, const Shape& shape);
  /// A number of the caller's: another value of it needs no other plan.
  static Expr argument(const Scalar& value, DType dtype, const Shape& shape);

  const runtime::ValueRef& value() const { return value_; }
  DType dtype() const { return value_->type().dtype; }
  const Shape& shape() const { return value_->type().shape; }
  std::int64_t rank() const { return std::ssize(shape()); }

  /// A literal of this type and shape.
  Expr like(const Scalar& value) const { return literal(value, dtype(), shape()); }
  Expr to(DType type) const;
  Expr viewed(ir::Layout layout) const;
  Expr reshaped(const Shape& sizes) const;
  Expr transposed(std::int64_t a, std::int64_t b) const;
  /// With the last two dimensions swapped.
  Expr turned() const { return transposed(rank() - 2, rank() - 1); }
  /// Each size must be 1 or the one that it becomes; `broadcast_shape` has required that.
  Expr broadcast(const Shape& sizes) const;
  /// Along the last dimension, which keeps a size of 1.
  Expr reduced(Op reduction) const { return {{reduction}, {*this}}; }

  /// A new tensor with these elements.
  Tensor tensor() const;
  Tensor tensor(DType type) const { return to(type).tensor(); }

 private:
  runtime::ValueRef value_;
};

template <std::same_as<Expr>... Operands>
Expr apply(Op op, const Operands&... operands) {
  return {{op}, {operands...}};
}

inline Expr operator-(const Expr& x) { return apply(Op::neg, x); }
inline Expr operator+(const Expr& x, const Expr& y) { return apply(Op::add, x, y); }
inline Expr operator-(const Expr& x, const Expr& y) { return apply(Op::sub, x, y); }
inline Expr operator*(const Expr& x, const Expr& y) { return apply(Op::mul, x, y); }
inline Expr operator/(const Expr& x, const Expr& y) { return apply(Op::div, x, y); }
inline Expr operator==(const Expr& x, const Expr& y) { return apply(Op::eq, x, y); }
inline Expr operator!=(const Expr& x, const Expr& y) { return apply(Op::ne, x, y); }
inline Expr operator<(const Expr& x, const Expr& y) { return apply(Op::lt, x, y); }
inline Expr operator<=(const Expr& x, const Expr& y) { return apply(Op::le, x, y); }
inline Expr operator&(const Expr& x, const Expr& y) { return apply(Op::bit_and, x, y); }
inline Expr operator|(const Expr& x, const Expr& y) { return apply(Op::bit_or, x, y); }
inline Expr operator^(const Expr& x, const Expr& y) { return apply(Op::bit_xor, x, y); }
inline Expr select(const Expr& condition, const Expr& x, const Expr& y) {
  return apply(Op::select, condition, x, y);
}

/// One of the results of a primitive that has several. Those that cost no more come with it.
template <class Which>
Expr result_of(const Expr& primitive, Which which, ir::TensorType type, int cost) {
  const Expr result({Op::result, std::move(type), {}, cost, static_cast<std::int64_t>(which)},
                    {primitive});
  primitive.value()->note_derived(result.value());
  return result;
}

/// All elements in one dimension.
inline Expr flat(const Expr& x) { return x.reshaped({ir::product(x.shape())}); }

/// `Op::min` or `Op::max`, and NaN if either side is.
Expr extreme(Op op, const Expr& x, const Expr& y);

/// The layout that shows `layout` at the shape it broadcasts to.
ir::Layout broadcast_layout(const ir::Layout& layout, const Shape& sizes);

}  // namespace lt::ops

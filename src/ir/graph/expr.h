#pragma once

// The one language in which operators, definitions and rewrites are written: immutable values and
// primitives, with no promotion, no aliasing and no checks for the user's sake. Where the nodes go
// is up to the thread's `Builder`: into the recording during an operator, and into a graph during a
// pass.

#include <lt/scalar.h>

#include <initializer_list>
#include <memory>
#include <utility>

#include "ir/graph/operation.h"
#include "ir/primitives/elementwise.h"
#include "ir/primitives/structural.h"
#include "ir/size/layout.h"

namespace lt::ir {

class Expr {
 public:
  /// What the builder knows a value by.
  struct Handle {
    std::shared_ptr<void> owner;
    std::int32_t id = 0;
  };

  /// For builders. The type must last as long as the expression.
  Expr(Handle handle, const TensorType& type) : handle_(std::move(handle)), type_(&type) {}
  /// Adds a node.
  Expr(Operation operation, Operands operands);
  Expr(Operation operation, std::initializer_list<Expr> operands)
      : Expr(std::move(operation), Operands(operands)) {}

  /// Each element is the constant, which is of the same type or else a size.
  static Expr filled(Constant value, DType dtype, const Shape& shape);
  /// As `Constant::literal` and `Constant::argument`.
  static Expr literal(const Scalar& value, DType dtype, const Shape& shape) {
    return filled(Constant::literal(value, dtype), dtype, shape);
  }
  static Expr argument(const Scalar& value, DType dtype, const Shape& shape) {
    return filled(Constant::argument(value, dtype), dtype, shape);
  }

  const Handle& handle() const { return handle_; }
  const TensorType& type() const { return *type_; }
  DType dtype() const { return type_->dtype; }
  const Shape& shape() const { return type_->shape; }
  std::int64_t rank() const { return std::ssize(shape()); }

  /// A number at this type and shape.
  Expr like(const Scalar& value) const { return literal(value, dtype(), shape()); }
  Expr like(const Constant& value) const { return filled(value, dtype(), shape()); }

  Expr to(DType type) const;
  Expr viewed(Layout layout) const;
  Expr reshaped(const Shape& sizes) const;
  Expr transposed(std::int64_t a, std::int64_t b) const;
  /// With the last two dimensions swapped.
  Expr matrix_transposed() const { return transposed(rank() - 2, rank() - 1); }
  /// Each size must be 1 or the one that it becomes.
  Expr broadcast(const Shape& sizes) const;
  /// Along the last dimension, which keeps a size of 1.
  Expr reduced(Op reduction) const { return {reduction, {*this}}; }

 private:
  Handle handle_;
  const TensorType* type_;
};

/// Turns expressions into nodes.
class Builder {
 public:
  /// While one lives, this thread's expressions go to its builder.
  class Scope {
   public:
    explicit Scope(Builder& builder) : enclosing_(std::exchange(current, &builder)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current = enclosing_; }

   private:
    Builder* enclosing_;
  };

  /// A node whose type comes from its shape rule.
  virtual Expr add(Operation operation, Operands operands) = 0;

 protected:
  ~Builder() = default;

 private:
  friend class Expr;
  static inline constinit thread_local Builder* current = nullptr;
};

template <std::same_as<Expr>... Others>
Expr apply(Op primitive, const Expr& first, const Others&... others) {
  return {primitive, {first, others...}};
}

inline Expr operator-(const Expr& x) { return apply(prim::neg, x); }
inline Expr operator+(const Expr& x, const Expr& y) { return apply(prim::add, x, y); }
inline Expr operator-(const Expr& x, const Expr& y) { return apply(prim::sub, x, y); }
inline Expr operator*(const Expr& x, const Expr& y) { return apply(prim::mul, x, y); }
inline Expr operator/(const Expr& x, const Expr& y) { return apply(prim::div, x, y); }
inline Expr operator==(const Expr& x, const Expr& y) { return apply(prim::eq, x, y); }
inline Expr operator!=(const Expr& x, const Expr& y) { return apply(prim::ne, x, y); }
inline Expr operator<(const Expr& x, const Expr& y) { return apply(prim::less, x, y); }
inline Expr operator<=(const Expr& x, const Expr& y) { return apply(prim::less_equal, x, y); }
inline Expr operator&(const Expr& x, const Expr& y) { return apply(prim::bit_and, x, y); }
inline Expr operator|(const Expr& x, const Expr& y) { return apply(prim::bit_or, x, y); }
inline Expr operator^(const Expr& x, const Expr& y) { return apply(prim::bit_xor, x, y); }

inline Expr select(const Expr& condition, const Expr& x, const Expr& y) {
  return apply(prim::select, condition, x, y);
}

/// `x` itself. Computing it fails where the condition is false.
inline Expr expect(const Expr& x, const Expr& condition, DataCheck::Kind failure) {
  return {{prim::expect, Expectation{failure}}, {x, condition}};
}

inline Expr infinity_like(const Expr& x) { return x.like(std::numeric_limits<double>::infinity()); }

/// All elements in one dimension.
inline Expr flat(const Expr& x) { return x.reshaped({product(x.shape())}); }

/// Each result of a primitive that has several. `costs` is empty, or as for `Result::cost`.
std::vector<Expr> results_of(const Operation& operation, std::initializer_list<Expr> operands,
                             std::initializer_list<std::int64_t> costs = {});

}  // namespace lt::ir

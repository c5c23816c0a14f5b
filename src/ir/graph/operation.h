#pragma once

// What a primitive is made of. The primitives themselves are in ir/primitives, a file per family.

#include <lt/driver.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/graph/attributes.h"
#include "ir/graph/data_check.h"
#include "ir/graph/tensor_type.h"

namespace lt::ir {

class Expr;
struct Operation;

using OperandTypes = std::span<const TensorType* const>;
using Operands = std::span<const Expr>;
/// The sizes of each operand in one launch.
using OperandSizes = std::span<const std::vector<double>>;

/// How the passes treat a primitive.
enum class OpKind : std::uint8_t {
  parameter,
  generator,  ///< Its elements follow from their index.
  view,
  update,
  gather,
  elementwise,
  reduction,
  large,      ///< A step of its own: a kernel, or something that the executor does.
  composite,  ///< An operator kept whole. It becomes its definition, unless a device takes it.
};

/// Who carries out a step of a plan.
enum class Action : std::uint8_t {
  launch,  ///< A kernel. The others are the executor's own work.
  measure,
  reserve,
  define,
  transfer,
  collective,
  cond,
  while_loop,
  scan,
};

/// How a large primitive wants its operands.
enum class OperandLayout : std::uint8_t {
  strided,  ///< Through any strides.
  dense,    ///< Row-major without gaps, from any offset.
  whole,    ///< Each as a buffer of its own.
};

/// All that the compiler knows about a primitive. Passes read these traits, and name a primitive
/// only to rewrite that one.
struct Primitive {
  std::string_view name;
  OpKind kind;

  /// Checks the operands and gives the result's type. The operators have checked what users can
  /// get wrong, so a failure here is an internal error. With several results, the node is no
  /// tensor, and its type only says what it computes in.
  TensorType (*shape_rule)(const Operation&, OperandTypes);
  /// Set if it has several results, which are read through `prim::result` nodes. It gives their
  /// types, or nothing if some sizes are known only once the node has run.
  std::vector<TensorType> (*result_types)(const Operation&, OperandTypes) = nullptr;
  /// The same result from smaller primitives. For a large one, it may be null or give nothing.
  std::optional<Expr> (*definition)(const Operation&, Operands) = nullptr;

  /// Of an element-wise primitive or a reduction.
  lt_opcode opcode = LT_OP_CONSTANT;

  // Of a large primitive.
  Action action = Action::launch;
  OperandLayout operand_layout = OperandLayout::strided;
  /// Floating-point operations in one launch, for profiles.
  double (*flops)(OperandSizes, double result_elements) = nullptr;
  /// What it means if the kernel reports a failure.
  std::optional<DataCheck::Kind> failure{};

  /// Whether the result is the first operand with some elements changed, and may take its memory.
  bool edits_operand = false;
  /// Whether some values of the operands make it fail.
  bool (*may_fail)(const Operation&) = nullptr;
  /// Whether it changes something outside the graph. Such nodes run in the order of recording, and
  /// are never merged or dropped.
  bool (*has_effect)(const Operation&) = nullptr;
  /// Set if running it gives a symbol its value. Passes keep such a node as if it had an effect,
  /// since no edge leads to it from the nodes that mention the symbol.
  const Dim& (*defined_symbol)(const Operation&) = nullptr;
};

/// For a trait that holds whatever the attributes are.
inline bool always(const Operation& /*operation*/) { return true; }

/// Refers to one of the primitives in `lt::prim`, or to none.
class Op {
 public:
  Op() = default;
  Op(const Primitive& primitive) : primitive_(&primitive) {}

  const Primitive* operator->() const { return primitive_; }
  explicit operator bool() const { return primitive_ != nullptr; }
  bool operator==(const Op&) const = default;

 private:
  const Primitive* primitive_ = nullptr;
};

/// A primitive with its attributes, but without its operands.
struct Operation {
  Operation() = default;
  Operation(Op op, Attributes attributes = {}, TensorType type = {})
      : op(op), attributes(std::move(attributes)), type(std::move(type)) {}
  Operation(const Primitive& primitive) : op(primitive) {}

  template <class Struct>
  const Struct& as() const {
    return attributes.as<Struct>();
  }

  OpKind kind() const { return op->kind; }
  /// Whether it becomes a step of its own if it is still there when kernels are formed.
  bool is_large() const { return kind() == OpKind::large || kind() == OpKind::composite; }
  bool has_results() const { return op->result_types != nullptr; }
  bool may_fail() const { return op->may_fail != nullptr && op->may_fail(*this); }
  bool has_effect() const { return op->has_effect != nullptr && op->has_effect(*this); }
  bool defines_symbol() const { return op->defined_symbol != nullptr; }
  const Dim& defined_symbol() const { return op->defined_symbol(*this); }
  /// Whether it must run, and in its place, even if nothing reads it.
  bool must_run() const { return defines_symbol() || has_effect(); }

  Op op;
  Attributes attributes;
  /// The result, as the shape rule gives it. A leaf, a view and a cast declare here what their
  /// operands do not decide.
  TensorType type;
};

inline TensorType infer_type(const Operation& operation, OperandTypes operands) {
  return operation.op->shape_rule(operation, operands);
}

bool same(const Operation& a, const Operation& b);
std::uint64_t hash(const Operation& operation);

/// Calls `visit` with each size of the type and the attributes that mentions a symbol.
template <class Visit>
void for_each_symbolic(const Operation& operation, const Visit& visit) {
  for (const Dim& size : operation.type.shape) {
    if (!size.is_constant()) visit(size);
  }
  if (operation.attributes.is_symbolic()) operation.attributes.for_each_symbolic(visit);
}

/// Applies `replace` to each of those.
template <class Replace>
void replace_symbolic(Operation& operation, const Replace& replace) {
  for (Dim& size : operation.type.shape) {
    if (!size.is_constant()) size = replace(size);
  }
  if (operation.attributes.is_symbolic())
    operation.attributes = operation.attributes.with_symbolic(replace);
}

}  // namespace lt::ir

#pragma once

// The backward pass. It goes through a tape from its end, and has each primitive's rule record the
// cotangents of its operands. Those are ordinary nodes, so they fuse, and can be on a tape in turn.

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "record/recorder.h"
#include "record/tape.h"

namespace lt::autodiff {

using ir::Expr;
using record::Cotangents;
using record::Tape;
using record::ValueRef;

/// The cotangents of `inputs`, given those of `outputs`, which have their shapes.
Cotangents backpropagate(const Tape& tape, std::span<const record::Value* const> outputs,
                         const Cotangents& seeds, std::span<const ValueRef> inputs);

/// Records `function(inputs)` for the sake of its gradient, and gives the cotangents of the wanted
/// inputs.
Cotangents pull_back(FunctionRef<std::vector<Expr>(ir::Operands)> function, ir::Operands inputs,
                     const std::vector<bool>& wanted, const Cotangents& seeds);

/// A value of its own with the elements of `x`, for a tape to watch. It costs nothing.
Expr twin_of(const Expr& x);

/// For any real type.
Expr sum_of(const Expr& a, const Expr& b);

/// A node as its rule sees it.
class Node {
 public:
  /// `totals` has each operand's cotangent so far, or null if none is wanted.
  Node(const Tape::Entry& entry, const Cotangents& cotangents,
       std::vector<std::optional<Expr>*> totals);

  const record::Value& value() const { return *node_; }
  const ir::Operation& operation() const { return node_->operation(); }
  template <class Struct>
  const Struct& as() const {
    return operation().as<Struct>();
  }
  ir::Operands operands() const { return operands_; }
  const Expr& operator[](std::size_t i) const { return operands_[i]; }

  Expr result() const { return record::expr_of(node_); }
  /// That of the result.
  const Expr& cotangent() const;
  // The same for a primitive with several results.
  Expr result(std::int64_t index) const;
  std::optional<Expr> cotangent(std::size_t index) const;

  bool wants(std::size_t i) const { return i < totals_.size() && totals_[i] != nullptr; }
  std::vector<bool> wanted() const;
  /// Adds to the cotangent of an operand, if that is wanted.
  void add(std::size_t i, const Expr& term) const;
  /// For a rule that changes a small part of a wanted cotangent, which then costs only that part.
  std::optional<Expr>& total(std::size_t i) const { return *totals_[i]; }

  /// Differentiates a formula that gives the node's result from its operands.
  void add_through(FunctionRef<Expr(ir::Operands)> formula) const;

 private:
  ValueRef node_;
  std::vector<Expr> operands_;
  const Cotangents* cotangents_;
  std::vector<std::optional<Expr>*> totals_;
};

}  // namespace lt::autodiff

#pragma once

// The inside of a `Tensor`: a storage cell, and a layout over it.

#include <lt/tensor.h>

#include <cstdint>
#include <memory>
#include <string>

#include "device/driver.h"
#include "ir/primitives/combine.h"
#include "ir/size/layout.h"
#include "record/cell.h"
#include "record/trace.h"
#include "record/value.h"

namespace lt::record {

struct View {
  /// Throws for an undefined tensor.
  static const View& of(const Tensor& tensor);
  /// A tensor with a cell of its own.
  static Tensor fresh(ValueRef value);

  /// Another tensor over the same cell.
  /// Only strides that were not derived from others can be `irregular`.
  Tensor with(ir::Layout other, bool irregular = false) const;
  ir::TensorType type() const { return {dtype, layout.sizes}; }
  bool is_symbolic() const;
  /// Whether this is the cell's whole value, in its order.
  bool is_whole() const { return is_identity(layout, ir::product(cell->value->type().shape)); }

  /// The elements as they are now.
  ValueRef read() const;
  /// Replaces them by `source`, which has this view's type and shape.
  void write(ValueRef source) const;
  /// As i64, where each element lies in the cell's value.
  ValueRef positions() const;
  /// Combines `source` into the elements at some of `positions()`.
  void scatter(ValueRef where, ValueRef source, ir::Combine combine) const;
  void check_writable() const;
  /// The cell's value, for evaluating it. Throws while tracing.
  const ValueRef& outside_trace() const;
  /// Evaluates the cell.
  device::BufferRef storage() const;
  /// The elements' place in `storage()`.
  device::Region region() const;

  std::shared_ptr<Cell> cell;
  ir::Layout layout;
  DType dtype = f32;
  std::uint64_t id = 0;      ///< Tells apart the views that one thread has made.
  bool may_overlap = false;  ///< Elements may coincide even where no stride is 0.

 private:
  static Tensor make(std::shared_ptr<Cell> cell, ir::Layout layout, DType dtype,
                     bool may_overlap = false);
  const ValueRef& current() const;
  void change(ir::Operation write, std::vector<ValueRef> operands, Provenance provenance,
              bool replaces_all) const;
};

/// The cells and the sizes of these tensors that are pending. Throws while tracing.
std::vector<ValueRef> pending_values(const std::vector<Tensor>& tensors);
/// Evaluates those, in one plan.
void evaluate_views(const std::vector<Tensor>& tensors);

/// Whether both are external, and the ranges of memory from their first to their last elements
/// meet.
bool overlap_in_host(const View& a, const View& b);

/// Throws unless a tensor may have this type and shape.
void check_limits(DType dtype, const Shape& shape);

/// "f32[3, 4]".
std::string describe(const Tensor& tensor);

}  // namespace lt::record

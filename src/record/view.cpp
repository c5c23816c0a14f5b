#include "record/view.h"

#include <algorithm>
#include <utility>

#include "base/integer.h"
#include "base/types.h"
#include "ir/primitives/indexing.h"
#include "record/devices.h"
#include "record/evaluate.h"
#include "record/external.h"
#include "record/measure.h"
#include "record/recorder.h"

namespace lt::record {
namespace {

void check_owner(const Cell& cell) {
  if (cell.trace != kLazy && !is_visible(cell.trace)) {
    fail(ErrorKind::trace,
         "the tensor was made inside lt::compile or a body, and cannot leave that trace");
  }
}

}  // namespace

const View& View::of(const Tensor& tensor) {
  if (!tensor.defined()) fail(ErrorKind::argument, "the tensor is undefined");
  return *tensor.view_;
}

Tensor View::make(std::shared_ptr<Cell> cell, ir::Layout layout, DType dtype, bool may_overlap) {
  Tensor tensor;
  tensor.view_ = std::make_shared<const View>(
      View{std::move(cell), std::move(layout), dtype, ++context().views, may_overlap});
  return tensor;
}

Tensor View::fresh(ValueRef value) {
  const ir::TensorType& type = value->type();
  check_limits(type.dtype, type.shape);
  const Trace* trace = context().trace;
  if (trace == nullptr) value->pin(SiteScope::current_device());
  finish_external_reads(value);
  const ir::DeviceId device = trace != nullptr ? trace->device() : value->device();
  return make(std::make_shared<Cell>(
                  Cell{std::move(value), current_trace(), device, current_site().serial}),
              ir::row_major(type.shape), type.dtype);
}

Tensor View::with(ir::Layout other, bool irregular) const {
  check_limits(dtype, other.sizes);
  return make(cell, std::move(other), dtype, may_overlap || irregular);
}

bool View::is_symbolic() const {
  bool symbolic = false;
  for_each_size(layout, [&](const Dim& size) { symbolic = symbolic || !size.is_constant(); });
  return symbolic;
}

const ValueRef& View::current() const {
  check_owner(*cell);
  if (cell->lost) fail_lost();
  if (context().is_tracing()) return cell->value;
  release_pinned_buffers();
  if (cell->value->over_budget()) evaluate({cell->value});
  return cell->value;
}

ValueRef View::read() const {
  const ValueRef& value = current();
  if (cell->is_external() && !context().is_tracing()) return read_external(*cell, layout, id);
  if (ir::same(layout.sizes, value->type().shape) && is_whole()) return value;
  return record_node(view_operation(layout), {value}, {.tensor = id});
}

void View::check_writable() const {
  check_owner(*cell);
  if (cell->trace != current_trace()) {
    fail(ErrorKind::trace,
         context().trace->kind() == Trace::Kind::body
             ? "a body cannot write to a tensor from outside: pass it as an operand or as state, "
               "and return it"
             : "a compiled function cannot write to a tensor that it captures: pass the tensor as "
               "an argument");
  }
  if (cell->read_only)
    fail(ErrorKind::argument, "the tensor is over read-only memory: write to a clone of it");
  if (is_contiguous(layout)) return;
  bool in_doubt = may_overlap;
  // A stride that is symbolic may be 0 too, after a broadcast that is decided at run time.
  for (std::size_t i = 0; i < layout.sizes.size(); ++i)
    in_doubt = in_doubt || (layout.strides[i].min() <= 0 && layout.sizes[i].max() > 1);
  if (!in_doubt) return;
  require({ir::SizeCheck::Relation::distinct,
           0,
           0,
           "the tensor written to must not show one element in several places",
           ErrorKind::shape,
           {},
           {layout.sizes, layout.strides, 0}},
          [&] { return to_string(type()) + " with strides " + to_string(Shape(layout.strides)); });
}

ValueRef View::positions() const {
  const ValueRef all = value_of(ir::iota(ir::product(cell->value->type().shape)));
  return record_node(view_operation(layout), {all}, {.tensor = id});
}

void View::scatter(ValueRef where, ValueRef source, ir::Combine combine) const {
  check_writable();
  // An empty result is never computed, and neither would the check of its indices be.
  require({ir::SizeCheck::Relation::at_most, min(ir::product(where->type().shape), 1),
           ir::product(cell->value->type().shape), "the tensor must have elements to write to",
           ErrorKind::index},
          [&] { return to_string(type()); });
  change({prim::scatter, ir::Scatter{combine}}, {std::move(where), std::move(source)}, {},
         /*replaces_all=*/false);
}

void View::write(ValueRef source) const {
  check_writable();
  change({prim::write, ir::Strides{layout.strides, layout.offset}}, {std::move(source)},
         {.tensor = id}, is_whole());
}

void View::change(ir::Operation write, std::vector<ValueRef> operands, Provenance provenance,
                  bool replaces_all) const {
  if (cell->lost && !replaces_all) fail_lost();
  std::ranges::for_each(operands, finish_external_reads);
  if (cell->is_external()) {
    write_external(*cell, std::move(write), std::move(operands), provenance);
    cell->lost = false;
    return;
  }
  // An operator such as `index_add` writes to its own result, and must fail if that write does.
  const bool is_callers = !context().is_tracing() && cell->maker != current_site().serial;
  if (!replaces_all) {
    if (is_callers) provenance.fallback = OldValue::first_operand;
    operands.insert(operands.begin(), current());
  } else {
    // The old elements are kept only while there is a chance that they will be wanted again.
    if (is_callers && operands[0]->may_be_refused()) {
      provenance.fallback = OldValue::extra_input;
      operands.push_back(current());
    }
    // The write starts from zeros, and so needs nothing of the old value.
    const ir::TensorType& type = cell->value->type();
    const ValueRef zeros = value_of(ir::Expr::literal(0, type.dtype, type.shape));
    zeros->pin(cell->device);
    operands.insert(operands.begin(), zeros);
  }
  cell->value = record_node(std::move(write), std::move(operands), provenance);
}

const ValueRef& View::outside_trace() const {
  if (const Trace* trace = context().trace) {
    fail(ErrorKind::trace,
         std::string("a tensor has no elements while ") +
             (trace->kind() == Trace::Kind::body ? "a body is traced" : "lt::compile traces") +
             ": read it beforehand, or use lt::cond or lt::while_loop to branch on data");
  }
  check_owner(*cell);
  if (cell->lost) fail_lost();
  return cell->value;
}

device::BufferRef View::storage() const {
  const ValueRef& value = outside_trace();
  if (value->state() != Value::State::ready) evaluate({value});
  return value->buffer();
}

device::Region View::region() const { return region_of(layout, dtype); }

std::vector<ValueRef> pending_values(const std::vector<Tensor>& tensors) {
  std::vector<ValueRef> pending;
  const auto add = [&](const ValueRef& value) {
    if (value->state() != Value::State::ready) pending.push_back(value);
  };
  for (const Tensor& tensor : tensors) {
    const View& view = View::of(tensor);
    add(view.outside_trace());
    for_each_size(view.layout, [&](const Dim& size) {
      if (!size.is_constant()) for_each_pending_measure(size, add);
    });
  }
  return pending;
}

void evaluate_views(const std::vector<Tensor>& tensors) {
  evaluate(current_site().with_memory_errors([&] { return pending_values(tensors); }));
}

bool overlap_in_host(const View& a, const View& b) {
  if (!a.cell->is_external() || !b.cell->is_external()) return false;
  const auto range = [](const View& view) {
    const device::Region region = view.region();
    const auto first = reinterpret_cast<std::uintptr_t>(view.cell->memory.get()) +
                       (region.offset * region.element_bytes);
    return std::pair(first, first + (region.extent() * region.element_bytes));
  };
  const auto [a_begin, a_end] = range(a);
  const auto [b_begin, b_end] = range(b);
  return std::max(a_begin, b_begin) < std::min(a_end, b_end);
}

void check_limits(DType dtype, const Shape& shape) {
  if (!is_valid(dtype)) fail(ErrorKind::type, "the element type is not one of lt::DType");
  if (std::ssize(shape) > max_rank) {
    fail(ErrorKind::bound, "the rank may be at most " + std::to_string(max_rank) + ", but got " +
                               std::to_string(shape.size()));
  }
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  for (const Dim& size : shape) {
    if (size.min() < 0) {
      require({ir::SizeCheck::Relation::at_most, 0, size, "sizes must not be negative"},
              [&] { return to_string(shape); });
    }
    bytes = saturating_multiply(bytes, std::max<std::int64_t>(size.min(), 1));
  }
  if (bytes == kHighest) {
    fail(ErrorKind::bound,
         "the byte count of " + to_string(ir::TensorType{dtype, shape}) + " does not fit 64 bits");
  }
}

std::string describe(const Tensor& tensor) { return to_string(View::of(tensor).type()); }

}  // namespace lt::record

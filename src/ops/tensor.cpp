// What a tensor tells about itself, and how its elements reach the host.

#include <lt/ops/elementwise.h>
#include <lt/tensor.h>

#include <algorithm>

#include "ops/arguments.h"
#include "ops/data_sizes.h"
#include "record/devices.h"
#include "record/evaluate.h"

namespace lt {

using ops::expr_of;
using ops::OpScope;
using ops::to_tensor;
using ops::View;

namespace {

std::int64_t number_of(const Dim& size) {
  const Dim number = ir::settled(size);
  if (!number.is_constant()) {
    ops::fail(ErrorKind::trace,
              to_string(size) +
                  " has no number while lt::compile or a body is traced: use dim() or shape()");
  }
  return number.value();
}

const View& view_of(const Tensor& tensor, std::string_view method, Location where) {
  const OpScope scope(method, where);
  return View::of(tensor);
}

}  // namespace

DType Tensor::dtype(Location where) const { return view_of(*this, "dtype", where).dtype; }
std::int64_t Tensor::rank(Location where) const {
  return std::ssize(view_of(*this, "rank", where).layout.sizes);
}
const Shape& Tensor::shape(Location where) const& {
  return view_of(*this, "shape", where).layout.sizes;
}
bool Tensor::is_contiguous(Location where) const {
  const OpScope scope("is_contiguous", where);
  const ir::Layout& layout = View::of(*this).layout;
  return ir::is_contiguous(layout) || ir::is_contiguous(ir::settled(layout));
}

Device Tensor::device(Location where) const {
  return record::device_of(view_of(*this, "device", where).cell->device);
}

Tensor Tensor::to(const Device& device, Location where) const {
  const OpScope scope("to", where);
  const ir::DeviceId target = record::id_of(device);
  // A compiled function has one device for everything.
  if (View::of(*this).cell->device == target || record::context().is_tracing()) return *this;
  return to_tensor(ir::Expr({prim::transfer, ir::TransferTarget{target}}, {expr_of(*this)}));
}

Dim Tensor::dim(Axis axis, Location where) const {
  const OpScope scope("dim", where);
  return shape()[ops::existing_axis(axis, *this)];
}

std::int64_t Tensor::size(Axis axis, Location where) const {
  const OpScope scope("size", where);
  return number_of(dim(axis));
}

std::vector<std::int64_t> Tensor::sizes(Location where) const {
  const OpScope scope("sizes", where);
  std::vector<std::int64_t> numbers(shape().size());
  std::ranges::transform(shape(), numbers.begin(), number_of);
  return numbers;
}

std::int64_t Tensor::numel(Location where) const {
  const OpScope scope("numel", where);
  return number_of(ir::product(shape()));
}

std::size_t Tensor::element_count(const char* operation, Location where) const {
  const OpScope scope(operation, where);
  View::of(*this).outside_trace();
  if (View::of(*this).is_symbolic()) record::evaluate_views({*this});
  return numel();
}

void Tensor::read(const char* operation, DType dtype, std::span<std::byte> out,
                  Location where) const {
  const OpScope scope(operation, where);
  if (element_count(operation, where) * size_of(dtype) != out.size()) {
    ops::fail(ErrorKind::shape,
              "the tensor must have one element, but got " + ops::describe(*this));
  }
  Tensor source = *this;
  if (const View& view = View::of(*this); view.cell->device != ir::kCpu && view.dtype != dtype) {
    // The conversion is the CPU's, so reading needs nothing of a device.
    source = View::fresh(std::make_shared<record::Value>(
        view.type(), record::copy_to(ir::kCpu, *view.storage(), view.region())));
  }
  // The tensor is stored even if only its conversion is read, or the next read would compute it
  // again.
  const Tensor converted = source.to(dtype);
  if (converted.view_ != view_) eval(source, converted);
  const View& view = View::of(converted);
  record::read_region(*view.storage(), view.region(), out);
}

Dim Dim::from(const Tensor& tensor, std::int64_t max, Location where) {
  const OpScope scope("Dim::from", where);
  constexpr std::string_view kOne = "the tensor must hold one integer";
  const auto got = [&] { return ops::describe(tensor); };
  ops::require({ops::Relation::equal, is_floating(tensor.dtype()) ? 0 : ir::product(tensor.shape()),
                1, kOne, ErrorKind::type},
               got);
  return ops::measured(expr_of(tensor).to(i64), 0, max);
}

void eval(const std::vector<Tensor>& tensors, Location where) {
  const OpScope scope("eval", where);
  record::evaluate_views(tensors);
}

}  // namespace lt

// What a tensor tells about itself, and how its elements reach the host.

#include <lt/ops/elementwise.h>
#include <lt/tensor.h>

#include <algorithm>
#include <limits>

#include "ops/arguments.h"
#include "runtime/evaluate.h"
#include "runtime/program.h"
#include "runtime/settings.h"

namespace lt {

using ops::Call;
using ops::View;

namespace {

std::int64_t number_of(const Dim& size) {
  if (!size.is_constant()) {
    ops::fail(ErrorKind::trace,
              to_string(size) + " has no number while lt::compile traces: use dim() or shape()");
  }
  return size.value();
}

const View& view_of(const Tensor& tensor, std::string_view method, Location where) {
  const Call call(method, where);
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
  return ir::is_contiguous(view_of(*this, "is_contiguous", where).layout);
}

Device Tensor::device(Location where) const {
  view_of(*this, "device", where);
  return {};
}

Dim Tensor::dim(Axis axis, Location where) const {
  const Call call("dim", where);
  return shape()[ops::existing_axis(axis, *this)];
}

std::int64_t Tensor::size(Axis axis, Location where) const {
  const Call call("size", where);
  return number_of(dim(axis));
}

std::vector<std::int64_t> Tensor::sizes(Location where) const {
  const Call call("sizes", where);
  std::vector<std::int64_t> numbers(shape().size());
  std::ranges::transform(shape(), numbers.begin(), number_of);
  return numbers;
}

std::int64_t Tensor::numel(Location where) const {
  const Call call("numel", where);
  return number_of(ir::product(shape()));
}

std::size_t Tensor::element_count(const char* operation, Location where) const {
  const Call call(operation, where);
  View::of(*this).outside_trace();
  return numel();
}

void Tensor::read(const char* operation, DType dtype, std::span<std::byte> out,
                  Location where) const {
  const Call call(operation, where);
  if (element_count(operation, where) * size_of(dtype) != out.size()) {
    ops::fail(ErrorKind::shape,
              "the tensor must have one element, but got " + ops::describe(*this));
  }
  // The tensor is stored even if only its conversion is read, or the next read would compute it
  // again.
  const Tensor converted = to(dtype);
  if (converted.view_ != view_) eval(*this, converted);
  const View& view = View::of(converted);
  runtime::current_driver().download(*view.storage(), view.region(), out);
  ++runtime::counters().host_syncs;
}

Dim Dim::from(const Tensor& tensor, std::int64_t max, Location where) {
  const Call call("Dim::from", where);
  if (is_floating(tensor.dtype()) || !ir::same(ir::product(tensor.shape()), 1)) {
    ops::fail(ErrorKind::type,
              "the tensor must hold one integer, but got " + ops::describe(tensor));
  }
  runtime::check_measured(runtime::current_site(), max, std::numeric_limits<std::int64_t>::max());
  if (runtime::current_trace() != 0)
    return runtime::measure(ops::Expr::of(tensor).to(i64).reshaped({}).value(), max);
  const auto size = tensor.item<std::int64_t>();
  runtime::check_measured(runtime::current_site(), size, max);
  return size;
}

void eval(const std::vector<Tensor>& tensors, Location where) {
  const Call call("eval", where);
  std::vector<runtime::ValueRef> values;
  values.reserve(tensors.size());
  for (const Tensor& tensor : tensors) values.push_back(View::of(tensor).outside_trace());
  runtime::evaluate(values);
}

}  // namespace lt

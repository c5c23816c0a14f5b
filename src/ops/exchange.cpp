#include <lt/exchange.h>

#include <algorithm>
#include <string>

#include "base/integer.h"
#include "ops/arguments.h"
#include "record/devices.h"
#include "record/external.h"

namespace lt {

using ops::describe;
using ops::fail;
using ops::OpScope;
using ops::View;

namespace {

/// The caller's memory, which calls `release` when its last user has gone.
std::shared_ptr<std::byte> adopt(const void* data, std::function<void()> release) {
  // Kernels are never given a null pointer, even for no elements.
  alignas(double) static std::byte nothing;
  return {data != nullptr ? static_cast<std::byte*>(const_cast<void*>(data)) : &nothing,
          [release = std::move(release)](std::byte* /*unused*/) {
            if (release) release();
          }};
}

ir::Layout layout_for(const Shape& shape, const std::vector<std::int64_t>& strides) {
  for (const Dim& size : shape) {
    if (!size.is_constant()) record::fail_untraced(size);
  }
  if (strides.empty()) return ir::row_major(shape);
  const auto got = [&] { return to_string(Shape(strides)) + " for the shape " + to_string(shape); };
  if (strides.size() != shape.size())
    fail(ErrorKind::shape, "there must be a stride for each size, but got " + got());
  if (std::ranges::min(strides) < 0)
    fail(ErrorKind::shape, "strides must not be negative, but got " + got());
  return {shape, Shape(strides), 0};
}

/// From the first element to just past the last.
std::int64_t extent_of(const ir::Layout& layout) {
  if (ir::same(ir::product(layout.sizes), 0)) return 0;
  std::int64_t extent = 1;
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    const std::int64_t reach =
        saturating_multiply(layout.sizes[i].value() - 1, layout.strides[i].value());
    extent += std::min(reach, kHighest - extent);
  }
  return extent;
}

void check_booleans(const View& view) {
  const device::Region region = view.region();
  if (region.count() == 0) return;
  // Gaps between the elements may hold anything, and an expanded dimension has nothing new.
  device::Region distinct = region;
  for (std::size_t i = 0; i < region.sizes.size(); ++i)
    distinct.sizes[i] = region.strides[i] == 0 ? 1 : region.sizes[i];
  std::vector<std::byte> flags(distinct.count());
  record::read_region(*view.storage(), distinct, flags);
  if (std::ranges::max(flags) > std::byte{1})
    fail(ErrorKind::value, "each boolean must be a byte that is 0 or 1");
}

Tensor over(const void* data, const Shape& shape, DType dtype, BlobOptions options, bool read_only,
            Location where) {
  std::shared_ptr<std::byte> memory = adopt(data, std::move(options.release));
  const OpScope scope("from_blob", where);
  if (record::context().is_tracing())
    fail(ErrorKind::trace,
         "the tensor must be made outside lt::compile, and be an argument or captured");
  record::check_limits(dtype, shape);
  const ir::Layout layout = layout_for(ir::settled(shape), options.strides);
  const bool dense = is_contiguous(layout);
  const ir::TensorType stored{dtype, dense ? layout.sizes : Shape{extent_of(layout)}};
  record::check_limits(dtype, stored.shape);
  if (data == nullptr && extent_of(layout) != 0) fail(ErrorKind::argument, "the pointer is null");
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) != 0) {
    fail(ErrorKind::argument, "the memory of " + std::string(to_string(dtype)) +
                                  " must be aligned to " + std::to_string(size_of(dtype)) +
                                  " bytes: from_bytes copies from anywhere");
  }
  const ir::DeviceId device = record::id_of(options.device);
  record::require_sharing(device);
  const Tensor whole = View::fresh(std::make_shared<record::Value>(
      stored,
      record::borrow(device, memory, byte_count(stored).value(), device::Ownership::frozen)));
  record::Cell& cell = *View::of(whole).cell;
  cell.read_only = read_only || options.frozen;
  if (!options.frozen) make_external(cell, std::move(memory));
  const Tensor result = dense ? whole : View::of(whole).with(layout, /*irregular=*/true);
  if (dtype == boolean) check_booleans(View::of(result));
  return result;
}

std::shared_ptr<void> first_of(const View& view) {
  const device::BufferRef buffer = view.storage();
  const bool empty = ir::same(ir::product(ir::settled(view.layout.sizes)), 0);
  return {buffer,
          buffer->address() + (empty ? 0 : view.layout.offset.value() * size_of(view.dtype))};
}

}  // namespace

Tensor from_blob(void* data, const Shape& shape, DType dtype, BlobOptions options, Location where) {
  return over(data, shape, dtype, std::move(options), /*read_only=*/false, where);
}

Tensor from_blob(const void* data, const Shape& shape, DType dtype, BlobOptions options,
                 Location where) {
  return over(data, shape, dtype, std::move(options), /*read_only=*/true, where);
}

Blob share(const Input& tensor) {
  const OpScope scope("share", tensor);
  const View& view = View::of(tensor);
  record::require_sharing(view.cell->device);
  record::evaluate_views({tensor});
  record::Cell& cell = *view.cell;
  if (!cell.is_external() && !cell.read_only) {
    device::BufferRef buffer = view.storage();
    // Until this call, a function that has only the packed form could take hold of the buffer.
    if (cell.value.use_count() == 1) buffer->prepare_overwrite();
    if (cell.value.use_count() != 1 || buffer.use_count() != 2 ||
        buffer->ownership() != device::Ownership::owned)
      buffer = record::copy_to(cell.device, *buffer,
                               device::Region::of_bytes(0, byte_count(cell.value->type()).value()));
    make_external(cell, {buffer, buffer->address()});
  }
  Blob blob{first_of(view), view.dtype, tensor.sizes(), {}, cell.read_only, tensor.device()};
  // An upload or a copy may still be queued.
  record::current_site().blame([&] { record::driver_of(cell.device).synchronize(); });
  for (const Dim& stride : view.layout.strides) blob.strides.push_back(stride.value());
  return blob;
}

std::shared_ptr<const void> Tensor::first_element(const char* operation, DType dtype,
                                                  Location where) const {
  const OpScope scope(operation, where);
  if (View::of(*this).dtype != dtype) {
    fail(ErrorKind::type, "the tensor must be " + std::string(to_string(dtype)) + ", but got " +
                              describe(*this) + ": convert it with to()");
  }
  const View& view = View::of(*this);
  if (view.cell->device != ir::kCpu) {
    fail(ErrorKind::device, "the tensor must be on the CPU, but is on " + device().name() +
                                ": move it with to(lt::Device())");
  }
  record::evaluate_views({*this});
  if (!is_contiguous())
    fail(ErrorKind::shape,
         "the tensor must be row-major, but " + describe(*this) + " is not: call contiguous()");
  return first_of(view);
}

}  // namespace lt

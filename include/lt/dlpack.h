#pragma once

// Exchange through DLPack, without copies. Not part of lt/lt.h: it needs DLPack's own header, and
// with version 1 of that it takes versioned tensors too. lt/exchange.h has the rules.

#include <lt/exchange.h>
#include <lt/ops/move.h>

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace lt {
namespace detail {

constexpr DLDataType dlpack_type(DType type) {
  constexpr int kBool = 6;  // Older headers have no name for it.
  constexpr std::array<int, 10> kCodes = {kBool,  kDLUInt,  kDLInt,    kDLInt,   kDLInt,
                                          kDLInt, kDLFloat, kDLBfloat, kDLFloat, kDLFloat};
  return {static_cast<std::uint8_t>(kCodes[static_cast<std::size_t>(type)]),
          static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline DLDevice dlpack_device(const Device& device, Location where) {
  constexpr std::string_view kCuda = "cuda:";
  if (device == Device()) return {kDLCPU, 0};
  if (device.name().starts_with(kCuda))
    return {kDLCUDA, std::stoi(device.name().substr(kCuda.size()))};
  throw Error(ErrorKind::device, "to_dlpack",
              "the tensor must be on the CPU or on CUDA, but is on " + device.name() +
                  ": move it with to(lt::Device())",
              where);
}

inline Device device_for(DLDevice device, Location where) {
  if (device.device_type == kDLCPU) return {};
  if (device.device_type == kDLCUDA)
    return Device("cuda:" + std::to_string(device.device_id), where);
  throw Error(ErrorKind::device, "from_dlpack",
              "the memory must be the CPU's or CUDA's, but is of device type " +
                  std::to_string(device.device_type),
              where);
}

template <class Managed>
Managed* export_blob(Blob blob, Location where) {
  const DLDevice device = dlpack_device(blob.device, where);
  struct Export {
    Blob blob;
    Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): set at once.
  };
  auto* held = new Export{std::move(blob)};
  held->managed.dl_tensor = {held->blob.data.get(),
                             device,
                             static_cast<int>(held->blob.sizes.size()),
                             dlpack_type(held->blob.dtype),
                             held->blob.sizes.data(),
                             held->blob.strides.data(),
                             0};
  held->managed.manager_ctx = held;
  held->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &held->managed;
}

/// Calls the deleter when its last copy has gone.
template <class Managed>
std::shared_ptr<Managed> own_dlpack(Managed* managed, Location where) {
  if (managed == nullptr)
    throw Error(ErrorKind::argument, "from_dlpack", "the pointer is null", where);
  return {managed, [](Managed* self) {
            if (self->deleter != nullptr) self->deleter(self);
          }};
}

inline Tensor import_dlpack(const DLTensor& source, std::shared_ptr<void> owner, bool read_only,
                            Location where) {
  const auto refusal = [&](ErrorKind kind, const std::string& problem) {
    return Error(kind, "from_dlpack", problem, where);
  };
  const Device device = device_for(source.device, where);
  if (source.ndim < 0 || source.ndim > max_rank || (source.ndim > 0 && source.shape == nullptr))
    throw refusal(ErrorKind::shape,
                  "the shape is missing, or its rank is not from 0 to " + std::to_string(max_rank));
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    const DLDataType own = dlpack_type(type);
    if (own.code != source.dtype.code || own.bits != source.dtype.bits || source.dtype.lanes != 1)
      continue;
    const Shape shape = std::vector<std::int64_t>(source.shape, source.shape + source.ndim);
    BlobOptions options{.release = [owner = std::move(owner)]() mutable { owner.reset(); },
                        .device = device};
    if (source.strides != nullptr)
      options.strides.assign(source.strides, source.strides + source.ndim);
    void* data = source.data != nullptr ? static_cast<std::byte*>(source.data) + source.byte_offset
                                        : nullptr;
    return read_only
               ? from_blob(static_cast<const void*>(data), shape, type, std::move(options), where)
               : from_blob(data, shape, type, std::move(options), where);
  }
  throw refusal(ErrorKind::type, "there is no type with the code " +
                                     std::to_string(source.dtype.code) + ", " +
                                     std::to_string(source.dtype.bits) + " bits and " +
                                     std::to_string(source.dtype.lanes) + " lanes");
}

}  // namespace detail

/// Shares the tensor. The receiver must call the deleter. This form cannot say "read-only", so such
/// a tensor is copied.
inline DLManagedTensor* to_dlpack(const Input& tensor) {
  Blob blob = share(tensor);
  if (blob.read_only) blob = share({clone(tensor), tensor.where()});
  return detail::export_blob<DLManagedTensor>(std::move(blob), tensor.where());
}

/// Adopts it: the deleter is called even if this throws.
inline Tensor from_dlpack(DLManagedTensor* managed, Location where = Location::current()) {
  const auto owner = detail::own_dlpack(managed, where);
  return detail::import_dlpack(owner->dl_tensor, owner, /*read_only=*/false, where);
}

#ifdef DLPACK_MAJOR_VERSION
inline DLManagedTensorVersioned* to_dlpack_versioned(const Input& tensor) {
  Blob blob = share(tensor);
  const bool read_only = blob.read_only;
  auto* managed = detail::export_blob<DLManagedTensorVersioned>(std::move(blob), tensor.where());
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

inline Tensor from_dlpack(DLManagedTensorVersioned* managed, Location where = Location::current()) {
  const auto owner = detail::own_dlpack(managed, where);
  if (owner->version.major != DLPACK_MAJOR_VERSION) {
    throw Error(ErrorKind::format, "from_dlpack",
                "the major version must be " + std::to_string(DLPACK_MAJOR_VERSION) + ", but is " +
                    std::to_string(owner->version.major),
                where);
  }
  return detail::import_dlpack(owner->dl_tensor, owner,
                               (owner->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0, where);
}
#endif

}  // namespace lt

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "device/driver.h"
#include "kernels/matmul/matmul.h"
#include "kernels/memory.h"

namespace lt::device {

/// Host memory, with the packed forms of the matrices in it, which all kernels share.
class HostBuffer final : public Buffer {
 public:
  /// The offset, sizes and strides of a matrix, or whatever else tells one packed form from
  /// another.
  using MatrixKey = std::array<std::int64_t, 8>;
  using Pack = kernels::FunctionRef<kernels::PackedMatrix()>;

  explicit HostBuffer(std::size_t bytes) : block_(bytes), data_(block_.data()) {}
  HostBuffer(std::shared_ptr<std::byte> memory, Ownership ownership)
      : borrowed_(std::move(memory)), data_(borrowed_.get()), ownership_(ownership) {}
  /// A stand-in for a weight that is only ever read as one packed matrix, which is all of it. It
  /// lets go of `weight` once it has that, and from then on `data` must not be read.
  explicit HostBuffer(std::shared_ptr<HostBuffer> weight)
      : data_(weight->data_), weight_(std::move(weight)), stands_in_(true) {}
  ~HostBuffer() override;

  /// Functions share a stand-in, so that the first to run lets go of the weight for all.
  static BufferRef stand_in_for(const std::shared_ptr<HostBuffer>& weight, const MatrixKey& key);

  std::byte* data() const { return data_; }
  ir::DeviceId device() const override { return ir::kCpu; }
  std::byte* host_data() const override { return data(); }
  Ownership ownership() const override { return ownership_; }
  void prepare_overwrite() override;

  /// It lasts until the buffer is overwritten.
  const kernels::PackedMatrix& packed(const MatrixKey& key, Pack pack);
  /// For memory that is not known to be a weight: null unless this matrix has been asked for
  /// before. All that is kept takes about the buffer's own size.
  const kernels::PackedMatrix* packed_if_reused(const MatrixKey& key, std::size_t bytes, Pack pack);

  /// For a stand-in, a buffer with the weight's elements. Otherwise null.
  BufferRef restored();

 private:
  using Packed = std::shared_ptr<const kernels::PackedMatrix>;

  Packed shared_packed(const MatrixKey& key, Pack pack);
  Packed* find(const MatrixKey& key);

  kernels::Block block_;
  std::shared_ptr<std::byte> borrowed_;
  std::byte* data_;
  Ownership ownership_ = Ownership::owned;

  std::mutex mutex_;
  std::shared_ptr<HostBuffer> weight_;
  bool stands_in_ = false;
  std::weak_ptr<HostBuffer> stand_in_;  ///< The latest for this buffer.
  MatrixKey stand_in_key_{};
  std::vector<std::pair<MatrixKey, Packed>>
      packed_;  ///< Null for one that has been asked for once.
  std::size_t bytes_asked_for_ = 0;
};

inline HostBuffer& on_host(Buffer& buffer) { return static_cast<HostBuffer&>(buffer); }
inline const HostBuffer& on_host(const Buffer& buffer) {
  return static_cast<const HostBuffer&>(buffer);
}

}  // namespace lt::device

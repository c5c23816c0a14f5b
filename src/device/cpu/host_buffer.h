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
  /// The offset, sizes and strides of a matrix.
  using MatrixKey = std::array<std::int64_t, 5>;

  explicit HostBuffer(std::size_t bytes) : block_(bytes), data_(block_.data()) {}
  HostBuffer(std::shared_ptr<std::byte> memory, Ownership ownership)
      : borrowed_(std::move(memory)), data_(borrowed_.get()), ownership_(ownership) {}

  std::byte* data() const { return data_; }
  Ownership ownership() const override { return ownership_; }
  ir::DeviceId device() const override { return ir::kCpu; }
  std::byte* host_data() const override { return data(); }

  /// The packed matrix, or null. It lasts until the buffer is overwritten.
  const kernels::PackedMatrix* find_packed(const MatrixKey& key) {
    const std::scoped_lock lock(mutex_);
    return find(key);
  }

  /// Returns the one that stays, should two threads have packed the same matrix.
  const kernels::PackedMatrix* keep_packed(const MatrixKey& key, kernels::PackedMatrix matrix) {
    const std::scoped_lock lock(mutex_);
    if (find(key) == nullptr)
      packed_.emplace_back(key, std::make_unique<kernels::PackedMatrix>(std::move(matrix)));
    return find(key);
  }

  void prepare_overwrite() override {
    const std::scoped_lock lock(mutex_);
    packed_.clear();
  }

 private:
  const kernels::PackedMatrix* find(const MatrixKey& key) const {
    for (const auto& [known, matrix] : packed_) {
      if (known == key) return matrix.get();
    }
    return nullptr;
  }

  kernels::Block block_;
  std::shared_ptr<std::byte> borrowed_;
  std::byte* data_;
  Ownership ownership_ = Ownership::owned;
  std::mutex mutex_;
  std::vector<std::pair<MatrixKey, std::unique_ptr<kernels::PackedMatrix>>> packed_;
};

inline HostBuffer& on_host(Buffer& buffer) { return static_cast<HostBuffer&>(buffer); }
inline const HostBuffer& on_host(const Buffer& buffer) {
  return static_cast<const HostBuffer&>(buffer);
}

}  // namespace lt::device

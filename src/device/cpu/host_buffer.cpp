#include "device/cpu/host_buffer.h"

#include <lt/error.h>

#include <algorithm>

namespace lt::device {
namespace {

/// Keeps the search among a buffer's matrices short.
constexpr std::size_t kMostCandidates = 64;

}  // namespace

HostBuffer::~HostBuffer() {
  // Nothing else will want a block of a weight's size.
  if (std::ranges::any_of(packed_, [](const auto& entry) { return entry.second.use_count() > 1; }))
    block_.return_to_system();
}

BufferRef HostBuffer::stand_in_for(const std::shared_ptr<HostBuffer>& weight,
                                   const MatrixKey& key) {
  const std::scoped_lock lock(weight->mutex_);
  std::shared_ptr<HostBuffer> found =
      weight->stand_in_key_ == key ? weight->stand_in_.lock() : nullptr;
  if (!found) {
    weight->stand_in_ = found = std::make_shared<HostBuffer>(weight);
    weight->stand_in_key_ = key;
  }
  return found;
}

void HostBuffer::prepare_overwrite() {
  const std::scoped_lock lock(mutex_);
  stand_in_.reset();
  packed_.clear();
  bytes_asked_for_ = 0;
}

HostBuffer::Packed* HostBuffer::find(const MatrixKey& key) {
  const auto found = std::ranges::find(packed_, key, &std::pair<MatrixKey, Packed>::first);
  return found != packed_.end() ? &found->second : nullptr;
}

const kernels::PackedMatrix& HostBuffer::packed(const MatrixKey& key, Pack pack) {
  {
    const std::scoped_lock lock(mutex_);
    if (const Packed* found = find(key); found != nullptr && *found) return **found;
  }
  return *shared_packed(key, pack);
}

/// No lock is held while packing. Should two threads do it, the first one's stays.
HostBuffer::Packed HostBuffer::shared_packed(const MatrixKey& key, Pack pack) {
  std::unique_lock lock(mutex_);
  if (const Packed* found = find(key); found != nullptr && *found) return *found;
  const std::shared_ptr<HostBuffer> weight = weight_;
  lock.unlock();
  Packed made = weight ? weight->shared_packed(key, pack)
                       : std::make_shared<const kernels::PackedMatrix>(pack());
  const std::scoped_lock again(mutex_);
  Packed& place = find(key) != nullptr ? *find(key) : packed_.emplace_back(key, nullptr).second;
  if (!place) place = std::move(made);
  weight_.reset();
  return place;
}

const kernels::PackedMatrix* HostBuffer::packed_if_reused(const MatrixKey& key, std::size_t bytes,
                                                          Pack pack) {
  {
    const std::scoped_lock lock(mutex_);
    const Packed* found = find(key);
    if (found != nullptr && *found) return found->get();
    if (found == nullptr) {
      // Borrowed memory has no block, and so no room.
      if (bytes_asked_for_ + bytes <= block_.size() && packed_.size() < kMostCandidates) {
        packed_.emplace_back(key, nullptr);
        bytes_asked_for_ += bytes;
      }
      return nullptr;
    }
  }
  try {
    return shared_packed(key, pack).get();
  } catch (const Error&) {
    return nullptr;  // There is no room for it, and the product can do without.
  }
}

BufferRef HostBuffer::restored() {
  const std::scoped_lock lock(mutex_);
  if (!stands_in_ || weight_) return weight_;
  const auto& [key, matrix] = packed_.front();
  const std::int64_t k = key[1];
  const std::int64_t n = key[2];
  auto buffer = std::make_shared<HostBuffer>(k * n * size_of(matrix->dtype));
  kernels::unpack_matrix(*matrix, k, n, /*transposed=*/key[4] > key[3], buffer->data());
  return buffer;
}

}  // namespace lt::device

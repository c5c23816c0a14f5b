#include "runtime/execution/transaction.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "device/cpu/cpu_driver.h"
#include "record/devices.h"

namespace lt::runtime {
namespace {

using device::Region;

/// The start of a buffer, where the host can reach it. The memory limit does not count a copy, as a
/// breach of that may be why it is needed.
class OnHost {
 public:
  OnHost(device::Buffer& buffer, std::int64_t bytes) : buffer_(&buffer) {
    if (buffer.device() == ir::kCpu) return;
    copy_.resize(bytes);
    record::read_region(buffer, Region::of_bytes(0, bytes), copy_);
  }

  std::byte* data() { return buffer_->device() == ir::kCpu ? buffer_->host_data() : copy_.data(); }

  void write_back() const {
    if (buffer_->device() == ir::kCpu) return;
    const device::Driver& driver = record::driver_of(buffer_->device());
    driver.upload(copy_, *buffer_);
    driver.synchronize();
  }

 private:
  device::Buffer* buffer_;
  std::vector<std::byte> copy_;
};

device::Runs runs_at(const std::byte* positions, std::int64_t count, std::int64_t length) {
  return {{reinterpret_cast<const std::int64_t*>(positions), static_cast<std::size_t>(count)},
          length};
}

}  // namespace

Transaction::~Transaction() {
  if (targets_.empty()) return;
  const device::RunScope unstoppable({});
  for (const Saved& saved : std::views::reverse(log_)) {
    Target& target = targets_[saved.target];
    try {
      if (target.is_intact) restore(saved, *target.buffer);
    } catch (const std::exception&) {
      target.is_intact = false;
    }
  }
  for (const Target& target : targets_) {
    const bool is_intact = target.is_intact && !has_overwritten_unsaved_;
    if (target.value)
      target.value->end_claim(is_intact ? record::Value::State::ready : record::Value::State::lost);
    if (target.lost != nullptr && !is_intact) *target.lost = true;
  }
}

bool Transaction::claim(const record::ValueRef& value, device::Buffer& buffer) {
  targets_.push_back({&buffer, value});
  if (value->claim()) return true;
  targets_.pop_back();
  return false;
}

void Transaction::add(device::Buffer& buffer, bool& lost) {
  targets_.push_back({.buffer = &buffer, .lost = &lost});
}

bool Transaction::has(const device::Buffer& buffer) const {
  return std::ranges::count(targets_, &buffer, &Target::buffer) != 0;
}

Transaction::Target* Transaction::prepare_to_save(const device::Buffer& buffer, std::int64_t size,
                                                  std::int64_t bytes, bool can_pick) {
  const auto target = std::ranges::find(targets_, &buffer, &Target::buffer);
  if (target->is_all_saved || bytes == 0) return nullptr;
  // One write to external memory must not put old values into the gaps between its elements.
  const bool may_have_gaps =
      target->saved_bytes == 0 && buffer.ownership() != device::Ownership::owned;
  if (can_pick && (may_have_gaps || target->saved_bytes + bytes <= size)) {
    target->saved_bytes += bytes;
    return &*target;
  }
  // This bounds the log of a long series of writes, as none after it needs saving.
  save_region(*target, Region::of_bytes(0, size));
  target->is_all_saved = true;
  target->saved_bytes += size;
  return nullptr;
}

void Transaction::save(const device::Buffer& buffer, std::int64_t size, const Region& place) {
  const bool can_pick = record::driver_of(buffer.device()).can_copy(place);
  if (const Target* target =
          prepare_to_save(buffer, size, static_cast<std::int64_t>(place.bytes()), can_pick))
    save_region(*target, place);
}

void Transaction::save(const device::Buffer& buffer, std::int64_t size, DType type,
                       const device::Buffer& holder, const Region& positions, std::int64_t length) {
  const device::Driver& driver = record::driver_of(buffer.device());
  const std::int64_t count = positions.count() * length;
  const auto bytes = static_cast<std::int64_t>(count * size_of(type) + positions.bytes());
  const Target* target = prepare_to_save(buffer, size, bytes, driver.can_gather(type));
  if (target == nullptr) return;
  // The plan may reuse the memory of the positions.
  Saved saved{static_cast<std::size_t>(target - targets_.data()),
              driver.allocate(count * size_of(type)),
              positions,
              type,
              driver.allocate(positions.bytes()),
              length};
  driver.copy(holder, positions, *saved.positions);
  if (length == 1) {
    driver.gather(buffer, type, *saved.positions, count, *saved.elements);
  } else {
    device::gather(type, runs_at(saved.positions->host_data(), positions.count(), length),
                   buffer.host_data(), saved.elements->host_data());
  }
  log_.push_back(std::move(saved));
}

void Transaction::save_region(const Target& target, const Region& place) {
  const device::Driver& driver = record::driver_of(target.buffer->device());
  Saved saved{static_cast<std::size_t>(&target - targets_.data()), driver.allocate(place.bytes()),
              place};
  driver.copy(*target.buffer, place, *saved.elements);
  log_.push_back(std::move(saved));
}

void Transaction::restore(const Saved& saved, device::Buffer& buffer) {
  const Region& place = saved.place;
  if (!saved.positions) {
    const auto element_bytes = static_cast<std::int64_t>(place.element_bytes);
    OnHost to(buffer, (place.offset + place.extent()) * element_bytes);
    copy_into_region(OnHost(*saved.elements, place.count() * element_bytes).data(), place,
                     to.data());
    return to.write_back();
  }
  const auto element_bytes = static_cast<std::int64_t>(size_of(saved.type));
  OnHost held(*saved.positions, static_cast<std::int64_t>(place.bytes()));
  const device::Runs runs = runs_at(held.data(), place.count(), saved.length);
  OnHost to(buffer, (std::ranges::max(runs.starts) + runs.length) * element_bytes);
  OnHost elements(*saved.elements, runs.count() * runs.length * element_bytes);
  device::scatter(saved.type, ir::Combine::replace, runs, elements.data(), to.data(),
                  /*threads=*/1);
  to.write_back();
}

void Transaction::distrust(ir::DeviceId device) {
  for (Target& target : targets_) {
    if (target.buffer->device() == device && target.saved_bytes > 0) target.is_intact = false;
  }
}

void Transaction::commit() noexcept {
  for (const Target& target : targets_) {
    if (target.value) target.value->end_claim(record::Value::State::replaced);
  }
  targets_.clear();
}

void Transaction::commit_in_place() noexcept {
  for (const Target& target : targets_) {
    if (!target.value) continue;
    target.value->forget_derived();
    target.value->end_claim(record::Value::State::ready);
  }
  targets_.clear();
}

}  // namespace lt::runtime

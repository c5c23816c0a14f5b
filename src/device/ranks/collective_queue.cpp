#include "device/ranks/collective_queue.h"

#include <algorithm>

namespace lt::ranks {
namespace {

/// What MPI may still be using after it has failed or timed out. These need the world's lock.
struct InUse {
  std::vector<int> counts, offsets;
  std::list<Exchange> abandoned;
};

InUse& in_use() {
  static InUse& instance = *new InUse();
  return instance;
}

}  // namespace

CollectiveQueue::~CollectiveQueue() {
  try {
    wait_for_all();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run has its own error.
  }
}

void CollectiveQueue::advance() {
  try {
    take_steps();
  } catch (...) {
    drop_all();
    throw;
  }
}

void CollectiveQueue::wait_for(const device::Buffer* buffer, bool writes) {
  const auto conflicts = [&](const Exchange& exchange) {
    return exchange.result.get() == buffer || (writes && exchange.operand.get() == buffer);
  };
  wait_until([&] { return std::ranges::none_of(exchanges_, conflicts); });
}

void CollectiveQueue::wait_for_all() {
  wait_until([&] { return empty(); });
}

void CollectiveQueue::wait_until(FunctionRef<bool()> is_done) {
  try {
    // Each collective has the whole time limit.
    while (!is_done()) {
      const std::size_t left = exchanges_.size();
      World::open()->wait([&] {
        take_steps();
        return exchanges_.size() < left;
      });
    }
  } catch (...) {
    drop_all();
    throw;
  }
}

void CollectiveQueue::take_steps() {
  World& world = *World::open();
  while (!empty()) {
    const Exchange& first = exchanges_.front();
    current_step_ = first.step;
    if (!lock_) lock_ = std::unique_lock(world.mutex());
    if (stage_ == Stage::queued) {
      world.announce(Announcement::of(first.collective, first.operand_type, first.result_type));
      stage_ = Stage::announcing;
    }
    if (!world.is_transport_done()) return;
    if (stage_ == Stage::announcing) {
      const std::span<const Announcement> all = world.agreement();
      stage_ = is_interlude(all) ? Stage::queued : Stage::moving;
      if (stage_ == Stage::moving) move_elements(all);
    } else {
      exchanges_.pop_front();
      stage_ = Stage::queued;
    }
  }
  lock_ = {};
}

void CollectiveQueue::move_elements(std::span<const Announcement> all) {
  const auto elements = static_cast<int>(all[0].elements);
  if (elements == 0) return;
  const std::int64_t width = elements / std::max<std::int64_t>(all[0].all_rows, 1);
  std::vector<int>& counts = in_use().counts = {};
  std::vector<int>& offsets = in_use().offsets = {0};
  for (const Announcement& one : all) {
    counts.push_back(static_cast<int>(one.own_rows * width));
    offsets.push_back(offsets.back() + counts.back());
  }
  const Exchange& first = exchanges_.front();
  const std::byte* from = first.operand->host_data() + first.operand_offset;
  std::byte* to = first.result->host_data();
  const DType type = first.result_type.dtype;
  World::open()->use_transport([&](Transport& transport) {
    using enum ir::CollectiveKind;
    switch (first.collective.kind) {
      case all_reduce: return transport.all_reduce(from, to, elements, type);
      case all_gather: return transport.all_gather(from, to, counts, offsets, type);
      case reduce_scatter: return transport.reduce_scatter(from, to, counts, type);
      case broadcast:
        if (transport.rank == first.collective.root)
          std::copy_n(from, elements * size_of(type), to);
        return transport.broadcast(to, elements, type, static_cast<int>(first.collective.root));
    }
  });
}

void CollectiveQueue::drop_all() {
  if (stage_ == Stage::moving)
    in_use().abandoned.splice(in_use().abandoned.end(), exchanges_, exchanges_.begin());
  exchanges_.clear();
  stage_ = Stage::queued;
  lock_ = {};
}

}  // namespace lt::ranks

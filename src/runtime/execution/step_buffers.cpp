#include "runtime/execution/step_buffers.h"

#include <algorithm>
#include <iterator>

#include "device/ranks/world.h"

namespace lt::runtime {

using device::Region;

Destination* StepBuffers::destination_for(ir::BufferId id) const {
  const auto given = std::ranges::find(run_->destinations, id, &Destination::id);
  return given != run_->destinations.end() && given->bytes >= bytes(id) ? &*given : nullptr;
}

bool StepBuffers::is_final(std::size_t s) {
  if (run_->may_fail_later || s < program_->first_infallible_step()) return false;
  if (!last_allocating_step_) {
    const auto allocates = [&](const ir::Step& step) {
      return !std::ranges::all_of(step.allocate,
                                  [&](ir::BufferId id) { return destination_for(id); });
    };
    std::size_t last = plan_->steps.size() - 1;
    while (last > 0 && !allocates(plan_->steps[last])) --last;
    last_allocating_step_ = last;
  }
  return s >= *last_allocating_step_;
}

bool StepBuffers::may_skip_saving(std::size_t s, std::int64_t changed) {
  return finishing_ || (changed > ir::kAlwaysSavedBytes && is_final(s));
}

void StepBuffers::claim(ir::BufferId id) {
  Storage& storage = run_->storage[id];
  if (std::erase(unclaimed_, id) == 0 || run_->claim(id, *storage.buffer)) return;
  const device::Driver& driver = program_->driver(plan_->buffer_devices[id]);
  const device::BufferRef copy = driver.allocate(bytes(id));
  driver.copy(*storage.buffer, Region::of_bytes(storage.offset, bytes(id)), *copy);
  storage = {copy};
}

bool StepBuffers::prepare_overwrite(std::size_t s, const ir::Footprint& footprint) {
  const ir::Step& step = plan_->steps[s];
  const ir::BufferId id = step.accesses[footprint.access].buffer;
  claim(id);
  const device::Buffer& target = *run_->storage[id].buffer;
  if (finishing_ || !run_->transaction->has(target)) return false;
  const auto number = [&](const Dim& size) { return ir::evaluate(size, run_->slots); };
  Region place{size_of(footprint.dtype), {}, {}, number(footprint.layout.offset)};
  std::ranges::transform(footprint.layout.sizes, std::back_inserter(place.sizes), number);
  std::ranges::transform(footprint.layout.strides, std::back_inserter(place.strides), number);
  if (may_skip_saving(s, static_cast<std::int64_t>(place.bytes()))) return true;
  if (!footprint.positions) {
    run_->transaction->save(target, bytes(id), place);
    return false;
  }
  const Storage& positions = run_->storage[step.accesses[*footprint.positions].buffer];
  const auto first = static_cast<std::int64_t>(positions.offset / size_of(i64));
  run_->transaction->save(target, bytes(id), footprint.dtype, *positions.buffer,
                          {size_of(i64), {place.sizes[0]}, {1}, first}, place.sizes[1]);
  return false;
}

void StepBuffers::pass_point_of_no_return() {
  while (!unclaimed_.empty()) claim(unclaimed_.back());
  if (run_->finishes_together) ranks::finish_together();
  for (const Destination& given : run_->destinations) {
    if (given.id != ir::kNoBuffer) run_->transaction->add(*given.buffer, *given.lost);
  }
  finishing_.emplace(device::RunContext{nullptr, &run_->transaction->has_overwritten_unsaved()});
}

void StepBuffers::note_overwritten() {
  if (finishing_) run_->transaction->has_overwritten_unsaved() = true;
}

void StepBuffers::prepare(std::size_t s) {
  const ir::Step& step = plan_->steps[s];
  const device::Driver& driver = program_->driver(step.device);
  bool is_reversible = true;
  for (const ir::BufferId id : step.allocate) {
    Destination* given = destination_for(id);
    // Computing a result elsewhere keeps its kernel free to stop.
    const std::stop_token* stop = given != nullptr ? device::run_context().stop : nullptr;
    if (given != nullptr && (stop == nullptr || !stop->stop_possible()) &&
        may_skip_saving(s, bytes(id))) {
      given->is_used = true;
      is_reversible = false;
      run_->storage[id] = {given->buffer};
    } else {
      run_->storage[id] = {driver.allocate(bytes(id))};
    }
  }
  for (const ir::Footprint& footprint : step.footprints) {
    if (prepare_overwrite(s, footprint)) is_reversible = false;
  }
  if (!is_reversible && !finishing_) pass_point_of_no_return();
  for (const ir::Access& access : step.accesses) {
    if (access.starts_as == ir::kNoBuffer) continue;
    note_overwritten();
    const Storage& from = run_->storage[access.starts_as];
    driver.copy(*from.buffer, Region::of_bytes(from.offset, bytes(access.buffer)),
                *run_->storage[access.buffer].buffer);
  }
}

}  // namespace lt::runtime

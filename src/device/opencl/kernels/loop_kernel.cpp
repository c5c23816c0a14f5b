#include "device/opencl/kernels/loop_kernel.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "device/opencl/kernels/row_mapping.h"

namespace lt::opencl {

LoopKernel::LoopKernel(Device& device, const lt_loop_program& program) : loop_(program) {
  stage(device, kWholeLoop);
}

const LoopKernel::Stage& LoopKernel::stage(Device& device, int index) const {
  const std::scoped_lock lock(mutex_);
  Stage& entry = stages_[index];
  if (!entry.program) {
    entry.source = write_loop(loop_, index, device.hardware().most_arguments);
    entry.program = device.compile(std::exchange(entry.source.text, {}));
  }
  return entry;
}

/// Whether most accesses move less from one row to the next than along the row.
bool LoopKernel::runs_across(const lt_launch& launch) const {
  const int row = loop_.outer_rank();
  int inner = row - 1;
  while (inner >= 0 && resolve(loop_.extents[inner], launch) == 1) --inner;
  if (inner < 0) return false;
  int votes = 0;
  for (const Loop::Step& step : loop_.steps) {
    if (step.buffer == LT_NONE || step.form == LT_NONE) continue;
    const std::int64_t along = std::abs(resolve(loop_.form(step.form)[row], launch));
    const std::int64_t between = std::abs(resolve(loop_.form(step.form)[inner], launch));
    if (along != 0 && between != 0) votes += between < along ? 1 : -1;
  }
  return votes > 0;
}

void LoopKernel::launch(Device& device, const lt_launch& launch) const {
  const auto outer = std::span(loop_.extents).first(loop_.outer_rank());
  if (std::ranges::any_of(outer, [&](lt_number n) { return resolve(n, launch) == 0; })) return;
  std::int64_t count = 1;
  for (const lt_number extent : outer) count *= resolve(extent, launch);
  if (!loop_.has_row) return run(device, kWholeLoop, launch, count, 1, {count});

  const std::int64_t length = resolve(loop_.extents.back(), launch);
  const bool across = runs_across(launch);
  int group_size = stage(device, kWholeLoop).program->group_size;
  const auto map = [&] {
    return map_rows(count, length, across, group_size, device.hardware().compute_units);
  };
  const std::vector<int> stages = map().parts == 1 ? std::vector{kWholeLoop} : stages_for_parts();
  // Each stage must combine the totals in the same order, so a row's lanes fit the smallest group.
  for (const int index : stages)
    group_size = std::min(group_size, stage(device, index).program->group_size);
  const RowMapping mapping = map();
  const std::int64_t items = count << mapping.lane_bits;
  Arguments arguments = {count, length, mapping.lane_bits, std::int64_t{across ? 1 : 0}};
  if (stages == std::vector{kWholeLoop})
    return run(device, kWholeLoop, launch, items, 1, arguments);

  const std::int64_t totals =
      std::ranges::count_if(loop_.steps, is_reduction) * count * mapping.parts;
  const Scratch partials = totals == 0 ? Scratch() : device.allocate(totals * 8);
  arguments.insert(arguments.end(), {mapping.parts, mapping.span, partials.get()});
  for (const int index : stages)
    run(device, index, launch, items, index <= loop_.levels ? mapping.parts : 1, arguments);
}

std::vector<int> LoopKernel::stages_for_parts() const {
  std::vector<int> stages;
  for (int level = 0; level <= loop_.levels; ++level) {
    if (!loop_.work_of_pass(level).empty()) stages.push_back(level);
  }
  if (!loop_.work_per_row().empty()) stages.push_back(loop_.levels + 1);
  return stages;
}

void LoopKernel::run(Device& device, int index, const lt_launch& launch, std::int64_t items,
                     std::int64_t parts, Arguments arguments) const {
  const auto& [source, program] = stage(device, index);
  if (source.checks) arguments.insert(arguments.end(), {launch.status, launch.first_check});
  for (const int buffer : source.buffers) arguments.emplace_back(launch.buffers[buffer]);
  std::vector<std::int64_t> numbers;
  numbers.reserve(source.numbers.size());
  for (const lt_number number : source.numbers) numbers.push_back(resolve(number, launch));
  const Scratch table = source.numbers_in_table ? device.table(numbers) : Scratch();
  if (table) {
    arguments.emplace_back(table.get());
  } else {
    arguments.insert(arguments.end(), numbers.begin(), numbers.end());
  }
  device.run(*program, divide_up(items, program->group_size) * parts, arguments);
}

}  // namespace lt::opencl

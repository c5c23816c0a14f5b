#include "device/gpu/kernels/loop_kernel.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "device/gpu/kernels/row_mapping.h"

namespace lt::gpu {

namespace {

/// A launch with fewer elements is too short to repay compiling the unrolled form.
constexpr std::int64_t kLeastUnrolled = std::int64_t{1} << 20U;
/// A longer loop is bound by its arithmetic, and one that holds more would run out of registers.
constexpr std::size_t kMostUnrolledSteps = 128;
constexpr std::size_t kMostHeldLoads = 4;

bool is_worth_unrolling(const Loop& loop) {
  const std::size_t held = loop.reduced_loads().size();
  return loop.steps.size() <= kMostUnrolledSteps &&
         (!loop.has_row || (held > 0 && held <= kMostHeldLoads));
}

}  // namespace

void append_arguments(Device& device, const LoopSource& source, const lt_launch& launch,
                      Arguments& arguments, Scratch& table) {
  if (source.checks) arguments.insert(arguments.end(), {launch.status, launch.first_check});
  for (const int buffer : source.buffers) arguments.emplace_back(launch.buffers[buffer]);
  const std::vector<std::int64_t> numbers = resolve_all(source.numbers, launch);
  if (source.numbers_in_table) {
    table = device.table(numbers);
    arguments.emplace_back(table.get());
  } else {
    arguments.insert(arguments.end(), numbers.begin(), numbers.end());
  }
}

LoopKernel::LoopKernel(const lt_loop_program& program)
    : loop_(program), is_worth_unrolling_(is_worth_unrolling(loop_)) {}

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
  if (loop_.has_row) return launch_rows(device, launch, count);
  if (is_worth_unrolling_ && count >= kLeastUnrolled)
    return run(device, kUnrolledLoop, launch, divide_up(count, kUnrolledPoints), 1, {count});
  run(device, kWholeLoop, launch, count, 1, {count});
}

void LoopKernel::launch_rows(Device& device, const lt_launch& launch, std::int64_t count) const {
  const std::int64_t length = resolve(loop_.extents.back(), launch);
  const bool across = runs_across(launch);
  int group_size = stage(device, kWholeLoop).program->group_size;
  const auto map = [&] {
    return map_rows(count, length, across, group_size, device.hardware().compute_units);
  };
  const auto fits_registers = [&] {
    return length <= std::int64_t{kHeldElements} << map().lane_bits;
  };
  const bool is_whole = map().parts == 1;
  bool unrolls =
      is_whole && is_worth_unrolling_ && count * length >= kLeastUnrolled && fits_registers();
  unrolls = unrolls && stage(device, kUnrolledLoop).program->group_size >= group_size;
  const int whole = unrolls ? kUnrolledLoop : kWholeLoop;
  const std::vector<int> stages = is_whole ? std::vector{whole} : stages_for_parts();
  // Each stage must combine the totals in the same order, so a row's lanes fit the smallest group.
  for (const int index : stages)
    group_size = std::min(group_size, stage(device, index).program->group_size);
  const RowMapping mapping = map();
  const std::int64_t items = count << mapping.lane_bits;
  Arguments arguments = {count, length, mapping.lane_bits, std::int64_t{across ? 1 : 0}};
  if (is_whole) return run(device, whole, launch, items, 1, arguments);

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
  Scratch table;
  append_arguments(device, source, launch, arguments, table);
  device.run(*program, divide_up(items, program->group_size) * parts, arguments);
}

}  // namespace lt::gpu

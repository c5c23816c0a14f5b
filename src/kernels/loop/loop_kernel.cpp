#include "kernels/loop/loop_kernel.h"

#include <algorithm>

#include "ir/loop/loop_math.h"
#include "kernels/jit/jit.h"
#include "kernels/loop/long_rows.h"
#include "kernels/loop/short_rows.h"
#include "kernels/portable/evaluator.h"
#include "kernels/system/machine.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// A row longer than `kLongestRow` is reduced by `LongRows` in blocks of `kRowBlock`, for accuracy
/// and so that threads can share it. A strided row, which has a single lane, uses `kColumnBlock`
/// for both. That is far smaller because such a row has one accumulator, where a contiguous row has
/// dozens.
constexpr std::int64_t kLongestRow = 32768;
constexpr std::int64_t kRowBlock = 8192;
constexpr std::int64_t kColumnBlock = 512;

/// The JIT interleaves two rows of up to `kLongestPairedRow` elements, since both then stay in the
/// L1 cache. It takes `kLeastPairedRows` rows to repay setting up for two.
constexpr std::int64_t kLongestPairedRow = 512;
constexpr std::int64_t kLeastPairedRows = 8;

/// No more of the L3 cache than this is counted on, since a larger one is shared by many cores that
/// do other work.
constexpr std::int64_t kMostCachedBytes = std::int64_t{64} << 20;

/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 8;
/// Tasks split the lanes at multiples of this, which is whole cache lines for any type.
constexpr std::int64_t kLaneGrain = 64;

/// A loop that transposes runs in tiles of about this many points, so that each cache line is used
/// up while it is in the first-level cache.
constexpr std::int64_t kTilePoints = 4096;
constexpr std::int64_t kTileSteps = 32;

/// Whether the last axis is so short that the vectors had better lie along the one before it,
/// although that makes the accesses strided. A step costs the JIT about as much as this many
/// strided lanes, and the evaluator more.
bool is_too_narrow(const ir::LoopProgram& program, std::span<const std::int64_t> arguments,
                   bool is_jitted) {
  const int rank = program.rank();
  if (program.has_row || rank < 2) return false;
  const std::int64_t last = ir::resolve(program.extents[rank - 1], arguments);
  return last <= (is_jitted ? 4 : 12) &&
         ir::resolve(program.extents[rank - 2], arguments) >= std::max<std::int64_t>(8 * last, 16);
}

/// Whether some access jumps from lane to lane, and finds the neighbours of those elements in the
/// following steps.
bool transposes(const Schedule& schedule, std::span<const std::int64_t> arguments) {
  if (schedule.program.has_row) return false;
  return std::ranges::any_of(schedule.program.instructions, [&](const lt_instruction& step) {
    if (step.buffer == LT_NONE) return false;
    const auto distance = [&](int axis) {
      return std::abs(ir::resolve(schedule.stride(step.form, axis), arguments));
    };
    return distance(schedule.step_axis) == 1 && distance(schedule.lane_axis) > 1;
  });
}

/// For a loop that transposes, an outer axis that had better be the step axis, or LT_NONE.
int better_step_axis(const Schedule& schedule) {
  int found = LT_NONE;
  if (schedule.program.has_row) return found;
  for (const lt_instruction& step : schedule.program.instructions) {
    if (step.buffer == LT_NONE) continue;
    const lt_number by_lane = schedule.stride(step.form, schedule.lane_axis);
    if (by_lane.argument == LT_NONE && std::abs(by_lane.value) <= 1) continue;
    for (int axis = 0; axis <= schedule.step_axis; ++axis) {
      if (!ir::is_known(schedule.stride(step.form, axis), 1)) continue;
      if (axis == schedule.step_axis) return LT_NONE;
      found = axis;
    }
  }
  return found;
}

/// Prepares the program for the JIT. A floating-point sum of `x * x` is rewritten to have `x` as
/// both of its operands, which tells the JIT to accumulate with multiply-adds. Nothing cancels in
/// such a sum, so only its last bits change.
Schedule jit_schedule(const ir::LoopProgram& source, EngineChoice choice) {
  ir::LoopProgram program =
      ir::expand_math(source, {.doubles = true, .keep_scale = jit_has_scale(choice)});
  bool has_changed = false;
  for (lt_instruction& sum : program.instructions) {
    if (sum.opcode != LT_OP_REDUCE_SUM || !is_floating(ir::type_of(sum))) continue;
    const lt_instruction& term = program.instructions[sum.operands[0]];
    if (term.opcode != LT_OP_MUL || term.operands[0] != term.operands[1]) continue;
    sum.operands[0] = sum.operands[1] = term.operands[0];
    has_changed = true;
  }
  return Schedule(has_changed ? without_dead_code(std::move(program)) : std::move(program));
}

}  // namespace

LoopKernel::LoopKernel(const lt_loop_program& program, EngineChoice choice, std::string name)
    : source_(program),
      choice_(choice),
      name_(std::move(name)),
      jit_choice_(choice),
      schedule_(jit_schedule(source_, choice)),
      engine_(compile_jit(schedule_, choice, Traffic::cached, name_)) {
  better_step_axis_ = better_step_axis(schedule_);
  if (!engine_ && jit_has_scale(choice)) {
    jit_choice_ = EngineChoice::jit_avx2;
    schedule_ = jit_schedule(source_, jit_choice_);
    engine_ = compile_jit(schedule_, jit_choice_, Traffic::cached, name_);
  }
  jitted_ = engine_ != nullptr;
  if (!jitted_) {
    schedule_ = Schedule(ir::expand_math(source_, {.doubles = true}));
    engine_ = make_evaluator(schedule_);
  }
  for (ir::ValueId v = 0; v < schedule_.program.size(); ++v) {
    const lt_instruction& step = schedule_[v];
    if (step.opcode == LT_OP_CONSTANT) continue;
    if (step.buffer != LT_NONE && schedule_.is_streamed(v))
      bytes_per_point_ += static_cast<double>(size_of(ir::type_of(step)));
    if (ir::group_of(step.opcode) == ir::OpcodeGroup::function) nanoseconds_per_point_ += 10;
    nanoseconds_per_point_ += (step.buffer == LT_NONE ? 0.02 : 0.08) * (jitted_ ? 1 : 3);
  }
}

LoopKernel::~LoopKernel() = default;

Traffic LoopKernel::traffic_of(double points) const {
  const auto cached = static_cast<double>(std::min(machine().l3_bytes, kMostCachedBytes));
  return points * bytes_per_point_ > cached ? Traffic::streaming : Traffic::cached;
}

const Engine& LoopKernel::engine_for(Traffic traffic) const {
  if (traffic == Traffic::cached || !jitted_) return *engine_;
  std::call_once(streaming_built_,
                 [&] { streaming_ = compile_jit(schedule_, jit_choice_, traffic, name_); });
  return streaming_ ? *streaming_ : *engine_;
}

std::int64_t LoopKernel::extent(const LoopLaunch& launch, int axis) const {
  return axis == LT_NONE ? 1 : ir::resolve(source_.extents[axis], launch.arguments);
}

const LoopKernel& LoopKernel::swapped_with_step(int axis, Variant& variant) const {
  std::call_once(variant.built, [&] {
    ir::LoopProgram program = source_;
    swap_axes(program, axis, schedule_.step_axis);
    variant.kernel = std::make_unique<LoopKernel>(program.c_form(), choice_, name_);
  });
  return *variant.kernel;
}

lt_status LoopKernel::run(const LoopLaunch& launch, int threads) const {
  std::int64_t steps = 1;
  for (int axis = 0; axis <= schedule_.step_axis; ++axis) steps *= extent(launch, axis);
  const std::int64_t lanes = extent(launch, schedule_.lane_axis);
  const std::int64_t serial = extent(launch, schedule_.serial_axis);
  const bool lanes_are_row = schedule_.reduces_lanes();
  if (steps == 0 || (lanes == 0 && !lanes_are_row)) return {LT_NONE, 0};

  if (lanes_are_row ? lanes > kLongestRow : serial > kColumnBlock) {
    std::call_once(long_rows_built_,
                   [&] { long_rows_ = std::make_unique<LongRows>(source_, choice_, name_); });
    return long_rows_->run(launch, lanes_are_row ? kRowBlock : kColumnBlock, threads);
  }
  if (ShortRows::suits(source_, launch.arguments)) {
    std::call_once(short_rows_built_,
                   [&] { short_rows_ = std::make_unique<ShortRows>(source_, choice_, name_); });
    return short_rows_->run(launch, threads);
  }
  if (is_too_narrow(source_, launch.arguments, jitted_))
    return swapped_with_step(schedule_.lane_axis, narrow_).run(launch, threads);
  if (better_step_axis_ != LT_NONE && steps * lanes > kTilePoints)
    return swapped_with_step(better_step_axis_, reordered_).run(launch, threads);

  const double points = static_cast<double>(steps) * static_cast<double>(lanes * serial);
  const double nanoseconds = points * nanoseconds_per_point_;
  threads = threads_worth_using(nanoseconds, threads);
  const Engine& engine = engine_for(traffic_of(points));
  const std::int64_t wanted = task_count(nanoseconds, threads, kTasksPerThread);
  if (points > kTilePoints && transposes(schedule_, launch.arguments))
    return run_tiles(launch, steps, wanted, threads);
  if (wanted == 1) return run_box(engine, launch, {0, steps}, {0, lanes}, {0, serial});

  const std::int64_t grains = divide_up(lanes, kLaneGrain);
  const std::int64_t step_parts = std::min(steps, wanted);
  const std::int64_t lane_parts =
      lanes_are_row ? 1 : std::min(grains, divide_up(wanted, step_parts));
  SharedStatus status;
  parallel_for(step_parts * lane_parts, threads, [&](std::int64_t task) {
    const Interval part = even_part(grains, 1, lane_parts, task % lane_parts);
    status.report(run_box(engine, launch, even_part(steps, 1, step_parts, task / lane_parts),
                          {part.begin * kLaneGrain, std::min(lanes, part.end * kLaneGrain)},
                          {0, serial}));
  });
  return status.first();
}

lt_status LoopKernel::run_tiles(const LoopLaunch& launch, std::int64_t steps, std::int64_t tasks,
                                int threads) const {
  const std::int64_t lanes = extent(launch, schedule_.lane_axis);
  const std::int64_t height = std::min(extent(launch, schedule_.step_axis), kTileSteps);
  const std::int64_t width = round_up(kTilePoints / height, kLaneGrain);
  const std::int64_t across = divide_up(lanes, width);
  const std::int64_t tiles = divide_up(steps, height) * across;
  tasks = std::min(tasks, tiles);
  SharedStatus status;
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval part = even_part(tiles, 1, tasks, task);
    for (std::int64_t tile = part.begin; tile < part.end; ++tile) {
      const std::int64_t step = tile / across * height;
      const std::int64_t lane = tile % across * width;
      status.report(run_box(*engine_, launch, {step, std::min(step + height, steps)},
                            {lane, std::min(lane + width, lanes)}, {0, 1}));
    }
  });
  return status.first();
}

double LoopKernel::working_bytes(std::span<const std::int64_t> arguments) const {
  if (!source_.has_row) return 0;
  const auto length = static_cast<double>(ir::resolve(source_.extents.back(), arguments));
  if (length <= (schedule_.columns ? kColumnBlock : kLongestRow)) return 0;
  // Each reduction of a long row stores a result per block and a total. The factor of 2 covers the
  // blocks' results being reduced as a long row in turn.
  double results = 2 * ((length / (schedule_.columns ? kColumnBlock : kRowBlock)) + 2);
  for (int axis = 0; axis + 1 < source_.rank(); ++axis)
    results *= static_cast<double>(ir::resolve(source_.extents[axis], arguments));
  return results * sizeof(double) *
         static_cast<double>(std::ranges::count_if(source_.instructions, ir::is_reduction));
}

lt_status LoopKernel::run_part(const LoopLaunch& launch, Interval outer, Interval last,
                               Traffic traffic) const {
  const Engine& engine = engine_for(traffic);
  if (!schedule_.columns) return run_box(engine, launch, outer, last, {0, 1});
  const std::int64_t lanes = extent(launch, schedule_.lane_axis);
  SharedStatus status;
  while (outer.begin < outer.end) {
    const std::int64_t step = outer.begin / lanes;
    const std::int64_t end = std::min(outer.end, (step + 1) * lanes);
    status.report(run_box(engine, launch, {step, step + 1},
                          {outer.begin % lanes, end - (step * lanes)}, last));
    outer.begin = end;
  }
  return status.first();
}

/// `steps` counts through the step axis and all axes before it.
lt_status LoopKernel::run_box(const Engine& engine, const LoopLaunch& launch, Interval steps,
                              Interval lanes, Interval serial) const {
  Frame frame;
  frame.lanes = lanes.end - lanes.begin;
  frame.serial = serial.end - serial.begin;
  frame.buffers = launch.buffers.data();
  frame.arguments = launch.arguments.data();
  frame.cache_bytes = divide_up(frame.lanes, 64) * 64 * 8;
  const int forms = source_.form_count();
  if (jitted_ && schedule_.reduces_lanes() && frame.lanes <= kLongestPairedRow &&
      steps.end - steps.begin >= kLeastPairedRows)
    frame.interleaved_rows = 2;
  const std::size_t caches_at = frame.interleaved_rows * engine.scratch_bytes();
  const std::size_t cursors_at =
      caches_at + (frame.interleaved_rows * frame.cache_bytes * schedule_.cache_count);
  frame.scratch = thread_scratch(ScratchUse::loop, cursors_at + (forms * sizeof(Cursor)));
  frame.caches = frame.scratch + caches_at;
  auto* cursors = reinterpret_cast<Cursor*>(frame.scratch + cursors_at);
  frame.cursors = cursors;
  if (std::atomic<bool>* const flag = run_context().has_overwritten) *flag = true;

  const auto stride = [&](int form, int axis) {
    return ir::resolve(schedule_.stride(form, axis), launch.arguments);
  };
  const std::int64_t run_length = extent(launch, schedule_.step_axis);
  for (std::int64_t step = steps.begin; step < steps.end; step += frame.steps) {
    for (int form = 0; form < forms; ++form) {
      Cursor& cursor = cursors[form];
      cursor = {stride(form, source_.rank()), stride(form, schedule_.step_axis),
                stride(form, schedule_.lane_axis), stride(form, schedule_.serial_axis)};
      cursor.start += (lanes.begin * cursor.per_lane) + (serial.begin * cursor.per_serial);
    }
    std::int64_t rest = step;
    for (int axis = schedule_.step_axis; axis >= 0 && rest != 0; --axis) {
      const std::int64_t size = extent(launch, axis);
      for (int form = 0; form < forms; ++form)
        cursors[form].start += rest % size * stride(form, axis);
      rest /= size;
    }
    frame.steps = std::min(steps.end - step, run_length - (step == 0 ? 0 : step % run_length));
    engine.run(frame);
  }
  return frame.status;
}

}  // namespace lt::kernels

#include "kernels/portable/evaluator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "kernels/portable/tile_ops.h"
#include "kernels/system/machine.h"

namespace lt::kernels {
namespace {

using ir::ValueId;
using Kind = Schedule::Action::Kind;

/// How many accumulators a reduction along the lanes keeps.
constexpr std::int64_t kAccumulators = 64;

/// Where a value lies in scratch memory.
struct ScratchSlot {
  std::int64_t offset = 0;
  std::int64_t mask = 0;  ///< As in `TileOperand`.
  bool present = false;
};

/// One action of the schedule, with its operands and its function looked up in advance.
struct TileStep {
  Kind kind;
  lt_instruction instruction;
  int cache;
  ScratchSlot out{};
  std::array<ScratchSlot, 3> in{};
  ScratchSlot predicate{};
  TileOp op = nullptr;
  TileReduction reduction{};
};

struct TilePhase {
  bool loops = false;
  std::vector<TileStep> steps;
};

/// The part of a frame that a tile covers.
struct Position {
  std::int64_t step, lane, count, serial;
};

/// Calls `visit` with an unsigned integer as wide as `type`.
template <class Visit>
void with_width(DType type, const Visit& visit) {
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

void fill(std::byte* out, DType type, std::int64_t bits, std::int64_t count) {
  with_width(type, [&]<class T>(T) {
    std::fill_n(reinterpret_cast<T*>(out), count, static_cast<T>(bits));
  });
}

/// Copies the first element over the rest of its chunk.
void broadcast(std::byte* out, DType type) {
  with_width(type, [&]<class T>(T first) {
    std::memcpy(&first, out, sizeof(T));
    std::fill_n(reinterpret_cast<T*>(out), kChunk, first);
  });
}

template <class T>
T lane_of(const Frame& frame, const ScratchSlot& slot, std::int64_t i) {
  return reinterpret_cast<const T*>(frame.scratch + slot.offset)[i & slot.mask];
}

bool is_active(const Frame& frame, const TileStep& step, std::int64_t i) {
  return !step.predicate.present || lane_of<std::uint8_t>(frame, step.predicate, i) != 0;
}

std::int64_t first_index(const Cursor& cursor, const Position& at) {
  return cursor.start + (at.step * cursor.per_step) + (at.lane * cursor.per_lane) +
         (at.serial * cursor.per_serial);
}

template <class T>
void transfer(const Frame& frame, const TileStep& step, const Position& at, std::int64_t count) {
  const Cursor& cursor = frame.cursors[step.instruction.form];
  const bool loads = step.instruction.opcode == LT_OP_LOAD;
  T* memory = reinterpret_cast<T*>(frame.buffers[step.instruction.buffer]);
  T* out = reinterpret_cast<T*>(frame.scratch + step.out.offset);
  const std::int64_t first = first_index(cursor, at);
  const auto index = [&](std::int64_t i) {
    return first + (i * cursor.per_lane) +
           (step.in[0].present ? lane_of<std::int64_t>(frame, step.in[0], i) : 0);
  };
  const bool regular =
      step.in[0].mask == 0 && step.predicate.mask == 0 && is_active(frame, step, 0);
  if (regular && loads) {
    const T* source = memory + index(0);
    const std::int64_t stride = cursor.per_lane;
    if (stride == 1) return static_cast<void>(std::memcpy(out, source, count * sizeof(T)));
    for (std::int64_t i = 0; i < count; ++i) out[i] = source[i * stride];
  } else if (regular && step.in[1].mask != 0) {
    T* target = memory + index(0);
    const T* source = reinterpret_cast<const T*>(frame.scratch + step.in[1].offset);
    const std::int64_t stride = cursor.per_lane;
    if (stride == 1) return static_cast<void>(std::memcpy(target, source, count * sizeof(T)));
    for (std::int64_t i = 0; i < count; ++i) target[i * stride] = source[i];
  } else if (loads) {
    for (std::int64_t i = 0; i < count; ++i)
      out[i] = is_active(frame, step, i) ? memory[index(i)] : 0;
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      if (is_active(frame, step, i)) memory[index(i)] = lane_of<T>(frame, step.in[1], i);
    }
  }
}

void check(Frame& frame, const TileStep& step, std::int64_t count) {
  for (std::int64_t i = 0; i < count && frame.status.check == LT_NONE; ++i) {
    if (lane_of<std::uint8_t>(frame, step.in[0], i) == 0 && is_active(frame, step, i)) {
      frame.status = {step.instruction.immediate.value,
                      lane_of<std::int64_t>(frame, step.in[1], i)};
    }
  }
}

class Evaluator final : public Engine {
 public:
  explicit Evaluator(const Schedule& schedule)
      : columns_(schedule.columns),
        // Sixteen tiles of the widest type fill the cache. Most values are narrower.
        tile_(std::clamp<std::int64_t>(std::bit_floor<std::uint64_t>(machine().l1_bytes / 64), 256,
                                       1024)) {
    std::vector<ScratchSlot> slots(schedule.program.instructions.size());
    for (const ValueId v : schedule.constants) {
      slots[v] = reserve(kChunk, 0);
      constants_.push_back({Kind::compute, schedule[v], LT_NONE, slots[v]});
    }
    std::vector<ScratchSlot> spare;
    for (const Schedule::Phase& phase : schedule.phases) add_phase(schedule, phase, slots, spare);
  }

  std::size_t scratch_bytes() const override { return scratch_bytes_; }

  void run(Frame& frame) const override {
    for (const TileStep& constant : constants_) {
      const lt_number& bits = constant.instruction.immediate;
      fill(frame.scratch + constant.out.offset, ir::type_of(constant.instruction),
           bits.argument == LT_NONE ? bits.value : frame.arguments[bits.argument], kChunk);
    }
    for (std::int64_t step = 0; step < frame.steps; ++step) {
      if (!columns_) {
        run_phases(frame, {step, 0, 1, 0});
        continue;
      }
      for (std::int64_t lane = 0; lane < frame.lanes; lane += tile_) {
        run_phases(frame, {step, lane, std::min(tile_, frame.lanes - lane), 0});
      }
    }
  }

 private:
  ScratchSlot reserve(std::int64_t elements, std::int64_t mask) {
    const ScratchSlot slot{scratch_bytes_, mask, true};
    // The extra line keeps tiles from falling into the same cache sets.
    scratch_bytes_ += (elements * 8) + (elements > kChunk ? 64 : 0);
    return slot;
  }

  /// A loop's tiles are recycled through `spare` as soon as their values have been used.
  void add_phase(const Schedule& schedule, const Schedule::Phase& phase,
                 std::vector<ScratchSlot>& slots, std::vector<ScratchSlot>& spare) {
    TilePhase& result = phases_.emplace_back(TilePhase{phase.loops, {}});
    const auto last_uses = schedule.last_uses(phase);
    std::vector<bool> borrowed(slots.size());
    for (std::size_t i = 0; i < phase.actions.size(); ++i) {
      const auto [kind, v] = phase.actions[i];
      const lt_instruction& instruction = schedule[v];
      const std::int64_t mask = schedule.by_lane[v] ? -1 : 0;
      if (ir::has_effect(instruction)) {
        slots[v].mask = mask;
      } else if (ir::is_reduction(instruction)) {
        slots[v] = reserve(columns_ ? tile_ : kAccumulators, mask);
      } else if (kind != Kind::save) {
        borrowed[v] = phase.loops && mask != 0;
        if (borrowed[v] && !spare.empty()) {
          slots[v] = spare.back();
          spare.pop_back();
        } else {
          slots[v] = reserve(mask != 0 ? tile_ : kChunk, mask);
        }
      }
      result.steps.push_back(make_step(schedule, kind, v, slots));
      for (const ValueId done : last_uses[i]) {
        if (borrowed[done]) spare.push_back(slots[done]);
      }
    }
  }

  static TileStep make_step(const Schedule& schedule, Kind kind, ValueId v,
                            const std::vector<ScratchSlot>& slots) {
    const lt_instruction& instruction = schedule[v];
    TileStep step{kind, instruction, schedule.cache[v], slots[v]};
    if (kind != Kind::compute) return step;
    const auto slot_of = [&](ValueId input) {
      return input == LT_NONE ? ScratchSlot{} : slots[input];
    };
    std::ranges::transform(instruction.operands, step.in.begin(), slot_of);
    step.predicate = slot_of(instruction.predicate);
    if (ir::is_reduction(instruction)) {
      step.reduction = find_tile_reduction(instruction);
    } else if (instruction.form == LT_NONE && instruction.opcode != LT_OP_CHECK) {
      step.op = find_tile_op(instruction, ir::type_of(schedule[instruction.operands[0]]));
    }
    return step;
  }

  void run_phases(Frame& frame, const Position& at) const {
    for (const TilePhase& phase : phases_) {
      if (phase.loops) {
        run_loop(frame, phase, at);
      } else {
        for (const TileStep& step : phase.steps) run_step(frame, step, at);
      }
    }
  }

  void run_loop(Frame& frame, const TilePhase& phase, Position at) const {
    const std::int64_t totals =
        columns_ ? at.count
                 : std::min<std::int64_t>(kAccumulators, std::bit_ceil<std::uint64_t>(frame.lanes));
    for (const TileStep& step : phase.steps) {
      if (!ir::is_reduction(step.instruction)) continue;
      fill(frame.scratch + step.out.offset, ir::type_of(step.instruction),
           ir::identity_bits(step.instruction), totals);
    }
    for (; columns_ && at.serial < frame.serial; ++at.serial) {
      for (const TileStep& step : phase.steps) run_step(frame, step, at);
    }
    for (; !columns_ && at.lane < frame.lanes; at.lane += tile_) {
      at.count = std::min(tile_, frame.lanes - at.lane);
      for (const TileStep& step : phase.steps) run_step(frame, step, at);
    }
    for (const TileStep& step : phase.steps) {
      if (!ir::is_reduction(step.instruction) || step.out.mask != 0) continue;
      if (!columns_) step.reduction.finish(frame.scratch + step.out.offset, totals);
      broadcast(frame.scratch + step.out.offset, ir::type_of(step.instruction));
    }
  }

  void run_step(Frame& frame, const TileStep& step, const Position& at) const {
    const lt_instruction& instruction = step.instruction;
    const DType type = ir::type_of(instruction);
    std::byte* out = frame.scratch + step.out.offset;
    const std::int64_t count = step.out.mask != 0 ? at.count : 1;
    const auto operand = [&](int i) {
      return TileOperand{frame.scratch + step.in[i].offset, step.in[i].mask};
    };
    if (step.op != nullptr) {
      step.op(out, {operand(0), operand(1), operand(2)}, count);
    } else if (step.kind != Kind::compute) {
      std::byte* cached =
          frame.caches + (step.cache * frame.cache_bytes) + (at.lane * size_of(type));
      const bool saves = step.kind == Kind::save;
      std::memcpy(saves ? cached : out, saves ? out : cached, count * size_of(type));
    } else if (ir::is_reduction(instruction)) {
      return step.reduction.accumulate(out, operand(0), at.count,
                                       (columns_ ? tile_ : kAccumulators) - 1);
    } else if (instruction.opcode == LT_OP_CHECK) {
      check(frame, step, count);
    } else if (instruction.opcode == LT_OP_INDEX) {
      const Cursor cursor = frame.cursors[instruction.form];
      const std::int64_t first = first_index(cursor, at);
      auto* indices = reinterpret_cast<std::int64_t*>(out);
      for (std::int64_t i = 0; i < count; ++i) indices[i] = first + (i * cursor.per_lane);
    } else {
      with_width(type, [&]<class T>(T) { transfer<T>(frame, step, at, count); });
    }
    if (step.out.present && step.out.mask == 0) broadcast(out, type);
  }

  bool columns_;
  std::int64_t tile_;
  std::int64_t scratch_bytes_ = 0;
  std::vector<TileStep> constants_;
  std::vector<TilePhase> phases_;
};

}  // namespace

std::unique_ptr<Engine> make_evaluator(const Schedule& schedule) {
  return std::make_unique<Evaluator>(schedule);
}

}  // namespace lt::kernels

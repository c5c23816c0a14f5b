#include "kernels/loop/long_rows.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/system/memory.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using ir::known;
using ir::LoopProgram;
using ir::ValueId;

lt_instruction access(lt_opcode opcode, DType type, int buffer, int form, ValueId value = LT_NONE) {
  lt_instruction step = ir::instruction(opcode, type, LT_NONE, value);
  step.buffer = buffer;
  step.form = form;
  return step;
}

/// Returns the program without the stores and checks that `keep` rejects, and without what only
/// those needed.
template <class Keep>
LoopProgram with_effects(LoopProgram program, const Keep& keep) {
  for (ValueId v = 0; v < program.size(); ++v) {
    lt_instruction& step = program.instructions[v];
    if (ir::has_effect(step) && !keep(v)) step = ir::instruction(LT_OP_CONSTANT, boolean);
  }
  return without_dead_code(std::move(program));
}

/// Reduces buffer 0, of [blocks, rows], into buffer 1. The arguments are rows and blocks.
LoopProgram combining(const lt_instruction& reduction) {
  const DType type = ir::type_of(reduction);
  LoopProgram program;
  program.extents = {{0, 0}, {0, 1}};
  program.has_row = true;
  program.forms = {known(1), {0, 0}, known(0), known(1), known(0), known(0)};
  program.instructions = {access(LT_OP_LOAD, type, 0, 0),
                          ir::instruction(static_cast<lt_opcode>(reduction.opcode), type, 0),
                          access(LT_OP_STORE, type, 1, 1, 1)};
  return program;
}

}  // namespace

LongRows::LongRows(const LoopProgram& program, EngineChoice choice, const std::string& name)
    : program_(program),
      first_buffer_(program.usage().buffers),
      first_argument_(program.usage().arguments),
      dense_form_(program.form_count()) {
  const auto compile = [&](const LoopProgram& part) {
    return std::make_unique<LoopKernel>(part.c_form(), choice, name);
  };
  const std::vector<int> passes = passes_before(program);
  for (ValueId v = 0; v < program.size(); ++v) {
    const lt_instruction& step = program.instructions[v];
    if (ir::is_reduction(step)) reductions_.push_back({v, passes[v] - 1, compile(combining(step))});
  }
  const int row = program.rank() - 1;
  for (int axis = 0; axis < row; ++axis) {
    program_.forms.push_back(axis == row - 1 ? known(1) : lt_number{0, first_argument_ + axis});
  }
  program_.forms.insert(program_.forms.end(), 2, known(0));

  const int pass_count = std::ranges::max(passes);
  for (int pass = 0; pass < pass_count; ++pass) {
    LoopProgram part = with_totals(pass);
    for (int r = 0; r < std::ssize(reductions_); ++r) {
      const ValueId v = reductions_[r].value;
      if (reductions_[r].pass != pass) continue;
      part.instructions.push_back(access(LT_OP_STORE, ir::type_of(part.instructions[v]),
                                         first_buffer_ + (2 * r), dense_form_, v));
    }
    passes_.push_back(compile(with_effects(part, [&](ValueId v) { return v >= program.size(); })));
  }

  // What happens once per row comes last, as it may overwrite something that the rest loads.
  const std::vector<bool> in_row = varies_along(program, row);
  for (const bool along_row : {true, false}) {
    LoopProgram part =
        with_effects(with_totals(pass_count), [&](ValueId v) { return in_row[v] == along_row; });
    part.has_row = false;
    if (!along_row) part.extents.back() = known(1);
    if (row > 0 && (!along_row || runs_across_rows(program)))
      swap_axes(part, part.rank() - 2, part.rank() - 1);
    if (part.size() > 0) effects_.push_back(compile(part));
  }
}

LoopProgram LongRows::with_totals(int finished_passes) const {
  LoopProgram part = program_;
  for (int r = 0; r < std::ssize(reductions_); ++r) {
    if (reductions_[r].pass >= finished_passes) continue;
    lt_instruction& step = part.instructions[reductions_[r].value];
    step = access(LT_OP_LOAD, ir::type_of(step), first_buffer_ + (2 * r) + 1, dense_form_);
  }
  return part;
}

lt_status LongRows::run(const LoopLaunch& launch, std::int64_t block, int threads) const {
  const int row = program_.rank() - 1;
  std::vector<std::int64_t> arguments(launch.arguments.begin(), launch.arguments.end());
  arguments.resize(first_argument_ + row);
  std::int64_t rows = 1;
  for (int axis = row; axis-- > 0;) {
    arguments[first_argument_ + axis] = rows;
    rows *= ir::resolve(program_.extents[axis], launch.arguments);
  }
  const std::int64_t length = ir::resolve(program_.extents[row], launch.arguments);
  const std::int64_t blocks = (length + block - 1) / block;

  std::vector<std::byte*> buffers(launch.buffers.begin(), launch.buffers.begin() + first_buffer_);
  std::vector<Block> storage;
  const auto row_bytes = [&](const Reduction& reduction) {
    return rows * size_of(ir::type_of(program_.instructions[reduction.value]));
  };
  for (const Reduction& reduction : reductions_) {
    buffers.push_back(storage.emplace_back(blocks * row_bytes(reduction)).data());
    buffers.push_back(storage.emplace_back(row_bytes(reduction)).data());
  }

  for (int pass = 0; pass < std::ssize(passes_); ++pass) {
    const LoopKernel& kernel = *passes_[pass];
    const double points = static_cast<double>(rows) * static_cast<double>(length);
    const double nanoseconds = points * kernel.nanoseconds_per_point();
    const int used = threads_worth_using(nanoseconds, threads);
    const std::int64_t parts = std::min(rows, divide_up(task_count(nanoseconds, used, 4), blocks));
    parallel_for(blocks * parts, used, [&](std::int64_t task) {
      const std::int64_t b = task / parts;
      const std::int64_t part = task % parts;
      std::vector<std::byte*> shifted = buffers;
      for (std::size_t r = 0; r < reductions_.size(); ++r) {
        shifted[first_buffer_ + (2 * r)] += b * row_bytes(reductions_[r]);
      }
      kernel.run_part({shifted, arguments}, {rows * part / parts, rows * (part + 1) / parts},
                      {b * block, std::min(length, (b + 1) * block)}, kernel.traffic_of(points));
    });
    for (std::size_t r = 0; r < reductions_.size(); ++r) {
      if (reductions_[r].pass != pass) continue;
      const std::array sizes = {rows, blocks};
      reductions_[r].combine->run({std::span(buffers).subspan(first_buffer_ + (2 * r), 2), sizes},
                                  threads);
    }
  }
  SharedStatus status;
  for (const auto& kernel : effects_) status.report(kernel->run({buffers, arguments}, threads));
  return status.first();
}

}  // namespace lt::kernels

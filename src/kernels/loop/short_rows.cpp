#include "kernels/loop/short_rows.h"

#include <algorithm>
#include <cstring>

#include "kernels/system/memory.h"

namespace lt::kernels {
namespace {

using ir::is_known;
using ir::known;

/// A row up to this long cannot fill the widest vector, of 16 floats.
constexpr std::int64_t kLongestRow = 15;
/// This many rows are joined, which makes a whole number of unrolled vectors for any row length.
constexpr std::int64_t kJoinedRows = 64;
/// Fewer rows would not repay repeating the operands.
constexpr std::int64_t kLeastRows = 16 * kJoinedRows;

bool is_repeated(const ir::LoopProgram& program, const lt_instruction& step) {
  return step.opcode == LT_OP_LOAD && step.operands[0] == LT_NONE && step.predicate == LT_NONE &&
         is_known(program.stride(step.form, 0), 0);
}

}  // namespace

bool ShortRows::suits(const ir::LoopProgram& program, std::span<const std::int64_t> arguments) {
  if (program.has_row || program.rank() != 2) return false;
  const lt_number& length = program.extents[1];
  if (length.argument != LT_NONE || length.value > kLongestRow ||
      ir::resolve(program.extents[0], arguments) < kLeastRows)
    return false;
  return std::ranges::all_of(program.instructions, [&](const lt_instruction& step) {
    return step.form == LT_NONE || is_repeated(program, step) ||
           (is_known(program.stride(step.form, 0), length.value) &&
            is_known(program.stride(step.form, 1), 1));
  });
}

ShortRows::ShortRows(const ir::LoopProgram& program, EngineChoice choice, const std::string& name)
    : program_(program), usage_(program.usage()) {
  const std::int64_t length = kJoinedRows * program.extents[1].value;
  ir::LoopProgram joined = program;
  joined.extents = {{0, usage_.arguments}, known(length)};
  for (lt_instruction& step : joined.instructions) {
    if (step.form == LT_NONE) continue;
    const bool repeated = is_repeated(program, step);
    const lt_number offset = repeated ? known(0) : program.stride(step.form, 2);
    if (repeated) {
      repeated_.push_back(step);
      step.buffer = usage_.buffers + static_cast<int>(repeated_.size()) - 1;
    }
    step.form = joined.form_count();
    joined.forms.insert(joined.forms.end(), {known(repeated ? 0 : length), known(1), offset});
  }
  joined_ = std::make_unique<LoopKernel>(joined.c_form(), choice, name);
}

lt_status ShortRows::run(const LoopLaunch& launch, int threads) const {
  const auto number = [&](const lt_number& n) { return ir::resolve(n, launch.arguments); };
  const std::int64_t rows = number(program_.extents[0]);
  const std::int64_t length = program_.extents[1].value;
  std::vector<std::int64_t> arguments(launch.arguments.begin(),
                                      launch.arguments.begin() + usage_.arguments);
  const std::int64_t whole = arguments.emplace_back(rows / kJoinedRows);

  std::vector<std::byte*> buffers(launch.buffers.begin(), launch.buffers.begin() + usage_.buffers);
  std::vector<Block> repeats;
  for (const lt_instruction& load : repeated_) {
    const std::size_t size = size_of(ir::type_of(load));
    std::byte* to = buffers.emplace_back(repeats.emplace_back(kJoinedRows * length * size).data());
    for (std::int64_t i = 0; i < kJoinedRows * length; ++i) {
      const std::int64_t from = number(program_.stride(load.form, 2)) +
                                (i % length * number(program_.stride(load.form, 1)));
      std::memcpy(to + (i * size), buffers[load.buffer] + (from * size), size);
    }
  }
  SharedStatus status;
  status.report(joined_->run({buffers, arguments}, threads));
  if (const std::int64_t rest = rows % kJoinedRows; rest > 0) {
    arguments.back() = whole + 1;
    status.report(joined_->run_part({buffers, arguments}, {whole, whole + 1}, {0, rest * length}));
  }
  return status.first();
}

}  // namespace lt::kernels

#include "ir/kernel.h"

namespace lt::ir {

std::vector<std::int64_t> fingerprint(const Kernel& kernel) {
  std::vector<std::int64_t> words = {static_cast<int>(kernel.large.value_or(Op::parameter)),
                                     static_cast<int>(kernel.dtype),
                                     kernel.result,
                                     kernel.option,
                                     static_cast<int>(kernel.precision),
                                     kernel.loop.has_row ? 1 : 0,
                                     kernel.loop.size()};
  const auto add = [&](const std::vector<lt_number>& numbers) {
    words.push_back(std::ssize(numbers));
    for (const lt_number& number : numbers)
      words.insert(words.end(), {number.value, number.argument});
  };
  words.push_back(std::ssize(kernel.results));
  words.insert(words.end(), kernel.results.begin(), kernel.results.end());
  add({kernel.value});
  add(kernel.result_sizes);
  add(kernel.strides);
  add(kernel.loop.extents);
  add(kernel.loop.forms);
  for (const lt_instruction& step : kernel.loop.instructions) {
    words.insert(words.end(), {step.opcode, step.type, step.operands[0], step.operands[1],
                               step.operands[2], step.predicate, step.buffer, step.form,
                               step.immediate.value, step.immediate.argument});
  }
  for (const KernelOperand& operand : kernel.operands) {
    words.insert(words.end(), {operand.buffer, static_cast<int>(operand.dtype),
                               operand.constant ? 1 : 0, operand.given ? 1 : 0});
    add(operand.sizes);
    add(operand.strides);
    add({operand.offset});
  }
  return words;
}

}  // namespace lt::ir

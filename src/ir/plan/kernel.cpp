#include "ir/plan/kernel.h"

namespace lt::ir {

std::vector<std::int64_t> fingerprint(const Kernel& kernel) {
  std::vector<std::int64_t> words = {reinterpret_cast<std::intptr_t>(kernel.primitive.operator->()),
                                     static_cast<std::int64_t>(kernel.attributes.hash()),
                                     static_cast<int>(kernel.dtype),
                                     static_cast<int>(kernel.precision),
                                     kernel.loop.has_row ? 1 : 0,
                                     kernel.loop.size(),
                                     std::ssize(kernel.operands),
                                     std::ssize(kernel.results),
                                     std::ssize(kernel.argument_bounds)};
  const auto add = [&](const std::vector<lt_number>& numbers) {
    words.push_back(std::ssize(numbers));
    for (const lt_number& number : numbers)
      words.insert(words.end(), {number.value, number.argument});
  };
  add(kernel.loop.extents);
  add(kernel.loop.forms);
  for (const lt_instruction& step : kernel.loop.instructions) {
    words.insert(words.end(), {step.opcode, step.type, step.operands[0], step.operands[1],
                               step.operands[2], step.predicate, step.buffer, step.form,
                               step.immediate.value, step.immediate.argument});
  }
  for (const KernelOperand& operand : kernel.operands) {
    words.insert(words.end(), {operand.buffer, static_cast<int>(operand.dtype),
                               operand.is_constant ? 1 : 0, operand.is_parameter ? 1 : 0});
    add(operand.sizes);
    add(operand.strides);
    add({operand.offset});
  }
  for (const KernelResult& result : kernel.results) {
    words.insert(words.end(), {result.buffer, static_cast<int>(result.dtype)});
    add(result.sizes);
  }
  words.insert(words.end(), kernel.argument_bounds.begin(), kernel.argument_bounds.end());
  words.insert(words.end(), kernel.name.begin(), kernel.name.end());
  return words;
}

}  // namespace lt::ir

#include "ir/plan/work.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace lt::ir {
namespace {

class Tally {
 public:
  Tally(const Kernel& kernel, std::vector<std::int64_t> arguments, std::size_t buffers)
      : read(buffers), written(buffers), kernel_(&kernel), arguments_(std::move(arguments)) {
    add_loop();
    if (kernel.primitive) add_primitive();
  }

  std::vector<double> read, written;  ///< Bytes of each buffer, with some counted twice.
  double flops = 0;

 private:
  double number(const lt_number& number) const {
    return static_cast<double>(resolve(number, arguments_));
  }

  /// An instruction counts once for each point of the axes that it varies along.
  void add_loop() {
    const LoopProgram& loop = kernel_->loop;
    std::vector<std::vector<bool>> axes;
    for (const lt_instruction& step : loop.instructions) {
      std::vector<bool> varies(loop.rank());
      double points = 1;
      for (int axis = 0; axis < loop.rank(); ++axis) {
        varies[axis] = step.form != LT_NONE && number(loop.stride(step.form, axis)) != 0;
        for_each_input(step,
                       [&](ValueId input) { varies[axis] = varies[axis] || axes[input][axis]; });
        if (varies[axis] || number(loop.extents[axis]) == 0) points *= number(loop.extents[axis]);
      }
      if (is_reduction(step)) varies.back() = false;
      axes.push_back(std::move(varies));
      const double bytes = points * static_cast<double>(size_of(type_of(step)));
      // An epilogue finds the result of its primitive in cache.
      if (step.opcode == LT_OP_LOAD &&
          (!kernel_->primitive || step.buffer != kernel_->results[0].buffer))
        read[step.buffer] += bytes;
      if (step.opcode == LT_OP_STORE) written[step.buffer] += bytes;
      if (is_arithmetic(step.opcode) && is_floating(type_of(step)))
        flops += step.opcode == LT_OP_FMA ? 2 * points : points;
    }
  }

  void add_primitive() {
    std::vector<std::vector<double>> sizes;
    for (const KernelOperand& operand : kernel_->operands) {
      auto bytes = static_cast<double>(size_of(operand.dtype));
      sizes.emplace_back();
      for (std::size_t i = 0; i < operand.sizes.size(); ++i) {
        sizes.back().push_back(number(operand.sizes[i]));
        if (number(operand.strides[i]) != 0) bytes *= sizes.back().back();
      }
      read[operand.buffer] += bytes;
    }
    double elements = 0;
    for (const KernelResult& result : kernel_->results) {
      elements = 1;
      for (const lt_number& size : result.sizes) elements *= number(size);
      if (result.buffer == LT_NONE || kernel_->has_epilogue) continue;
      written[result.buffer] = kernel_->primitive->edits_operand
                                   ? read[kernel_->operands.back().buffer]
                                   : elements * static_cast<double>(size_of(result.dtype));
    }
    if (kernel_->primitive->flops != nullptr) flops += kernel_->primitive->flops(sizes, elements);
  }

  const Kernel* kernel_;
  std::vector<std::int64_t> arguments_;
};

}  // namespace

Work work_of(const Plan& plan, const Step& step,
             const std::function<std::int64_t(const Dim&)>& number) {
  std::vector<std::int64_t> arguments(step.arguments.size());
  std::ranges::transform(step.arguments, arguments.begin(), number);
  const Tally tally(*step.kernel, std::move(arguments), step.accesses.size());
  Work work{0, tally.flops};
  for (std::size_t i = 0; i < step.accesses.size(); ++i) {
    const Access& access = step.accesses[i];
    const auto whole = static_cast<double>(number(plan.buffer_bytes[access.buffer]));
    work.bytes += std::min(tally.read[i], whole) + std::min(tally.written[i], whole);
    if (access.starts_as != kNoBuffer) work.bytes += 2 * whole;
  }
  return work;
}

}  // namespace lt::ir

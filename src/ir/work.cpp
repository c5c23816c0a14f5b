#include "ir/work.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace lt::ir {
namespace {

class Tally {
 public:
  Tally(const Kernel& kernel, std::vector<std::int64_t> arguments, std::size_t buffers)
      : read(buffers), written(buffers), kernel_(&kernel), arguments_(std::move(arguments)) {
    add_loop();
    if (kernel.large) add_large(*kernel.large);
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
      // An epilogue finds its product in cache.
      if (step.opcode == LT_OP_LOAD && (!kernel_->large || step.buffer != kernel_->result))
        read[step.buffer] += bytes;
      if (step.opcode == LT_OP_STORE) written[step.buffer] += bytes;
      if (step.opcode >= LT_OP_NEG && is_floating(type_of(step)))
        flops += step.opcode == LT_OP_FMA ? 2 * points : points;
    }
  }

  void add_large(Op op) {
    for (const KernelOperand& operand : kernel_->operands) {
      auto bytes = static_cast<double>(size_of(operand.dtype));
      for (std::size_t i = 0; i < operand.sizes.size(); ++i)
        bytes *= number(operand.strides[i]) != 0 ? number(operand.sizes[i]) : 1;
      read[operand.buffer] += bytes;
    }
    double results = 1;
    for (const lt_number& size : kernel_->result_sizes) results *= number(size);
    if (op == Op::scatter) {
      written[kernel_->result] = read[kernel_->operands.back().buffer];
    } else if (kernel_->results.empty() && kernel_->loop.size() == 0) {
      written[kernel_->result] = results * static_cast<double>(size_of(kernel_->dtype));
    }
    for (const int buffer : kernel_->results) {
      if (buffer != LT_NONE) written[buffer] = std::numeric_limits<double>::infinity();
    }
    const auto size = [&](int operand, int back) {
      return number(kernel_->operands[operand].sizes.end()[-back]);
    };
    if (op == Op::matmul) flops += 2 * results * size(0, 1);
    if (op == Op::convolution) flops += 2 * results * size(1, 3) * size(1, 2) * size(1, 1);
    if (op == Op::attention) {
      const double scores = size(0, 4) * size(0, 3) * size(0, 2) * size(1, 2);
      flops += 2 * scores * (size(0, 1) + size(2, 1));
    }
  }

  const Kernel* kernel_;
  std::vector<std::int64_t> arguments_;
};

}  // namespace

Work work_of(const Plan& plan, const Step& step, const Kernel& kernel,
             const std::function<std::int64_t(const Dim&)>& number) {
  std::vector<std::int64_t> arguments(step.arguments.size());
  std::ranges::transform(step.arguments, arguments.begin(), number);
  const Tally tally(kernel, std::move(arguments), step.accesses.size());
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

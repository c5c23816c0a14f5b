#include "device/cpu/cpu_kernel.h"

#include <algorithm>
#include <array>

#include "device/cpu/host_buffer.h"
#include "device/cpu/large_kernels.h"
#include "device/cpu/linalg_kernels.h"
#include "kernels/loop/loop_kernel.h"
#include "kernels/matmul/matmul.h"
#include "kernels/standard_floats.h"

namespace lt::device {
namespace {

/// Whether every launch multiplies by one and the same matrix.
bool is_weight(const ir::KernelOperand& operand) {
  const auto is_fixed = [](const lt_number& number) { return number.argument == LT_NONE; };
  const std::size_t batch = operand.sizes.size() - 2;
  for (std::size_t i = 0; i < operand.sizes.size(); ++i) {
    const bool same = i < batch
                          ? ir::is_known(operand.strides[i], 0) || ir::is_known(operand.sizes[i], 1)
                          : is_fixed(operand.strides[i]) && is_fixed(operand.sizes[i]);
    if (!same) return false;
  }
  return operand.constant && is_fixed(operand.offset);
}

class CpuKernel final : public Executable {
 public:
  CpuKernel(const ir::Kernel& kernel, kernels::EngineChoice engine)
      : kernel_(kernel),
        keeps_packed_(kernel.large == ir::Op::matmul && is_weight(kernel.operands[1])) {
    if (kernel.loop.size() > 0)
      loop_ = std::make_unique<kernels::LoopKernel>(kernel.loop.c_form(), engine, kernel.name);
    kernel_.loop = {};
  }

  lt_status launch(const Launch& launch) const override {
    [[maybe_unused]] const kernels::StandardFloats floats;
    std::array<std::byte*, 16> few{};
    std::vector<std::byte*> many(launch.buffers.size() > few.size() ? launch.buffers.size() : 0);
    const std::span<std::byte*> pointers =
        many.empty() ? std::span(few.data(), launch.buffers.size()) : many;
    std::ranges::transform(launch.buffers, pointers.begin(), [](const Binding& binding) {
      return on_host(*binding.buffer).data() + binding.offset;
    });
    if (!kernel_.large) return loop_->run({pointers, launch.arguments}, launch.threads);
    if (kernel_.large == ir::Op::matmul) return matmul(launch, pointers);
    const LargeLaunch large{&kernel_, launch.arguments, pointers, launch.threads};
    if (is_linalg(*kernel_.large)) return run_linalg(large);
    run_large(large);
    return {LT_NONE, 0};
  }

  double working_bytes(std::span<const std::int64_t> arguments, int threads) const override {
    if (!kernel_.large) return loop_->working_bytes(arguments);
    return keeps_packed_ ? 0 : large_working_bytes(kernel_, arguments, threads);
  }

 private:
  const kernels::PackedMatrix* packed(const Launch& launch, const Operand& b) const {
    HostBuffer& buffer = on_host(*launch.buffers[kernel_.operands[1].buffer].buffer);
    if (const kernels::PackedMatrix* found = buffer.find_packed(b.key())) return found;
    return buffer.keep_packed(b.key(), kernels::pack_matrix(kernel_.dtype, b.strided(), b.size(2),
                                                            b.size(1), launch.threads));
  }

  lt_status matmul(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand a(kernel_.operands[0], launch.arguments, pointers);
    const Operand b(kernel_.operands[1], launch.arguments, pointers);
    kernels::SharedStatus status;
    const auto epilogue = [&](const kernels::Tile& tile) {
      status.report(loop_->run_part({pointers, launch.arguments}, {tile.row_begin, tile.row_end},
                                    {tile.column_begin, tile.column_end}));
    };
    kernels::Matmul product{.dtype = kernel_.dtype,
                            .batch = a.batch(),
                            .m = a.size(2),
                            .n = b.size(1),
                            .k = a.size(1),
                            .a = a.strided(),
                            .b = b.strided(),
                            .packed_b = keeps_packed_ ? packed(launch, b) : nullptr,
                            .c = pointers[kernel_.result],
                            .epilogue = {}};
    if (loop_) product.epilogue = epilogue;
    kernels::matmul(product, launch.threads);
    return status.first();
  }

  ir::Kernel kernel_;
  bool keeps_packed_;
  std::unique_ptr<const kernels::LoopKernel> loop_;
};

}  // namespace

std::unique_ptr<Executable> compile_for_cpu(const ir::Kernel& kernel,
                                            kernels::EngineChoice engine) {
  return std::make_unique<CpuKernel>(kernel, engine);
}

}  // namespace lt::device

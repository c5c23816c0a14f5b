#include "device/cpu/cpu_kernel.h"

#include <algorithm>
#include <array>

#include "device/cpu/host_buffer.h"
#include "device/cpu/large_kernels.h"
#include "device/cpu/linalg_kernels.h"
#include "device/cpu/weights.h"
#include "kernels/loop/loop_kernel.h"
#include "kernels/matmul/matmul.h"
#include "kernels/system/standard_floats.h"

namespace lt::device {
namespace {

/// A smaller matrix is packed in no time.
constexpr std::size_t kLeastKeptBytes = 4096;

class CpuKernel final : public Executable {
 public:
  CpuKernel(const ir::Kernel& kernel, kernels::EngineChoice engine)
      : kernel_(kernel),
        keeps_packed_(kernel.large == ir::Op::matmul && is_weight(kernel.operands[1])),
        may_keep_packed_(kernel.large == ir::Op::matmul && kernel.operands[1].given &&
                         is_one_matrix(kernel.operands[1])) {
    if (kernel.loop.size() > 0)
      loop_ = std::make_unique<kernels::LoopKernel>(kernel.loop.c_form(), engine, kernel.name);
    kernel_.loop = {};
  }

  lt_status launch(const Launch& launch) const override {
    [[maybe_unused]] const kernels::StandardFloats floats;
    std::array<std::byte*, 16> few;
    std::vector<std::byte*> many(launch.buffers.size() > few.size() ? launch.buffers.size() : 0);
    const std::span<std::byte*> pointers =
        many.empty() ? std::span(few.data(), launch.buffers.size()) : many;
    std::ranges::transform(launch.buffers, pointers.begin(), [](const Binding& binding) {
      return on_host(*binding.buffer).data() + binding.offset;
    });
    if (!kernel_.large) return loop_->run({pointers, launch.arguments}, launch.threads);
    if (kernel_.large == ir::Op::matmul) return matmul(launch, pointers);
    const LargeLaunch large{&kernel_, launch.arguments, pointers, launch.threads, launch.buffers};
    if (is_linalg(*kernel_.large)) return run_linalg(large);
    run_large(large);
    return {LT_NONE, 0};
  }

  double working_bytes(std::span<const std::int64_t> arguments, int threads) const override {
    if (!kernel_.large) return loop_->working_bytes(arguments);
    return keeps_packed_ ? 0 : large_working_bytes(kernel_, arguments, threads);
  }

 private:
  HostBuffer::Lease packed(const Launch& launch, const Operand& b) const {
    if (!keeps_packed_ && !may_keep_packed_) return {};
    const Binding& binding = launch.buffers[kernel_.operands[1].buffer];
    HostBuffer& buffer = on_host(*binding.buffer);
    HostBuffer::MatrixKey key = b.key();
    key[0] += static_cast<std::int64_t>(binding.offset);
    const auto pack = [&] {
      return kernels::pack_matrix(kernel_.dtype, b.strided(), b.size(2), b.size(1), launch.threads);
    };
    const std::size_t bytes = b.size(2) * b.size(1) * size_of(b.strided().dtype);
    if (keeps_packed_) return buffer.packed_if_room(key, bytes, pack);
    if (bytes < kLeastKeptBytes) return {};
    return buffer.packed_if_reused(key, bytes, pack);
  }

  lt_status matmul(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand a(kernel_.operands[0], launch.arguments, pointers);
    const Operand b(kernel_.operands[1], launch.arguments, pointers);
    kernels::SharedStatus status;
    const auto epilogue = [&](const kernels::Tile& tile) {
      status.report(loop_->run_part({pointers, launch.arguments}, {tile.row_begin, tile.row_end},
                                    {tile.column_begin, tile.column_end}));
    };
    const HostBuffer::Lease weight = packed(launch, b);
    using Epilogue = decltype(kernels::Matmul::epilogue);
    const kernels::Matmul product{.dtype = kernel_.dtype,
                                  .batch = a.batch(),
                                  .m = a.size(2),
                                  .n = b.size(1),
                                  .k = a.size(1),
                                  .a = a.strided(),
                                  .b = b.strided(),
                                  .packed_b = weight.packed.get(),
                                  .c = pointers[kernel_.result],
                                  .epilogue = loop_ ? Epilogue(epilogue) : Epilogue()};
    kernels::matmul(product, launch.threads);
    return status.first();
  }

  ir::Kernel kernel_;
  bool keeps_packed_;
  bool may_keep_packed_;
  std::unique_ptr<const kernels::LoopKernel> loop_;
};

}  // namespace

std::unique_ptr<Executable> compile_for_cpu(const ir::Kernel& kernel,
                                            kernels::EngineChoice engine) {
  return std::make_unique<CpuKernel>(kernel, engine);
}

}  // namespace lt::device

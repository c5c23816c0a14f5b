#include "device/cpu/cpu_kernel.h"

#include <algorithm>
#include <array>

#include "device/cpu/host_buffer.h"
#include "device/cpu/large_kernels.h"
#include "device/cpu/linalg_kernels.h"
#include "device/cpu/weights.h"
#include "kernels/loop/loop_kernel.h"
#include "kernels/matmul/matmul.h"
#include "kernels/standard_floats.h"

namespace lt::device {
namespace {

/// A smaller matrix is packed in no time.
constexpr std::size_t kLeastKeptBytes = 4096;

/// Whether a whole batch is multiplied by one matrix.
bool is_one_matrix(const ir::KernelOperand& operand) {
  for (std::size_t i = 0; i + 2 < operand.sizes.size(); ++i) {
    if (!ir::is_known(operand.strides[i], 0) && !ir::is_known(operand.sizes[i], 1)) return false;
  }
  return true;
}

/// Whether every launch multiplies by one and the same matrix.
bool is_weight(const ir::KernelOperand& operand) {
  const auto is_fixed = [](const lt_number& number) { return number.argument == LT_NONE; };
  return operand.constant && is_one_matrix(operand) && is_fixed(operand.offset) &&
         std::ranges::all_of(std::span(operand.sizes).last(2), is_fixed) &&
         std::ranges::all_of(std::span(operand.strides).last(2), is_fixed);
}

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
    std::array<std::byte*, 16> few{};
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
  const kernels::PackedMatrix* packed(const Launch& launch, const Operand& b) const {
    if (!keeps_packed_ && !may_keep_packed_) return nullptr;
    const Binding& binding = launch.buffers[kernel_.operands[1].buffer];
    HostBuffer& buffer = on_host(*binding.buffer);
    HostBuffer::MatrixKey key = b.key();
    key[0] += static_cast<std::int64_t>(binding.offset);
    const auto pack = [&] {
      return kernels::pack_matrix(kernel_.dtype, b.strided(), b.size(2), b.size(1), launch.threads);
    };
    if (keeps_packed_) return &buffer.packed(key, pack);
    const std::size_t bytes = b.size(2) * b.size(1) * size_of(b.strided().dtype);
    return bytes >= kLeastKeptBytes ? buffer.packed_if_reused(key, bytes, pack) : nullptr;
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
                            .packed_b = packed(launch, b),
                            .c = pointers[kernel_.result],
                            .epilogue = {}};
    if (loop_) product.epilogue = epilogue;
    kernels::matmul(product, launch.threads);
    return status.first();
  }

  ir::Kernel kernel_;
  bool keeps_packed_;
  bool may_keep_packed_;
  std::unique_ptr<const kernels::LoopKernel> loop_;
};

}  // namespace

std::optional<std::array<std::int64_t, 4>> sole_packed_use(const ir::Kernel& kernel, int buffer,
                                                           std::int64_t bytes) {
  if (kernel.large != ir::Op::matmul) return {};
  const ir::KernelOperand& b = kernel.operands[1];
  if (b.buffer != buffer || !is_weight(b) || kernel.operands[0].buffer == buffer ||
      std::ranges::count(kernel.loop.instructions, buffer, &lt_instruction::buffer) != 0)
    return {};
  const std::array matrix = {b.sizes.end()[-2].value, b.sizes.back().value,
                             b.strides.end()[-2].value, b.strides.back().value};
  const auto [k, n, row_stride, column_stride] = matrix;
  const bool dense =
      (row_stride == n && column_stride == 1) || (row_stride == 1 && column_stride == k);
  const bool whole = k > 1 && n > 1 && dense && std::cmp_equal(k * n * size_of(b.dtype), bytes);
  return whole ? std::optional(matrix) : std::nullopt;
}

BufferRef packed_stand_in(BufferRef weight) {
  return std::make_shared<HostBuffer>(std::static_pointer_cast<HostBuffer>(std::move(weight)));
}

BufferRef readable(BufferRef buffer) {
  if (buffer->device() != ir::kCpu) return buffer;
  BufferRef restored = on_host(*buffer).restored();
  if (restored) return restored;
  return buffer;
}

std::unique_ptr<Executable> compile_for_cpu(const ir::Kernel& kernel,
                                            kernels::EngineChoice engine) {
  return std::make_unique<CpuKernel>(kernel, engine);
}

}  // namespace lt::device

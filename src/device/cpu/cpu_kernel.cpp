#include "device/cpu/cpu_kernel.h"

#include <algorithm>
#include <array>
#include <bit>

#include "device/cpu/host_buffer.h"
#include "kernels/attention/attention.h"
#include "kernels/convolution/convolution.h"
#include "kernels/loop/loop_kernel.h"
#include "kernels/matmul/matmul.h"
#include "kernels/rows/rows.h"
#include "kernels/scatter.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lt::device {
namespace {

/// Sets aside the host's rounding mode, traps and flush-to-zero, which worker threads do not share.
class StandardFloats {
#ifdef __x86_64__
 public:
  StandardFloats() {
    if (!is_standard()) _mm_setcsr(kStandard);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (!is_standard()) _mm_setcsr(hosts_);
  }

 private:
  static constexpr unsigned kStandard = 0x1F80;
  static constexpr unsigned kStickyFlags = 0x3F;
  bool is_standard() const { return (hosts_ & ~kStickyFlags) == kStandard; }

  unsigned hosts_ = _mm_getcsr();
#endif
};

/// An operand with its numbers known.
class Operand {
 public:
  Operand(const ir::KernelOperand& operand, const Launch& launch,
          std::span<std::byte* const> pointers)
      : rank_(operand.sizes.size()),
        offset_(ir::resolve(operand.offset, launch.arguments)),
        dtype_(operand.dtype),
        data_(pointers[operand.buffer] + (offset_ * size_of(dtype_))) {
    for (std::size_t i = 0; i < rank_; ++i) {
      sizes_[i] = ir::resolve(operand.sizes[i], launch.arguments);
      strides_[i] = ir::resolve(operand.strides[i], launch.arguments);
    }
  }

  /// Counts from the end: 1 is the last.
  std::int64_t size(std::size_t back) const { return sizes_[rank_ - back]; }
  std::span<const std::int64_t> sizes() const { return {sizes_.data(), rank_}; }
  std::span<const std::int64_t> batch() const { return {sizes_.data(), rank_ - 2}; }
  kernels::Strided strided() const { return {data_, dtype_, {strides_.data(), rank_}}; }
  HostBuffer::MatrixKey key() const {
    return {offset_, size(2), size(1), strides_[rank_ - 2], strides_[rank_ - 1]};
  }

 private:
  std::size_t rank_;
  std::int64_t offset_;
  DType dtype_;
  const std::byte* data_;
  std::array<std::int64_t, max_rank> sizes_;
  std::array<std::int64_t, max_rank> strides_;
};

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
      loop_ = std::make_unique<kernels::LoopKernel>(kernel.loop.c_form(), engine);
    kernel_.loop = {};
  }

  lt_status launch(const Launch& launch) const override {
    [[maybe_unused]] const StandardFloats floats;
    std::array<std::byte*, 16> few{};
    std::vector<std::byte*> many(launch.buffers.size() > few.size() ? launch.buffers.size() : 0);
    const std::span<std::byte*> pointers =
        many.empty() ? std::span(few.data(), launch.buffers.size()) : many;
    std::ranges::transform(launch.buffers, pointers.begin(), [](const Binding& binding) {
      return on_host(*binding.buffer).data() + binding.offset;
    });
    if (!kernel_.large) return loop_->run({pointers, launch.arguments}, launch.threads);
    switch (*kernel_.large) {
      case ir::Op::matmul: return matmul(launch, pointers);
      case ir::Op::attention: attention(launch, pointers); break;
      case ir::Op::convolution: convolution(launch, pointers); break;
      case ir::Op::scatter: scatter(launch, pointers); break;
      default: over_rows(launch, pointers);
    }
    return {LT_NONE, 0};
  }

 private:
  const kernels::PackedMatrix* packed(const Launch& launch, const Operand& b) const {
    HostBuffer& buffer = on_host(*launch.buffers[kernel_.operands[1].buffer].buffer);
    if (const kernels::PackedMatrix* found = buffer.find_packed(b.key())) return found;
    return buffer.keep_packed(b.key(), kernels::pack_matrix(kernel_.dtype, b.strided(), b.size(2),
                                                            b.size(1), launch.threads));
  }

  lt_status matmul(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand a(kernel_.operands[0], launch, pointers);
    const Operand b(kernel_.operands[1], launch, pointers);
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

  void attention(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand query(kernel_.operands[0], launch, pointers);
    const Operand key(kernel_.operands[1], launch, pointers);
    const Operand value(kernel_.operands[2], launch, pointers);
    const Operand last(kernel_.operands.back(), launch, pointers);
    kernels::attention(
        {.dtype = kernel_.dtype,
         .batch = query.size(4),
         .heads = query.size(3),
         .queries = query.size(2),
         .keys = key.size(2),
         .width = query.size(1),
         .value_width = value.size(1),
         .key_heads = key.size(3),
         .query = query.strided(),
         .key = key.strided(),
         .value = value.strided(),
         .mask = kernel_.operands.size() == 4 ? last.strided() : kernels::Strided{},
         .causal = kernel_.option != 0,
         .scale = std::bit_cast<double>(ir::resolve(kernel_.value, launch.arguments)),
         .out = pointers[kernel_.result]},
        launch.threads);
  }

  void convolution(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand input(kernel_.operands[0], launch, pointers);
    const Operand weight(kernel_.operands[1], launch, pointers);
    const auto pair = [&](const std::vector<lt_number>& numbers, std::size_t first) {
      return kernels::Convolution::Pair{ir::resolve(numbers[first], launch.arguments),
                                        ir::resolve(numbers[first + 1], launch.arguments)};
    };
    kernels::convolution({.dtype = kernel_.dtype,
                          .batch = input.size(4),
                          .in_channels = input.size(3),
                          .out_channels = weight.size(4),
                          .groups = kernel_.option,
                          .in_size = {input.size(2), input.size(1)},
                          .out_size = pair(kernel_.result_sizes, 2),
                          .kernel = {weight.size(2), weight.size(1)},
                          .stride = pair(kernel_.strides, 0),
                          .padding = pair(kernel_.strides, 2),
                          .dilation = pair(kernel_.strides, 4),
                          .input = input.strided(),
                          .weight = weight.strided(),
                          .out = pointers[kernel_.result]},
                         launch.threads);
  }

  void scatter(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand positions(kernel_.operands[0], launch, pointers);
    const Operand source(kernel_.operands[1], launch, pointers);
    std::size_t count = 1;
    for (const std::int64_t size : positions.sizes()) count *= size;
    kernels::scatter(kernel_.dtype, static_cast<ir::Combine>(kernel_.option),
                     {static_cast<const std::int64_t*>(positions.strided().data), count},
                     source.strided().data, pointers[kernel_.result]);
  }

  void over_rows(const Launch& launch, std::span<std::byte* const> pointers) const {
    const Operand x(kernel_.operands[0], launch, pointers);
    const kernels::Rows rows{x.strided(), x.sizes()};
    std::byte* out = pointers[kernel_.result];
    if (kernel_.large == ir::Op::scan) {
      kernels::scan(rows, /*multiply=*/kernel_.option != 0, out, launch.threads);
    } else {
      kernels::argsort(rows, ir::resolve(kernel_.result_sizes.back(), launch.arguments),
                       /*descending=*/kernel_.option != 0, reinterpret_cast<std::int64_t*>(out),
                       launch.threads);
    }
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

// The driver's own header comes first, since it chooses the version of OpenCL.
#include "device/opencl/blas.h"

#include <clblast.h>

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "device/gpu/codegen/types.h"
#include "device/opencl/clblast_tuning.h"
#include "device/opencl/host/signals.h"

namespace lt::opencl {
namespace {

constexpr auto kRowMajor = clblast::Layout::kRowMajor;
/// The most scratch memory for the padded copies of CLBlast's indirect kernel. A product that needs
/// more is cut into blocks.
constexpr std::size_t kMostScratchBytes = std::size_t{256} << 20U;

/// A matrix in the terms of BLAS.
struct Matrix {
  Matrix from(std::size_t row, std::size_t column) const {
    if (transpose == clblast::Transpose::kYes) std::swap(row, column);
    return {memory, offset + (row * leading) + column, leading, transpose};
  }

  cl_mem memory;
  std::size_t offset;
  std::size_t leading;
  clblast::Transpose transpose = clblast::Transpose::kNo;
};

/// c = a b, or c += a b if it `accumulates`.
struct Gemm {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Matrix a;
  Matrix b;
  Matrix c;
  bool accumulates = false;
};

std::optional<Matrix> as_blas(const gpu::Matrices& x, std::int64_t rows, std::int64_t columns) {
  const std::optional<gpu::BlasLayout> layout = x.as_blas(rows, columns);
  if (!layout) return std::nullopt;
  return Matrix{as_cl(x.buffer->memory), static_cast<std::size_t>(x.offset),
                static_cast<std::size_t>(layout->leading),
                layout->is_transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo};
}

void check_gemm(clblast::StatusCode code) { check(static_cast<cl_int>(code), "CLBlast's GEMM"); }

/// Splits a product in two along the longest of its three sizes.
std::array<Gemm, 2> halves_of(const Gemm& whole) {
  Gemm first = whole;
  Gemm second = whole;
  if (whole.m >= std::max(whole.n, whole.k)) {
    second.m -= first.m /= 2;
    second.a = whole.a.from(first.m, 0);
    second.c = whole.c.from(first.m, 0);
  } else if (whole.n >= whole.k) {
    second.n -= first.n /= 2;
    second.b = whole.b.from(0, first.n);
    second.c = whole.c.from(0, first.n);
  } else {
    second.k -= first.k /= 2;
    second.a = whole.a.from(0, first.k);
    second.b = whole.b.from(first.k, 0);
    second.accumulates = true;
  }
  return {first, second};
}

template <class T>
void multiply_one(const BlasTarget& target, const Gemm& g) {
  gpu::Device& device = *target.device;
  cl_command_queue queue = target.queue;
  std::size_t bytes = 0;
  check_gemm(clblast::GemmTempBufferSize<T>(kRowMajor, g.a.transpose, g.b.transpose, g.m, g.n, g.k,
                                            g.a.offset, g.a.leading, g.b.offset, g.b.leading,
                                            g.c.offset, g.c.leading, &queue, bytes));
  if (bytes > std::min(kMostScratchBytes, device.hardware().most_buffer_bytes)) {
    for (const Gemm& half : halves_of(g)) multiply_one<T>(target, half);
    return;
  }
  const gpu::Scratch scratch = bytes == 0 ? gpu::Scratch() : device.allocate(bytes);
  check_gemm(clblast::Gemm<T>(kRowMajor, g.a.transpose, g.b.transpose, g.m, g.n, g.k, 1, g.a.memory,
                              g.a.offset, g.a.leading, g.b.memory, g.b.offset, g.b.leading,
                              g.accumulates ? 1 : 0, g.c.memory, g.c.offset, g.c.leading, &queue,
                              nullptr, scratch ? as_cl(scratch->memory) : nullptr));
}

template <class T>
void multiply_slice(const BlasTarget& target, Gemm g, const gpu::BatchSlice& slice) {
  g.a.offset += slice.offsets[0];
  g.b.offset += slice.offsets[1];
  g.c.offset += slice.first * g.m * g.n;
  if (slice.count == 1) return multiply_one<T>(target, g);
  cl_command_queue queue = target.queue;
  const auto [a_step, b_step] = slice.axes[0].strides;
  check_gemm(clblast::GemmStridedBatched<T>(
      kRowMajor, g.a.transpose, g.b.transpose, g.m, g.n, g.k, 1, g.a.memory, g.a.offset,
      g.a.leading, a_step, g.b.memory, g.b.offset, g.b.leading, b_step, 0, g.c.memory, g.c.offset,
      g.c.leading, g.m * g.n, slice.count, &queue));
}

}  // namespace

bool multiply_with_clblast(const BlasTarget& target, const gpu::Matmul& p) {
  gpu::Device& device = *target.device;
  const std::optional<Matrix> a = as_blas(p.a, p.m, p.k);
  const std::optional<Matrix> b = as_blas(p.b, p.k, p.n);
  const bool has_one_type = p.a.type == p.type && p.b.type == p.type;
  if (!has_one_type || (p.type != LT_F32 && p.type != LT_F64) || !a || !b) return false;
  // CLBlast's kernels use 32-bit indices.
  const std::size_t bytes = std::max({p.a.buffer->bytes, p.b.buffer->bytes, p.result->bytes});
  if (bytes / gpu::traits(p.type).bytes > std::numeric_limits<std::int32_t>::max()) return false;

  // CLBlast does not ask for its kernels' limits. They need more registers than ours, so a limit
  // on ours holds for them too.
  const int own_group_size = tiled_group_size(device, p);
  const std::size_t most_group_size = own_group_size < device.full_group_size()
                                          ? own_group_size
                                          : device.hardware().most_group_size;

  // Threads would otherwise each compile its kernels, and race to put them in its cache.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // CLBlast prints its errors, and lt must not print. So a call that is known to fail is not made,
  // and a device and type that have failed once are not tried again.
  static auto& failed = *new std::set<std::pair<const gpu::Device*, int>>();  // It outlasts `exit`.
  if (failed.contains({&device, p.type})) return false;
  const ClblastTuning tuning = clblast_tuning(target.id, p.type);
  const bool is_indirect = tuning.is_indirect(p.m, p.n, p.k);
  if (tuning.largest_group > most_group_size || (is_indirect && tuning.indirect_overruns))
    return false;

  const auto size = [](std::int64_t n) { return static_cast<std::size_t>(n); };
  const Gemm first{size(p.m), size(p.n), size(p.k),
                   *a,        *b,        {as_cl(p.result->memory), 0, size(p.n)}};
  const auto multiply = p.type == LT_F32 ? multiply_slice<float> : multiply_slice<double>;
  const SignalHandlerGuard guard;
  try {
    // The indirect kernel gets one matrix at a time. In a batch it would ignore the offset and the
    // batch stride of an operand that needs no padding, and would copy all the matrices at once.
    for_each_batch_slice(p.batch, is_indirect ? 0 : 1, [&](const gpu::BatchSlice& slice) {
      device.retry_if_out_of_memory([&] { multiply(target, first, slice); });
    });
  } catch (const Failure& failure) {
    if (failure.result != LT_OUT_OF_MEMORY) failed.emplace(&device, p.type);
    return false;
  }
  return true;
}

}  // namespace lt::opencl

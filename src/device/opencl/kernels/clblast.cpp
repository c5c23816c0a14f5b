// The driver's own header comes first, since it chooses the version of OpenCL.
#include "device/opencl/kernels/matmul.h"

#include <clblast.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>

#include "device/opencl/codegen/types.h"

namespace lt::opencl {
namespace {

struct BlasLayout {
  clblast::Transpose transpose;
  std::size_t leading;
};

std::optional<BlasLayout> blas_layout(const Matrices& x, std::int64_t rows, std::int64_t columns) {
  if (x.column_stride == 1 && x.row_stride >= columns)
    return BlasLayout{clblast::Transpose::kNo, static_cast<std::size_t>(x.row_stride)};
  if (x.row_stride == 1 && x.column_stride >= rows)
    return BlasLayout{clblast::Transpose::kYes, static_cast<std::size_t>(x.column_stride)};
  return std::nullopt;
}

template <class T>
clblast::StatusCode gemm(cl_command_queue queue, const Product& p, BlasLayout a, BlasLayout b,
                         const Slab& slab) {
  cl_mem left = p.a.buffer->memory.get();
  cl_mem right = p.b.buffer->memory.get();
  cl_mem result = p.result->memory.get();
  const std::size_t a_offset = p.a.offset + slab.offsets[0];
  const std::size_t b_offset = p.b.offset + slab.offsets[1];
  const std::size_t offset = slab.first * p.m * p.n;
  if (slab.count == 1) {
    return clblast::Gemm<T>(clblast::Layout::kRowMajor, a.transpose, b.transpose, p.m, p.n, p.k, 1,
                            left, a_offset, a.leading, right, b_offset, b.leading, 0, result,
                            offset, p.n, &queue);
  }
  const auto [a_step, b_step] = slab.axes[0].strides;
  return clblast::GemmStridedBatched<T>(clblast::Layout::kRowMajor, a.transpose, b.transpose, p.m,
                                        p.n, p.k, 1, left, a_offset, a.leading, a_step, right,
                                        b_offset, b.leading, b_step, 0, result, offset, p.n,
                                        p.m * p.n, slab.count, &queue);
}

}  // namespace

bool multiply_with_clblast(Device& device, const Product& p) {
  const std::optional<BlasLayout> a = blas_layout(p.a, p.m, p.k);
  const std::optional<BlasLayout> b = blas_layout(p.b, p.k, p.n);
  if ((p.type != LT_F32 && p.type != LT_F64) || !a || !b) return false;
  // Its kernels index with 32 bits.
  const std::size_t bytes = std::max({p.a.buffer->bytes, p.b.buffer->bytes, p.result->bytes});
  if (bytes / facts(p.type).bytes > std::numeric_limits<std::int32_t>::max()) return false;
  // Threads would otherwise each compile its kernels, and race to put them in its cache.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto multiply = p.type == LT_F32 ? gemm<float> : gemm<double>;
  for_each_slab(p.batch, 1, [&](const Slab& slab) {
    device.with_room([&] {
      check(static_cast<cl_int>(multiply(device.queue(), p, *a, *b, slab)), "CLBlast's GEMM");
    });
  });
  return true;
}

}  // namespace lt::opencl

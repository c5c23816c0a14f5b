#include "kernels/convolution/planar/convolution.h"

#include <cstring>
#include <optional>
#include <span>

#include "kernels/convolution/planar/depthwise.h"
#include "kernels/convolution/planar/im2col_gemm.h"
#include "kernels/matmul/matmul.h"

namespace lt::kernels {
namespace {

using Pair = Convolution::Pair;

/// A batch of images with fewer pixels goes through im2col even for a 1x1 kernel, since that
/// multiplies all the images together and so fills the vector lanes.
constexpr std::int64_t kLeastPixelsAlone = 128;

/// The stride with which one index can run through all of these dimensions, if there is one.
std::optional<std::int64_t> merged_stride(std::span<const std::int64_t> sizes,
                                          std::span<const std::int64_t> strides) {
  std::int64_t stride = 1;
  std::int64_t count = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] == 1) continue;
    if (count == 1) stride = strides[axis];
    if (strides[axis] != count * stride) return std::nullopt;
    count *= sizes[axis];
  }
  return stride;
}

/// Returns the weight as a matrix with a row for each output channel. It is a view if the strides
/// allow that, and otherwise a copy in `storage`.
MatrixView filter_matrix(const Convolution& p, Block& storage) {
  const std::array sizes{p.in_channels / p.groups, p.kernel[0], p.kernel[1]};
  const auto strides = p.weight.strides;
  if (const auto stride = merged_stride(sizes, strides.subspan(1))) {
    return {p.weight.data, p.dtype, strides[0], *stride};
  }
  const std::int64_t taps = p.kernel[0] * p.kernel[1];
  const std::int64_t depth = sizes[0] * taps;
  const std::size_t size = size_of(p.dtype);
  storage = Block(p.out_channels * depth * size);
  const MatrixView kernel_rows{p.weight.data, p.dtype, strides[1], strides[3]};
  for (std::int64_t filter = 0; filter < p.out_channels; ++filter) {
    for (std::int64_t y = 0; y < p.kernel[0]; ++y) {
      const std::int64_t at = filter * depth + y * p.kernel[1];
      copy_block(kernel_rows.moved(filter * strides[0] + y * strides[2]), sizes[0], p.kernel[1],
                 {storage.data() + at * size, p.dtype, taps, p.kernel[1]});
    }
  }
  return {storage.data(), p.dtype, depth, 1};
}

/// Returns the stride between pixels if the convolution is best done as a plain matmul with the
/// input, which needs a 1x1 kernel without stride or padding.
std::optional<std::int64_t> pointwise_stride(const Convolution& p) {
  if (p.kernel != Pair{1, 1} || p.stride != Pair{1, 1} || p.padding != Pair{0, 0}) return {};
  if (p.batch > 1 && p.out_size[0] * p.out_size[1] < kLeastPixelsAlone) return {};
  return merged_stride(p.out_size, p.input.strides.subspan(2));
}

void pointwise(const Convolution& p, const MatrixView& filters, std::int64_t pixel_stride,
               int threads) {
  const std::array batch{p.batch, p.groups};
  Matmul product;
  product.dtype = p.dtype;
  product.batch = batch;
  product.m = p.out_channels / p.groups;
  product.n = p.out_size[0] * p.out_size[1];
  product.k = p.in_channels / p.groups;
  const std::array<std::int64_t, 4> a_strides{0, product.m * filters.row_stride, filters.row_stride,
                                              filters.column_stride};
  const std::array b_strides{p.input.strides[0], product.k * p.input.strides[1], p.input.strides[1],
                             pixel_stride};
  product.a = {filters.data, p.dtype, a_strides};
  product.b = {p.input.data, p.dtype, b_strides};
  product.c = p.out;
  matmul(product, threads);
}

}  // namespace

void convolution(const Convolution& problem, int threads) {
  const std::int64_t results =
      problem.batch * problem.out_channels * problem.out_size[0] * problem.out_size[1];
  if (results == 0) return;
  if (problem.in_channels == 0 || problem.kernel[0] == 0 || problem.kernel[1] == 0) {
    std::memset(problem.out, 0, results * size_of(problem.dtype));
    return;
  }
  Block storage;
  const MatrixView filters = filter_matrix(problem, storage);
  if (suits_depthwise(problem)) {
    depthwise(problem, filters, threads);
  } else if (const auto pixel_stride = pointwise_stride(problem)) {
    pointwise(problem, filters, *pixel_stride, threads);
  } else {
    im2col_gemm(problem, filters, threads);
  }
}

}  // namespace lt::kernels

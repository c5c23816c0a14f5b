// A large matmul goes to the platform's BLAS, and any other to the kernels of product.h.

#include "device/gpu/kernels/products/matmul.h"

#include <algorithm>

#include "device/gpu/kernels/products/product.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

/// With fewer multiplications in each product, a library gains less than fusing the epilogue does.
constexpr double kLeastForLibrary = 128.0 * 128 * 128;
/// A thinner product is bound by reading its other operand.
constexpr std::int64_t kLeastSideForLibrary = 4;

constexpr std::string_view kElements = R"(
FUNCTION NUMBER left(i64 matrix, i64 row, i64 term, PARAMETERS) {
  return READ(x, BATCH_OFFSET(x, matrix) + row * x_row + term * x_column);
}
FUNCTION NUMBER right(i64 matrix, i64 term, i64 column, PARAMETERS) {
  return READ(y, BATCH_OFFSET(y, matrix) + term * y_row + column * y_column);
}
FUNCTION i64 place(i64 matrix, i64 row, i64 column, PARAMETERS) {
  return ((first_matrix + matrix) * m + row) * n + column;
}
)";

Product product_of(const Matmul& p, const BatchSlice& slice) {
  Product product{.batch = slice.count,
                  .m = p.m,
                  .n = p.n,
                  .k = p.k,
                  .left_runs_along_k = p.m == 1 || p.a.column_stride <= p.a.row_stride,
                  .right_runs_along_k = p.n == 1 || p.b.row_stride < p.b.column_stride,
                  .source = cat(kBatchOffset, kElements)};
  for (const int side : {0, 1}) {
    const Matrices& operand = side == 0 ? p.a : p.b;
    const std::string_view name = side == 0 ? "x" : "y";
    product.parameters.input(name, operand.type, operand.buffer);
    add_batch(product.parameters, slice, side, name, operand.offset);
    product.parameters.number(cat(name, "_row"), operand.row_stride);
    product.parameters.number(cat(name, "_column"), operand.column_stride);
  }
  product.parameters.number("first_matrix", slice.first);
  return product;
}

Matmul matmul_of(const PrimitiveArgs& args) {
  const Operand& a = args.operands[0];
  const Operand& b = args.operands[1];
  const std::size_t rank = a.sizes.size() - 2;
  Matmul p{.type = args.type,
           .precision = args.precision,
           .batch = batch_axes(a, b, rank),
           .m = a.sizes[rank],
           .n = b.sizes[rank + 1],
           .k = a.sizes[rank + 1],
           .a = {a.buffer, a.type, a.offset, a.strides[rank], a.strides[rank + 1]},
           .b = {b.buffer, b.type, b.offset, b.strides[rank], b.strides[rank + 1]},
           .result = args.result()};
  // A batch that shares its right side is one taller product.
  if (!p.batch.empty() && p.batch.back().strides[1] == 0) {
    if (p.m == 1) p.a.row_stride = p.batch.back().strides[0];
    if (p.batch.back().strides[0] == p.m * p.a.row_stride) {
      p.m *= p.batch.back().size;
      p.batch.pop_back();
    }
  }
  return p;
}

}  // namespace

std::optional<BlasLayout> Matrices::as_blas(std::int64_t rows, std::int64_t columns) const {
  if (column_stride == 1 && row_stride >= columns) return BlasLayout{row_stride, false};
  if (row_stride == 1 && column_stride >= rows) return BlasLayout{column_stride, true};
  return std::nullopt;
}

int tiled_group_size(Device& device, const Matmul& matmul) {
  return tiled_group_size(device, matmul.type,
                          product_of(matmul, {std::vector<BatchAxis>(3), 1, 0, {}}));
}

void run_matmul(Device& device, const PrimitiveArgs& args) {
  const Matmul p = matmul_of(args);
  const bool is_large =
      std::min(p.m, p.n) >= kLeastSideForLibrary &&
      static_cast<double>(p.m * p.n) * static_cast<double>(p.k) >= kLeastForLibrary;
  bool is_finished = false;
  if (!is_large || !device.multiply_with_library(p)) {
    for_each_batch_slice(p.batch, 3, [&](const BatchSlice& slice) {
      is_finished = multiply(device, args, product_of(p, slice));
    });
  }
  if (!is_finished) run_epilogue(device, args);
}

}  // namespace lt::gpu

#include "kernels/matmul/tile_product.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

/// Up to this many rows of `a`, widening a packed `b` in the microkernel costs less than a copy.
constexpr std::int64_t kWidenedRows = 32;
/// Up to this many rows of `a`, reading a row-major `b` in place costs less than packing it.
constexpr std::int64_t kStridedRows = 4;
/// Matrices up to this size stay in the L1 cache, whatever their strides.
constexpr std::int64_t kSmallBytes = 16 << 10;
/// Matrices over this size do not stay in the L2 cache.
constexpr std::int64_t kLargeBytes = 1 << 20;

/// Up to this many multiply-adds take less time than filling vectors for them.
constexpr std::int64_t kTinyProduct = 64;
/// A single column of up to this many rows is also faster without vectors.
constexpr std::int64_t kScalarRows = 4;

/// One tile, computed a block of depth at a time.
class TileProduct {
 public:
  TileProduct(const MatrixProduct& product, const Tile& tile, std::int64_t next_column)
      : product_(product),
        tile_(tile),
        next_column_(next_column),
        size_(static_cast<std::int64_t>(size_of(product.dtype))),
        panel_(product.kernel->panel_columns) {
    block_.rows = tile.row_end - tile.row_begin;
    block_.c_row_stride = product.c_row_stride;
    // Prefetching the results pays only if the tile is deep enough to hide it.
    block_.prefetch_c = product.k >= kDepthBlock && product.m * product.n * size_ > kLargeBytes;
  }

  void run() {
    for (std::int64_t begin = 0; begin < product_.k; begin += kDepthBlock) {
      if (begin > 0) throw_if_stopped();
      block_.depth = std::min(kDepthBlock, product_.k - begin);
      block_.accumulate = begin > 0 || product_.accumulate;
      choose_a(product_.a.from(tile_.row_begin, begin));
      if (product_.packed_b != nullptr) {
        multiply_packed(*product_.packed_b, begin);
      } else {
        multiply_strided(product_.b.from(begin, 0));
      }
    }
  }

 private:
  /// Room for a panel of `b`, and after it `more` bytes. Small needs stay off the heap.
  std::byte* scratch(std::int64_t more) {
    const std::int64_t bytes = panel_bytes() + more;
    if (bytes <= kSmallBytes) return small_.data();
    return thread_scratch(ScratchUse::product, bytes);
  }
  std::int64_t panel_bytes() const {
    return round_up(
        block_.depth * std::min(panel_, product_.kernel->whole_vectors(product_.n)) * size_,
        kLineBytes);
  }

  void choose_a(MatrixView a) {
    // Contiguous rows of `a` need no packing. Strided ones need it only if several panels read them
    // and they do not stay in the L1 cache.
    const bool scattered = a.column_stride > 1 && tile_.column_end - tile_.column_begin > panel_ &&
                           a.column_stride * block_.depth * size_ > kSmallBytes;
    if (a.dtype != product_.dtype || scattered) {
      const std::int64_t row_bytes = padded_row_bytes(block_.depth * size_);
      std::byte* copy = scratch(block_.rows * row_bytes) + panel_bytes();
      copy_block(a, block_.rows, block_.depth,
                 {copy, product_.dtype, row_bytes / size_, block_.depth});
      a = {copy, product_.dtype, row_bytes / size_, 1};
    }
    block_.a = a.data;
    block_.a_row_stride = a.row_stride;
    block_.a_depth_stride = a.column_stride;
  }

  void multiply_packed(const PackedMatrix& packed, std::int64_t begin) {
    const MatrixView all{packed.panels.data(), packed.dtype, packed.panel_columns, 1};
    const auto panel_at = [&](std::int64_t depth, std::int64_t column) {
      return all.moved(column * product_.k + depth * packed.panel_columns);
    };
    if (packed.dtype == product_.dtype ||
        (product_.kernel->widens && block_.rows <= kWidenedRows)) {
      block_.prefetch_b = packed.panels.size() > 2 * kSmallBytes;
      if (const std::int64_t end = begin + block_.depth; end < product_.k) {
        block_.b_next = panel_at(end, tile_.column_begin).data;
      } else {
        block_.b_next = next_column_ < 0 ? nullptr : panel_at(0, next_column_).data;
      }
      multiply(panel_at(begin, tile_.column_begin), panel_ * product_.k, tile_.column_begin,
               tile_.column_end);
      return;
    }
    for (std::int64_t column = tile_.column_begin; column < tile_.column_end; column += panel_) {
      copy_and_multiply(panel_at(begin, column), column);
    }
  }

  void multiply_strided(const MatrixView& b) {
    std::int64_t column = tile_.column_begin;
    const bool small =
        (b.row_stride * block_.depth + (b.column_stride - 1) * product_.n) * size_ <= kSmallBytes;
    if (b.dtype == product_.dtype && b.column_stride == 1 &&
        (small || block_.rows <= kStridedRows)) {
      column += (tile_.column_end - column) & -product_.kernel->lanes;
      if (column > tile_.column_begin) {
        multiply(b.from(0, tile_.column_begin), panel_, tile_.column_begin, column);
      }
    }
    std::array<PrefetchStream, 4> lines;
    for (; column < tile_.column_end; column += panel_) {
      const std::int64_t next = column + panel_ < tile_.column_end ? column + panel_ : next_column_;
      if (!small && block_.rows > kStridedRows && next >= 0) prefetch_panel(b.from(0, next), lines);
      copy_and_multiply(b.from(0, column), column);
    }
    block_.prefetch_streams = {};
  }

  /// Has the microkernel prefetch the panel that will be packed next, if its rows are contiguous or
  /// it is one dense block.
  void prefetch_panel(const MatrixView& panel, std::span<PrefetchStream> lines) {
    const auto* first = static_cast<const std::byte*>(panel.data);
    const auto size = static_cast<std::int64_t>(size_of(panel.dtype));
    const std::int64_t count = std::min(std::ssize(lines), divide_up(panel_ * size, kLineBytes));
    if (panel.column_stride == 1) {
      for (std::int64_t i = 0; i < count; ++i)
        lines[i] = {first + i * kLineBytes, panel.row_stride * size};
      block_.prefetch_streams = lines.first(count);
    } else if (panel.column_stride == block_.depth && panel.dtype == product_.dtype) {
      block_.prefetch_b = true;
      block_.b_next = first;
    }
  }

  void copy_and_multiply(const MatrixView& panel, std::int64_t column) {
    const std::int64_t columns = std::min(panel_, tile_.column_end - column);
    const std::int64_t width = product_.kernel->whole_vectors(columns);
    std::byte* copy = scratch(0);
    copy_block(panel, block_.depth, columns, {copy, product_.dtype, width, width});
    multiply({copy, product_.dtype, width, 1}, 0, column, column + columns);
  }

  void multiply(const MatrixView& b, std::int64_t panel_stride, std::int64_t column_begin,
                std::int64_t column_end) {
    block_.columns = column_end - column_begin;
    block_.b = b.data;
    block_.b_dtype = b.dtype;
    block_.b_depth_stride = b.row_stride;
    block_.b_panel_stride = panel_stride;
    block_.c = product_.c + (tile_.row_begin * product_.c_row_stride + column_begin) * size_;
    product_.kernel->multiply(block_);
  }

  alignas(kLineBytes) std::array<std::byte, kSmallBytes> small_;
  const MatrixProduct& product_;
  const Tile& tile_;
  std::int64_t next_column_;
  std::int64_t size_;
  std::int64_t panel_;
  BlockProduct block_;
};

void fill_with_zeros(const MatrixProduct& product, const Tile& tile) {
  const std::size_t size = size_of(product.dtype);
  for (std::int64_t row = tile.row_begin; row < tile.row_end; ++row) {
    std::memset(product.c + (row * product.c_row_stride + tile.column_begin) * size, 0,
                (tile.column_end - tile.column_begin) * size);
  }
}

void multiply_scalars(const MatrixProduct& product, const MatrixView& b, const Tile& tile) {
  const std::int64_t first = tile.row_begin * product.c_row_stride + tile.column_begin;
  product.kernel->multiply_scalars({.rows = tile.row_end - tile.row_begin,
                                    .columns = tile.column_end - tile.column_begin,
                                    .depth = product.k,
                                    .a = product.a.from(tile.row_begin, 0).data,
                                    .a_row_stride = product.a.row_stride,
                                    .a_depth_stride = product.a.column_stride,
                                    .b = b.from(0, tile.column_begin).data,
                                    .b_depth_stride = b.row_stride,
                                    .b_panel_stride = b.column_stride,
                                    .c = product.c + first * size_of(product.dtype),
                                    .c_row_stride = product.c_row_stride,
                                    .accumulate = product.accumulate,
                                    .prefetch_streams = {}});
}

/// A single column would use one lane of each vector, so this computes c.T = b.T @ a.T instead.
void multiply_column(const MatrixProduct& product, const Tile& tile) {
  const PackedMatrix* packed = product.packed_b;
  const MatrixView b =
      packed == nullptr ? product.b : MatrixView{packed->panels.data(), packed->dtype, 1, 1};
  if (product.m <= kScalarRows && product.a.dtype == product.dtype && b.dtype == product.dtype) {
    multiply_scalars(product, b, tile);
    return;
  }
  MatrixProduct transposed = product;
  transposed.m = 1;
  transposed.n = product.m;
  transposed.a = b.transposed();
  transposed.b = product.a.transposed();
  transposed.packed_b = nullptr;
  TileProduct(transposed, {0, 1, tile.row_begin, tile.row_end}, -1).run();
}

}  // namespace

void multiply_tile(const MatrixProduct& product, const Tile& tile, std::int64_t next_column) {
  if (product.k == 0) {
    if (!product.accumulate) fill_with_zeros(product, tile);
  } else if (product.packed_b == nullptr && product.a.dtype == product.dtype &&
             product.b.dtype == product.dtype && product.m * product.n <= kTinyProduct &&
             product.m * product.n * product.k <= kTinyProduct) {
    multiply_scalars(product, product.b, tile);
  } else if (product.n == 1 && product.c_row_stride == 1) {
    multiply_column(product, tile);
  } else {
    TileProduct(product, tile, next_column).run();
  }
}

}  // namespace lt::kernels

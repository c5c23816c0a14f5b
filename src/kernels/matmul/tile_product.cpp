#include "kernels/matmul/tile_product.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/memory.h"

namespace lt::kernels {
namespace {

/// Up to here, reading `b` as it is, strided or half-size, costs less than a copy would.
constexpr std::int64_t kFewRows = 16;
/// Matrices up to this size stay in the first-level cache, however they lie.
constexpr std::int64_t kSmallBytes = 16 << 10;
constexpr std::int64_t kLineBytes = 64;

/// One tile, computed a block of depth at a time.
class TileProduct {
 public:
  TileProduct(const MatrixProduct& product, const Tile& tile)
      : product_(product),
        tile_(tile),
        size_(static_cast<std::int64_t>(size_of(product.dtype))),
        panel_(product.kernel->panel_columns) {
    block_.rows = tile.row_end - tile.row_begin;
    block_.c_row_stride = product.c_row_stride;
  }

  void run() {
    for (std::int64_t begin = 0; begin < product_.k; begin += kDepthBlock) {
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
  std::int64_t panel_bytes() const { return block_.depth * panel_ * size_; }

  void choose_a(MatrixView a) {
    // Rows that run along memory are as good as packed. Others are, if read only once or near by.
    const bool scattered = a.column_stride > 1 && tile_.column_end - tile_.column_begin > panel_ &&
                           a.column_stride * block_.depth * size_ > kSmallBytes;
    if (a.dtype != product_.dtype || scattered) {
      // An odd number of lines between rows spreads them over the sets of the cache.
      const std::int64_t row_bytes = round_up(block_.depth * size_, kLineBytes) | kLineBytes;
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
    // After this tile's last block, the same thread is likely to take the tile to its right.
    const std::int64_t end = begin + block_.depth;
    const MatrixView after =
        end < product_.k ? panel_at(end, tile_.column_begin)
                         : panel_at(0, tile_.column_end < product_.n ? tile_.column_end : 0);
    if (packed.dtype == product_.dtype || block_.rows <= kFewRows) {
      block_.b_next = packed.panels.size() > 2 * kSmallBytes ? after.data : nullptr;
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
    const bool small = b.row_stride * block_.depth * size_ <= kSmallBytes;
    if (b.dtype == product_.dtype && b.column_stride == 1 && (small || block_.rows <= kFewRows)) {
      column += (tile_.column_end - column) & -product_.kernel->lanes;
      if (column > tile_.column_begin) {
        multiply(b.from(0, tile_.column_begin), panel_, tile_.column_begin, column);
      }
    }
    for (; column < tile_.column_end; column += panel_)
      copy_and_multiply(b.from(0, column), column);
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
  std::int64_t size_;
  std::int64_t panel_;
  BlockProduct block_;
};

}  // namespace

void multiply_tile(const MatrixProduct& product, const Tile& tile) {
  if (product.k > 0) {
    TileProduct(product, tile).run();
    return;
  }
  if (product.accumulate) return;
  const std::size_t size = size_of(product.dtype);
  for (std::int64_t row = tile.row_begin; row < tile.row_end; ++row) {
    std::memset(product.c + (row * product.c_row_stride + tile.column_begin) * size, 0,
                (tile.column_end - tile.column_begin) * size);
  }
}

}  // namespace lt::kernels

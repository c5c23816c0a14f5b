#include "kernels/quantized/quantized_matmul.h"

#include <algorithm>
#include <cmath>

#include "kernels/matmul/tile_product.h"
#include "kernels/quantized/eight_bit.h"
#include "kernels/system/machine.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

constexpr std::int64_t kPanel = QuantizedMatrix::kPanel;
constexpr std::int64_t kChunk = QuantizedMatrix::kChunk;
/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 4;
/// So many rows repay decoding a panel.
constexpr std::int64_t kMostRows = 128;

float* scratch_floats(std::int64_t count) {
  return reinterpret_cast<float*>(thread_scratch(ScratchUse::product, count * sizeof(float)));
}

/// Decodes a block of the weight at a time, for the microkernel of `f32`.
void multiply_decoded(const QuantizedMatmul& p, const Tile& tile) {
  const QuantizedMatrix& weight = p.weight;
  const Microkernel& kernel = microkernel(f32);
  const std::int64_t width = std::max(kernel.panel_columns, kPanel);
  float* lines = scratch_floats(kDepthBlock * width);
  for (std::int64_t first = 0; first < weight.columns; first += kDepthBlock) {
    throw_if_stopped();
    const std::int64_t depth = std::min(kDepthBlock, weight.columns - first);
    for (std::int64_t column = tile.column_begin; column < tile.column_end; column += width) {
      const std::int64_t count = std::min(width, tile.column_end - column);
      for (std::int64_t i = 0; i < count; i += kPanel) {
        decode_chunks(weight, (column + i) / kPanel,
                      {first / kChunk, divide_up(first + depth, kChunk)}, lines + i, width);
      }
      kernel.multiply({.rows = tile.row_end - tile.row_begin,
                       .columns = count,
                       .depth = depth,
                       .a = p.x + (tile.row_begin * weight.columns) + first,
                       .a_row_stride = weight.columns,
                       .b = lines,
                       .b_depth_stride = width,
                       .b_panel_stride = kernel.panel_columns,
                       .c = p.out + (tile.row_begin * weight.rows) + column,
                       .c_row_stride = weight.rows,
                       .accumulate = first > 0,
                       .prefetch_streams = {}});
    }
  }
}

/// The depth now runs along the weight's rows, and the tile's columns are whole chunks.
void multiply_transposed(const QuantizedMatmul& p, const Tile& tile) {
  const QuantizedMatrix& weight = p.weight;
  const std::int64_t rows = tile.row_end - tile.row_begin;
  const Block lines(kChunk * kDepthBlock * sizeof(float));
  for (std::int64_t first = 0; first < weight.rows; first += kDepthBlock) {
    throw_if_stopped();
    const std::int64_t depth = std::min(kDepthBlock, weight.rows - first);
    for (std::int64_t column = tile.column_begin; column < tile.column_end; column += kChunk) {
      for (std::int64_t i = 0; i < depth; i += kPanel) {
        decode_chunks(weight, (first + i) / kPanel, {column / kChunk, (column / kChunk) + 1},
                      lines.data<float>() + i, kDepthBlock);
      }
      const std::int64_t count = std::min(kChunk, tile.column_end - column);
      float* out = p.out + (tile.row_begin * weight.columns) + column;
      multiply_tile({.kernel = &microkernel(f32),
                     .m = rows,
                     .n = count,
                     .k = depth,
                     .a = {p.x + (tile.row_begin * weight.rows) + first, f32, weight.rows, 1},
                     .b = {lines.data(), f32, 1, kDepthBlock},
                     .c = reinterpret_cast<std::byte*>(out),
                     .c_row_stride = weight.columns,
                     .accumulate = first > 0},
                    {0, rows, 0, count});
    }
  }
}

void multiply_integers(const QuantizedMatmul& p, const RoundedRows& all, const Tile& tile) {
  const std::int64_t n = p.weight.rows;
  const std::int64_t count = tile.row_end - tile.row_begin;
  const RoundedRows rows = all.from(tile.row_begin);
  float* edge = scratch_floats((count + (2 * all.chunks * all.segments_per_chunk)) * kPanel);
  auto* scales = reinterpret_cast<SegmentScales*>(edge + (count * kPanel));
  for (std::int64_t column = tile.column_begin; column < tile.column_end; column += kPanel) {
    float* out = p.out + (tile.row_begin * n) + column;
    if (column + kPanel <= n) {
      multiply_rounded(rows, count, p.weight, column / kPanel, scales, out, n);
    } else {
      multiply_rounded(rows, count, p.weight, column / kPanel, scales, edge, kPanel);
      copy_block({edge, f32, kPanel, 1}, count, n - column, {out, f32, n, n - column});
    }
  }
}

RoundedRows round_rows(const QuantizedMatmul& p, Block& storage, int threads) {
  constexpr std::int64_t kRowsPerTask = 16;
  const std::int64_t chunks = p.weight.chunks();
  const std::int64_t segments = p.weight.segments_per_chunk();
  const std::int64_t codes = p.m * chunks * kChunk;
  storage = Block(codes + (p.m * chunks * segments * sizeof(RoundedScale)));
  const RoundedRows rows{storage.data<std::int8_t>(),
                         reinterpret_cast<RoundedScale*>(storage.data() + codes), chunks, segments};
  const std::int64_t tasks = divide_up(p.m, kRowsPerTask);
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval share = even_part(p.m, 1, tasks, task);
    for (std::int64_t row = share.begin; row < share.end; ++row)
      round_row(p.x + (row * p.weight.columns), p.weight.columns, rows.from(row));
  });
  return rows;
}

}  // namespace

double quantized_matmul_bytes(double m, double columns) {
  return m * std::ceil(columns / kChunk) * (kChunk + (2 * sizeof(RoundedScale)));
}

void quantized_matmul(const QuantizedMatmul& p, int threads) {
  const std::int64_t n = p.transposed ? p.weight.columns : p.weight.rows;
  const std::int64_t k = p.transposed ? p.weight.rows : p.weight.columns;
  if (p.m == 0 || n == 0) return;
  const bool rounds = p.may_round && !p.transposed && k > 0;
  const double nanoseconds =
      static_cast<double>(n * k) * (rounds ? 0.04 : 0.1) * (1 + (0.25 * static_cast<double>(p.m)));
  threads = threads_worth_using(nanoseconds, threads);
  Block storage;
  const RoundedRows rounded = rounds ? round_rows(p, storage, threads) : RoundedRows{};

  // A task's rows and its results each get a quarter of the cache.
  const std::int64_t room = machine().l2_bytes / 4;
  const std::int64_t most_rows =
      rounds ? std::clamp<std::int64_t>(room / k, 16, kMostRows) : kMostRows;
  const std::int64_t row_parts = divide_up(p.m, most_rows);
  const std::int64_t unit = p.transposed ? kChunk : kPanel;
  const std::int64_t wanted =
      std::max(divide_up(task_count(nanoseconds, threads, kTasksPerThread), row_parts),
               divide_up(n * std::min(p.m, most_rows) * std::int64_t{sizeof(float)}, room));
  const std::int64_t column_parts = std::min(round_up(wanted, threads), divide_up(n, unit));
  parallel_for(row_parts * column_parts, threads, [&](std::int64_t task) {
    const Interval rows = even_part(p.m, 4, row_parts, task / column_parts);
    const Interval columns = even_part(n, unit, column_parts, task % column_parts);
    const Tile tile{rows.begin, rows.end, columns.begin, columns.end};
    if (k == 0) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row)
        std::fill_n(p.out + (row * n) + columns.begin, columns.size(), 0.0F);
    } else if (rounds) {
      multiply_integers(p, rounded, tile);
    } else {
      (p.transposed ? multiply_transposed : multiply_decoded)(p, tile);
    }
    if (p.epilogue) p.epilogue(tile);
  });
}

}  // namespace lt::kernels

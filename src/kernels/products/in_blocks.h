#pragma once

#include <algorithm>

#include "kernels/interval.h"
#include "kernels/products/batch_cursor.h"
#include "kernels/system/threads.h"

namespace lt::kernels {

struct ProductBlocks {
  std::int64_t rows, columns;
  double nanoseconds_per_term;
};

/// Shares the blocks of a batched product's results among threads. For each, it calls
/// `multiply(product, cursor, rows, columns)` and then the epilogue.
template <class Multiply>
void multiply_in_blocks(const Matmul& product, const ProductBlocks& size, int threads,
                        const Multiply& multiply) {
  const std::int64_t across = divide_up(product.n, size.columns);
  const std::int64_t each = divide_up(product.m, size.rows) * across;
  const std::int64_t matrices = matrix_count(product);
  const std::int64_t blocks = matrices * each;
  if (blocks == 0) return;
  const double nanoseconds = static_cast<double>(matrices * product.m * round_up(product.n, 32)) *
                             static_cast<double>(product.k + 8) * size.nanoseconds_per_term;
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t tasks = std::min(blocks, task_count(nanoseconds, threads, 4));
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval share = even_part(blocks, 1, tasks, task);
    BatchCursor at(product, share.begin / each);
    for (std::int64_t block = share.begin; block < share.end; ++block) {
      if (block / each != at.index) at.advance();
      const std::int64_t row = block % each / across * size.rows;
      const std::int64_t column = block % across * size.columns;
      const Interval rows{row, std::min(row + size.rows, product.m)};
      const Interval columns{column, std::min(column + size.columns, product.n)};
      multiply(product, at, rows, columns);
      if (!product.epilogue) continue;
      const std::int64_t above = at.index * product.m;
      product.epilogue({above + rows.begin, above + rows.end, columns.begin, columns.end});
    }
  });
}

}  // namespace lt::kernels

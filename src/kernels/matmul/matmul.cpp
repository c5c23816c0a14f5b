#include "kernels/matmul/matmul.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/machine.h"
#include "kernels/matmul/tile_product.h"
#include "kernels/threads.h"

namespace lt::kernels {
namespace {

/// Tasks for each thread, so that one that starts late or is disturbed can be helped.
constexpr std::int64_t kTasksPerThread = 4;
constexpr std::int64_t kAShare = 4, kCShare = 4, kMinRows = 128;
/// A result up to this size is in cache as a whole, on any processor.
constexpr std::int64_t kSmallResult = 4096;
/// The most that is allocated to pack a `b` that the caller has not.
constexpr std::int64_t kMostPackedElements = std::int64_t{16} << 20;

MatrixView last_two(const Strided& operand) {
  const std::size_t rank = operand.strides.size();
  if (rank < 2) return {};
  return {operand.data, operand.dtype, operand.strides[rank - 2], operand.strides[rank - 1]};
}

/// The matrices of a product. Those that share `b` and follow each other evenly become one.
class Batch {
 public:
  explicit Batch(const Matmul& whole) : whole_(whole), rank_(whole.batch.size()) {
    first = {whole.dtype,
             whole.packed_b != nullptr ? whole.packed_b->microkernel : &microkernel(whole.dtype),
             whole.m,
             whole.n,
             whole.k,
             last_two(whole.a),
             last_two(whole.b),
             whole.packed_b,
             static_cast<std::byte*>(whole.c),
             whole.n};
    while (rank_ > 0 && join_rows(rank_ - 1)) --rank_;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      count *= whole.batch[axis];
      shares_b = shares_b && (whole.batch[axis] == 1 || b_stride(axis) == 0);
    }
  }

  MatrixProduct operator[](std::int64_t index) const {
    MatrixProduct product = first;
    product.c += index * first.m * first.n * size_of(first.dtype);
    for (std::size_t axis = rank_; axis-- > 0 && index > 0;) {
      const std::int64_t size = whole_.batch[axis];
      const std::int64_t outer = index < size ? 0 : index / size;
      const std::int64_t position = index - outer * size;
      product.a = product.a.moved(position * whole_.a.strides[axis]);
      product.b = product.b.moved(position * b_stride(axis));
      index = outer;
    }
    return product;
  }

  MatrixProduct first;
  std::int64_t count = 1;
  bool shares_b = true;

 private:
  std::int64_t b_stride(std::size_t axis) const {
    return whole_.packed_b != nullptr ? 0 : whole_.b.strides[axis];
  }

  bool join_rows(std::size_t axis) {
    if (whole_.batch[axis] == 1) return true;
    if (b_stride(axis) != 0) return false;
    if (first.m == 1) first.a.row_stride = whole_.a.strides[axis];
    if (whole_.a.strides[axis] != first.m * first.a.row_stride) return false;
    first.m *= whole_.batch[axis];
    return true;
  }

  const Matmul& whole_;
  std::size_t rank_;
};

/// Roughly what one core takes: two vector multiply-adds in a cycle, and `b` read from afar.
double nanoseconds_for(const MatrixProduct& product) {
  const Microkernel& kernel = *product.kernel;
  const double b_vectors = static_cast<double>(product.k + 1) *
                           static_cast<double>(kernel.whole_vectors(product.n)) /
                           static_cast<double>(kernel.lanes);
  return 50 + b_vectors * (1 + 0.2 * static_cast<double>(product.m));
}

/// How the work is cut. A task is one tile of a matrix, or several whole matrices.
struct Tiling {
  std::int64_t matrices, rows, columns;
};

/// The size of equal parts, each a multiple of `unit`, that cut `size` into at least about `parts`.
std::int64_t part_size(std::int64_t size, std::int64_t parts, std::int64_t unit) {
  return std::min(size, round_up(divide_up(size, parts), unit));
}

Tiling choose_tiling(const Batch& batch, int threads) {
  const MatrixProduct& product = batch.first;
  const std::int64_t panel = product.kernel->panel_columns;
  const std::int64_t l2 = machine().l2_bytes / static_cast<std::int64_t>(size_of(product.dtype));
  const std::int64_t tasks = threads == 1 ? 1 : threads * kTasksPerThread;
  // A block of `a` and the tile of `c` each get a quarter of the cache; `b` streams through the
  // rest.
  const std::int64_t depth = std::clamp<std::int64_t>(product.k, 128, kDepthBlock);
  const std::int64_t most_rows = std::max<std::int64_t>(l2 / kAShare / depth, 24);
  const std::int64_t most_results = l2 / kCShare;

  const std::int64_t results = product.m * product.n;
  if (batch.count >= tasks && product.m <= most_rows && results <= most_results) {
    return {std::min(most_results / results, batch.count / tasks), product.m, product.n};
  }
  // Threads take different rows if each gets enough to pay for reading all of `b`.
  std::int64_t row_parts = divide_up(product.m, most_rows);
  if (batch.count == 1 && product.m >= threads * kMinRows) row_parts = round_up(row_parts, threads);
  const std::int64_t panels = divide_up(product.n, panel);
  const std::int64_t parts = divide_up(tasks, batch.count);
  if (row_parts * panels < std::min<std::int64_t>(parts, 2 * threads)) {
    row_parts = std::max(row_parts, std::min<std::int64_t>(threads, divide_up(product.m, 8)));
  }
  const std::int64_t rows = part_size(product.m, row_parts, 2);
  const std::int64_t most_panels = std::max<std::int64_t>(most_results / (rows * panel), 1);
  const std::int64_t column_parts =
      std::max(divide_up(panels, most_panels), divide_up(parts, row_parts));
  return {1, rows, part_size(product.n, column_parts, panel)};
}

void multiply_batch(const Batch& batch, const Tiling& tiling, int threads,
                    FunctionRef<void(const Tile&)> epilogue) {
  const std::int64_t m = batch.first.m;
  const std::int64_t n = batch.first.n;
  const std::int64_t across = divide_up(n, tiling.columns);
  const std::int64_t tiles = divide_up(m, tiling.rows) * across;
  parallel_for(divide_up(batch.count, tiling.matrices) * tiles, threads, [&](std::int64_t task) {
    const std::int64_t begin = task / tiles * tiling.matrices;
    const std::int64_t end = std::min(begin + tiling.matrices, batch.count);
    const std::int64_t row = task % tiles / across * tiling.rows;
    const std::int64_t column = task % tiles % across * tiling.columns;
    const Tile tile{row, std::min(row + tiling.rows, m), column,
                    std::min(column + tiling.columns, n)};
    for (std::int64_t i = begin; i < end; ++i) multiply_tile(batch[i], tile);
    if (epilogue) {
      epilogue({begin * m + tile.row_begin, (end - 1) * m + tile.row_end, column, tile.column_end});
    }
  });
}

}  // namespace

void matmul(const Matmul& product, int threads) {
  Batch batch(product);
  MatrixProduct& first = batch.first;
  if (batch.count == 0 || first.m == 0 || first.n == 0) return;
  threads = threads_worth_using(static_cast<double>(batch.count) * nanoseconds_for(first), threads);
  if (threads == 1 && batch.count == 1 && first.m * first.n <= kSmallResult) {
    const Tile whole{0, first.m, 0, first.n};
    multiply_tile(first, whole);
    if (product.epilogue) product.epilogue(whole);
    return;
  }
  const Tiling tiling = choose_tiling(batch, threads);
  // Each row of tiles would otherwise pack `b` again.
  PackedMatrix packed;
  const std::int64_t uses = batch.count * divide_up(first.m, tiling.rows);
  const std::int64_t b_elements = first.k * first.n;
  if (first.packed_b == nullptr && batch.shares_b && uses > 2 && b_elements > kSmallResult &&
      b_elements <= kMostPackedElements) {
    packed = pack_matrix(product.dtype, product.b, first.k, first.n, threads);
    first.packed_b = &packed;
  }
  multiply_batch(batch, tiling, threads, product.epilogue);
}

}  // namespace lt::kernels

#include "kernels/matmul/matmul.h"

#include <algorithm>
#include <numeric>

#include "kernels/matmul/tile_product.h"
#include "kernels/products/narrow_matmul.h"
#include "kernels/system/machine.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 4;
/// With this many rows, a thread hides the reading of all of `b` behind its arithmetic.
constexpr std::int64_t kRowsWorthSharing = 64;
/// The fewest multiply-adds in a row of a tile. Beside this many, the epilogue's overhead for each
/// row is small.
constexpr std::int64_t kLeastRowWork = 64 << 10;
/// A result up to this size is in cache as a whole, on any processor.
constexpr std::int64_t kSmallResult = 4096;
/// A `b` that the caller has not packed is packed here only up to this size, which bounds the
/// temporary memory.
constexpr std::int64_t kMostPackedElements = std::int64_t{16} << 20;

MatrixView last_two(const Strided& operand) {
  const std::size_t rank = operand.strides.size();
  if (rank < 2) return {};
  return {operand.data, operand.dtype, operand.strides[rank - 2], operand.strides[rank - 1]};
}

/// The matrices of a batched product. Those that share `b`, and whose rows of `a` are evenly
/// spaced, are merged into one taller matrix.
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

/// Estimates the time on one core: two vector multiply-adds in a cycle, plus reading `b` from
/// outside the cache.
double nanoseconds_for(const MatrixProduct& product) {
  const Microkernel& kernel = *product.kernel;
  const double b_vectors = static_cast<double>(product.k + 1) *
                           static_cast<double>(kernel.whole_vectors(product.n)) /
                           static_cast<double>(kernel.lanes);
  return 50 + b_vectors * (1 + 0.2 * static_cast<double>(product.m));
}

/// A range cut into parts of whole units, whose sizes differ by a unit at most.
struct Partition {
  Partition(std::int64_t length, std::int64_t unit_length, std::int64_t wanted_parts)
      : size(length), unit(unit_length), parts(std::min(wanted_parts, divide_up(size, unit))) {}

  Interval operator[](std::int64_t part) const { return even_part(size, unit, parts, part); }

  std::int64_t size, unit, parts;
};

/// A task is one tile of a matrix, or several whole matrices.
struct Tiling {
  Partition matrices, rows, columns;
};

Tiling choose_tiling(const Batch& batch, int threads) {
  const MatrixProduct& product = batch.first;
  const std::int64_t panel = product.kernel->panel_columns;
  const std::int64_t l2 = machine().l2_bytes / static_cast<std::int64_t>(size_of(product.dtype));
  // A block of `a` and the tile of `c` each get a quarter of the cache; `b` streams through the
  // rest.
  const std::int64_t depth = std::clamp<std::int64_t>(product.k, 128, kDepthBlock);
  const std::int64_t most_rows = std::max<std::int64_t>(l2 / 4 / depth, 24);
  const std::int64_t most_results = l2 / 4;
  const std::int64_t tasks = threads == 1 ? 1 : threads * kTasksPerThread;

  const std::int64_t results = product.m * product.n;
  if (batch.count >= tasks && product.m <= most_rows && results <= most_results) {
    const std::int64_t parts = round_up(divide_up(batch.count, most_results / results), tasks);
    return {{batch.count, 1, parts}, {product.m, 1, 1}, {product.n, 1, 1}};
  }
  // Threads take different rows if each gets enough to pay for reading all of `b`, or if there are
  // too few columns for all of them.
  const std::int64_t panels = divide_up(product.n, panel);
  const std::int64_t sharers = divide_up(threads, batch.count);
  const bool by_rows =
      product.m >= sharers * kRowsWorthSharing || (panels < 2 * sharers && product.m > 8 * panels);
  const Partition rows(product.m, 2,
                       round_up(divide_up(product.m, most_rows), by_rows ? sharers : 1));

  const std::int64_t tile_rows = divide_up(product.m, rows.parts);
  const std::int64_t to_fit =
      divide_up(panels, std::max<std::int64_t>(most_results / (tile_rows * panel), 1));
  const std::int64_t to_balance =
      std::min(divide_up(tasks, batch.count * rows.parts), product.n * product.k / kLeastRowWork);
  const std::int64_t parts = std::max({to_fit, to_balance, std::int64_t{1}});
  return {{batch.count, 1, batch.count},
          rows,
          {product.n, panel, round_up(parts, sharers / std::gcd(sharers, rows.parts))}};
}

void multiply_batch(const Batch& batch, const Tiling& tiling, int threads,
                    FunctionRef<void(const Tile&)> epilogue) {
  const std::int64_t tiles = tiling.rows.parts * tiling.columns.parts;
  const std::int64_t tasks = tiling.matrices.parts * tiles;
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval rows = tiling.rows[task % tiles / tiling.columns.parts];
    const Interval columns = tiling.columns[task % tiles % tiling.columns.parts];
    const Tile tile{rows.begin, rows.end, columns.begin, columns.end};
    const bool ends_share = (task + 1) * threads % tasks < threads;
    const std::int64_t next_column = ends_share ? -1 : tile.column_end % batch.first.n;
    const auto [begin, end] = tiling.matrices[task / tiles];
    for (std::int64_t i = begin; i < end; ++i) multiply_tile(batch[i], tile, next_column);
    if (epilogue) {
      epilogue({begin * batch.first.m + tile.row_begin, (end - 1) * batch.first.m + tile.row_end,
                tile.column_begin, tile.column_end});
    }
  });
}

}  // namespace

void matmul(const Matmul& product, int threads) {
  Batch batch(product);
  MatrixProduct& first = batch.first;
  if (batch.count == 0 || first.m == 0 || first.n == 0) return;
  // Rows that have been joined make a matrix that is tall enough for tiles.
  if (first.m == product.m && is_narrow(product)) return narrow_matmul(product, threads);
  threads = threads_worth_using(static_cast<double>(batch.count) * nanoseconds_for(first), threads);
  if (threads == 1 && batch.count == 1 && first.m * first.n <= kSmallResult) {
    const Tile whole{0, first.m, 0, first.n};
    multiply_tile(first, whole);
    if (product.epilogue) product.epilogue(whole);
    return;
  }
  Tiling tiling = choose_tiling(batch, threads);
  // Each row of tiles would otherwise pack `b` again.
  PackedMatrix packed;
  const std::int64_t uses = batch.count * tiling.rows.parts;
  const std::int64_t b_elements = first.k * first.n;
  if (first.packed_b == nullptr && batch.shares_b && uses > 2 && b_elements > kSmallResult &&
      b_elements <= kMostPackedElements &&
      has_room_for(packed_bytes(first.b.dtype, static_cast<double>(first.k),
                                static_cast<double>(first.n)))) {
    packed = pack_matrix(product.dtype, product.b, first.k, first.n, threads);
    first.packed_b = &packed;
    first.kernel = packed.microkernel;
    tiling = choose_tiling(batch, threads);
  }
  multiply_batch(batch, tiling, threads, product.epilogue);
}

}  // namespace lt::kernels

// Batches of small SVDs and symmetric eigenproblems, by Jacobi rotations. A *team* of work-items
// takes one matrix. The columns meet in pairs as the players of a round-robin tournament do, and
// each lane of the team rotates one pair of a round.
//
// The SVD rotates the columns of the matrix, or of its transpose if that is taller, until they are
// orthogonal. The eigenproblem rotates rows too, until the matrix is diagonal. A matrix that has
// converged is never rotated again, so its results do not depend on the rest of its batch. They
// have the order and the signs of the CPU's.

#include <algorithm>

#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/batch.h"
#include "device/gpu/kernels/row_mapping.h"

namespace lt::gpu {
namespace {

/// Of the 32 KiB of local memory that every device has. Larger matrices stay in global memory.
constexpr std::int64_t kLocalBytes = 28 << 10;

// The matrix has m rows and n <= m columns. In an eigenproblem, the "short" factor is the only one.
constexpr std::string_view kSteps = R"(
#if IS_LOCAL
#define WORK LOCAL
#define WORK_BARRIER BARRIER
#else
#define WORK GLOBAL
#define WORK_BARRIER GLOBAL_BARRIER; BARRIER
#endif

// The largest entry is scaled to 2^TARGET. Then no square overflows, and none underflows unless its
// entry is below TINY, which is as good as 0.
#if IS_F64
#define TARGET 200
#define TINY 0x1p-200
#define EPSILON 0x1p-53
#else
#define TARGET 40
#define TINY 0x1p-40f
#define EPSILON 0x1p-24f
#endif

FUNCTION NUMBER dot_of(WORK const NUMBER* a, i32 m, i32 n, i32 p, i32 q) {
  NUMBER total = 0;
  for (i32 i = 0; i < m; ++i) total = fma(a[i * n + p], a[i * n + q], total);
  return total;
}

// The tangent of the smaller angle that diagonalises the symmetric matrix [pp pq; pq qq].
FUNCTION NUMBER tangent_for(NUMBER pp, NUMBER qq, NUMBER pq) {
  const NUMBER ratio = (qq - pp) / (2 * pq), size = fabs(ratio);
  const NUMBER tangent = 1 / (size + (size > 1 / EPSILON ? size : sqrt(fma(size, size, (NUMBER)1))));
  return ratio < 0 ? -tangent : tangent;
}

// Adding a small correction to each entry loses less than multiplying it by the cosine.
FUNCTION void rotate_pair(WORK NUMBER* x, WORK NUMBER* y, i32 count, i32 stride, NUMBER tangent) {
  const NUMBER secant = sqrt(fma(tangent, tangent, (NUMBER)1));
  const NUMBER sine = tangent / secant, half_tangent = tangent / (1 + secant);
  for (i32 i = 0; i < count * stride; i += stride) {
    const NUMBER a = x[i], b = y[i];
    x[i] = fma(-sine, fma(half_tangent, a, b), a);
    y[i] = fma(sine, fma(-half_tangent, b, a), b);
  }
}

// The sign of the first entry with the largest magnitude, after each is divided by `norm`.
FUNCTION NUMBER sign_of(WORK const NUMBER* x, i32 count, i32 stride, NUMBER norm) {
  NUMBER largest = 0;
  for (i32 i = 0; i < count * stride; i += stride)
    largest = fabs(x[i] / norm) > fabs(largest) ? x[i] / norm : largest;
  return largest < 0 ? -1 : 1;
}

// Applies the reflection in column `j` of `a`, from row j on and of length sqrt(2), to a vector.
#define REFLECT(column, j, y, stride)                                              \
  {                                                                                \
    NUMBER along = 0;                                                              \
    for (i32 i = j; i < m; ++i) along = fma(a[i * n + (column)], (y)[i * (stride)], along); \
    for (i32 i = j; i < m; ++i) (y)[i * (stride)] = fma(-along, a[i * n + (column)], (y)[i * (stride)]); \
  }

// Replaces the first `rank` columns, in the order of `ranked`, by the reflections of their QR
// factorisation. The columns are orthogonal already.
FUNCTION void find_reflections(WORK NUMBER* a, i32 m, i32 n, WORK const NUMBER* ranked, i32 rank) {
  for (i32 j = 0; j < rank; ++j) {
    const i32 own = (i32)ranked[j];
    const NUMBER norm = sqrt(dot_of(a + j * n, m - j, n, own, own)), head = a[j * n + own];
    const NUMBER factor = 1 / (sqrt(norm) * sqrt(norm + fabs(head)));
    a[j * n + own] = head < 0 ? head - norm : head + norm;
    for (i32 i = j; i < m; ++i) a[i * n + own] *= factor;
    for (i32 later = j + 1; later < rank; ++later) REFLECT(own, j, a + (i32)ranked[later], n)
  }
}

// Writes column `j` of the Q of that factorisation, which is orthogonal to the first `rank`.
FUNCTION void complete(GLOBAL NUMBER* y, i32 stride, i32 j, WORK const NUMBER* a, i32 m, i32 n,
                       WORK const NUMBER* ranked, i32 rank) {
  for (i32 i = 0; i < m; ++i) y[i * stride] = i == j;
  for (i32 earlier = rank - 1; earlier >= 0; --earlier) REFLECT((i32)ranked[earlier], earlier, y, stride)
  NUMBER largest = 0;
  for (i32 i = 0; i < m; ++i) largest = fabs(y[i * stride]) > fabs(largest) ? y[i * stride] : largest;
  for (i32 i = 0; i < m && largest < 0; ++i) y[i * stride] = -y[i * stride];
}
)";

constexpr std::string_view kJacobi = R"(
#define MOST_SWEEPS 60
#define FOR_OWN(j, count) for (i32 j = lane; live && j < (count); j += lanes)
// The two columns of a pair in a round. With an odd number, one column has no partner.
#define PARTNERS(pair)                                                                      \
  const i32 p = (turn + pair) % rounds, q = pair == 0 ? rounds : (turn + rounds - pair) % rounds; \
  if (q >= n) continue

KERNEL void run(i64 first_group, PARAMETERS) {
  SHARED u32 last_change[1];
  const i32 m = (i32)rows, n = (i32)columns, pairs = (n + 1) / 2, rounds = 2 * pairs - 1;
  const i32 lanes = 1 << lane_bits, lane = ITEM & (lanes - 1), team = ITEM >> lane_bits;
  const i64 matrix = GROUP * teams + team;
  const bool live = team < teams && matrix < matrices;
#if IS_LOCAL
  SHARED NUMBER near_work[LOCAL_NUMBERS];
  WORK NUMBER* a = near_work + (live ? team * work_size : 0);
#else
  WORK NUMBER* a = work + (live ? matrix * work_size : 0);
#endif
  WORK NUMBER* v = a + m * n;
  WORK NUMBER* values = v + n * n;
  WORK NUMBER* ranked = values + n;

  FOR_OWN(j, n) {
    NUMBER peak = 0;
    for (i32 i = 0; i < m; ++i) {
      const i64 row = SYMMETRIC ? GREATER(i, j) : i, column = SYMMETRIC ? LESSER(i, j) : j;
      const NUMBER entry = READ(x, BATCH_OFFSET(x, matrix) + row * x_row + column * x_column);
      a[i * n + j] = entry;
      peak = entry != entry ? (NUMBER)INFINITY : GREATER(fabs(entry), peak);
    }
    values[j] = peak;
    for (i32 i = 0; i < n; ++i) v[i * n + j] = i == j;
  }
  if (ITEM == 0) last_change[0] = 0;
  WORK_BARRIER;
  NUMBER peak = 0;
  for (i32 j = 0; live && j < n; ++j) peak = GREATER(values[j], peak);
  const bool is_finite = peak < INFINITY;
  const i32 shift = is_finite && peak > 0 ? TARGET - ilogb(peak) : 0;
  FOR_OWN(j, n) {
    for (i32 i = 0; i < m; ++i) a[i * n + j] = is_finite ? ldexp(a[i * n + j], shift) : 0;
  }

  // One loop runs through the rounds of all sweeps, until a whole sweep's worth changes nothing.
  const NUMBER tolerance = EPSILON * (SYMMETRIC ? 1 : sqrt((NUMBER)GREATER(m, 4)));
  for (i32 done = 0, turn = 0; ; ++done, turn = turn + 1 < rounds ? turn + 1 : 0) {
    WORK_BARRIER;
    if (done >= (i32)last_change[0] + rounds || done >= MOST_SWEEPS * rounds) break;
    bool has_changed = false;
    FOR_OWN(pair, pairs) {
      PARTNERS(pair);
      const NUMBER pp = SYMMETRIC ? a[p * n + p] : dot_of(a, m, n, p, p);
      const NUMBER qq = SYMMETRIC ? a[q * n + q] : dot_of(a, m, n, q, q);
      const NUMBER pq = SYMMETRIC ? a[p * n + q] : dot_of(a, m, n, p, q);
      const bool matters = fabs(pq) > tolerance * sqrt(fabs(pp)) * sqrt(fabs(qq)) &&
                           (SYMMETRIC ? fabs(pq) > TINY : LESSER(pp, qq) > TINY * TINY);
      const NUMBER tangent = matters ? tangent_for(pp, qq, pq) : 0;
      ranked[pair] = tangent;
      if (tangent == 0) continue;
      has_changed = true;
      rotate_pair(a + p, a + q, m, n, tangent);
      rotate_pair(v + p, v + q, n, n, tangent);
      values[p] = fma(-tangent, pq, pp);
      values[q] = fma(tangent, pq, qq);
    }
    WORK_BARRIER;
    if (has_changed) ATOMIC_MAX(last_change, (u32)done + 1);
#if SYMMETRIC
    FOR_OWN(pair, pairs) {
      PARTNERS(pair);
      if (ranked[pair] == 0) continue;
      rotate_pair(a + p * n, a + q * n, n, 1, ranked[pair]);
      a[p * n + p] = values[p];
      a[q * n + q] = values[q];
      a[p * n + q] = a[q * n + p] = 0;
    }
#endif
  }

  FOR_OWN(j, n) values[j] = SYMMETRIC ? a[j * n + j] : sqrt(dot_of(a, m, n, j, j));
  WORK_BARRIER;
  const NUMBER nan_or_zero = is_finite ? 0 : peak - peak;
  const i64 in_batch = first_matrix + matrix;
  FOR_OWN(j, n) {
    const NUMBER own = values[j];
    i32 place = 0;
    for (i32 other = 0; other < n; ++other)
      place += values[other] == own ? other < j : (values[other] < own) == SYMMETRIC;
    ranked[place] = j;
    const bool has_direction = !SYMMETRIC && own > TINY;
    const NUMBER sign = tall_decides && has_direction ? sign_of(a + j, m, n, own) : sign_of(v + j, n, n, 1);
    if (spectrum != 0) spectrum[in_batch * n + place] = ldexp(own, -shift) + nan_or_zero;
    for (i32 i = 0; i < n && short_factor != 0; ++i)
      short_factor[in_batch * n * n + i * short_row + place * short_column] = sign * v[i * n + j] + nan_or_zero;
    for (i32 i = 0; i < m && has_direction && tall_factor != 0; ++i)
      tall_factor[in_batch * m * tall_columns + i * tall_row + place * tall_column] = sign * (a[i * n + j] / own);
  }
#if !SYMMETRIC
  // The columns that have vanished, and those beyond n, get any directions that are left.
  WORK_BARRIER;
  i32 rank = 0;
  for (i32 j = 0; live && j < n; ++j) rank += values[j] > TINY;
  const i32 missing = tall_factor != 0 ? (i32)tall_columns - rank : 0;
  if (live && lane == 0 && missing > 0) find_reflections(a, m, n, ranked, rank);
  WORK_BARRIER;
  FOR_OWN(j, missing) {
    GLOBAL NUMBER* y = tall_factor + in_batch * m * tall_columns + (rank + j) * tall_column;
    complete(y, (i32)tall_row, rank + j, a, m, n, ranked, rank);
    for (i32 i = 0; i < m && !is_finite; ++i) y[i * tall_row] = nan_or_zero;
  }
#endif
}
)";

/// Where the vectors of a decomposition go: into the columns of row-major matrices, or the rows.
struct Factor {
  const lt_buffer* buffer;
  bool in_rows;
};

void add_factor(Parameters& p, std::string_view name, const Factor& factor, std::int64_t length,
                std::int64_t vectors) {
  p.buffer(cat(name, "_factor"), "NUMBER", factor.buffer);
  p.number(cat(name, "_row"), factor.in_rows ? 1 : vectors);
  p.number(cat(name, "_column"), factor.in_rows ? length : 1);
}

struct Problem {
  const Operand* x;
  bool is_symmetric;
  bool is_transposed;  ///< Whether it is solved for the transposes of the operand's matrices.
  bool has_square_factors;
  const lt_buffer* spectrum;
  Factor tall_factor;
  Factor short_factor;
};

void solve(Device& device, const Problem& problem) {
  const Operand& x = *problem.x;
  const std::size_t rank = x.sizes.size() - 2;
  const std::size_t rows = rank + (problem.is_transposed ? 1 : 0);
  const std::size_t columns = rank + (problem.is_transposed ? 0 : 1);
  const std::int64_t m = x.sizes[rows];
  const std::int64_t n = x.sizes[columns];
  const std::int64_t tall_columns = problem.has_square_factors ? m : n;
  // An odd size spreads the teams over the memory banks.
  const std::int64_t work_size = ((m + n + 2) * n) | 1;
  const std::int64_t local_numbers = kLocalBytes / traits(x.type).bytes;
  const bool is_local = work_size <= local_numbers;

  for_each_batch_slice(batch_axes(x, x, rank), 3, [&](const BatchSlice& slice) {
    const Scratch work =
        is_local ? Scratch() : device.allocate(slice.count * work_size * traits(x.type).bytes);
    const auto parameters_for = [&](std::int64_t lane_bits, std::int64_t teams) {
      Parameters p;
      p.define("IS_F64", x.type == LT_F64 ? 1 : 0);
      p.define("SYMMETRIC", problem.is_symmetric ? 1 : 0);
      p.define("IS_LOCAL", is_local ? 1 : 0);
      p.define("LOCAL_NUMBERS", local_numbers);
      p.input("x", x.type, x.buffer);
      add_batch(p, slice, 0, "x", x.offset);
      p.number("x_row", x.strides[rows]);
      p.number("x_column", x.strides[columns]);
      p.number("first_matrix", slice.first);
      p.number("matrices", slice.count);
      p.number("rows", m);
      p.number("columns", n);
      p.number("lane_bits", lane_bits);
      p.number("teams", teams);
      p.buffer("work", "NUMBER", work.get());
      p.number("work_size", work_size);
      p.buffer("spectrum", "NUMBER", problem.spectrum);
      add_factor(p, "tall", problem.tall_factor, m, tall_columns);
      add_factor(p, "short", problem.short_factor, n, n);
      p.number("tall_columns", tall_columns);
      p.number("tall_decides", problem.is_transposed ? 1 : 0);
      return p;
    };
    const std::shared_ptr<Program> program = device.compile(
        cat(element_macros(x.type), parameters_for(0, 0).macros(), kBatchOffset, kSteps, kJacobi));
    const std::int64_t lane_bits = lane_bits_for(n, 2, program->group_size);
    std::int64_t teams = program->group_size >> lane_bits;
    if (is_local) teams = std::min(teams, local_numbers / work_size);
    device.run(*program, divide_up(slice.count, teams),
               parameters_for(lane_bits, teams).arguments());
  });
}

const lt_buffer* result_at(const PrimitiveArgs& args, std::size_t index) {
  return index < args.results.size() ? args.results[index] : nullptr;
}

}  // namespace

void run_svd(Device& device, const PrimitiveArgs& args) {
  const Operand& x = args.operands[0];
  const bool is_wide = x.sizes[x.sizes.size() - 2] < x.sizes.back();
  const Factor u{result_at(args, 0), /*in_rows=*/false};
  const Factor vh{result_at(args, 2), /*in_rows=*/true};
  solve(device, {.x = &x,
                 .is_symmetric = false,
                 .is_transposed = is_wide,
                 .has_square_factors = args.attribute("square_factors") != 0,
                 .spectrum = result_at(args, 1),
                 .tall_factor = is_wide ? vh : u,
                 .short_factor = is_wide ? u : vh});
}

void run_eigh(Device& device, const PrimitiveArgs& args) {
  solve(device, {.x = args.operands.data(),
                 .is_symmetric = true,
                 .is_transposed = false,
                 .has_square_factors = false,
                 .spectrum = result_at(args, 0),
                 .tall_factor = {},
                 .short_factor = {result_at(args, 1), /*in_rows=*/false}});
}

}  // namespace lt::gpu

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/linalg/lapack.h"
#include "kernels/linalg/linalg.h"
#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using kernels::Method;

/// Row-major.
struct Matrix {
  Matrix(std::int64_t height, std::int64_t width)
      : rows(height), columns(width), elements(height * width) {}
  double& operator()(std::int64_t i, std::int64_t j) { return elements[(i * columns) + j]; }

  std::int64_t rows, columns;
  std::vector<double> elements;
};

enum class Kind : std::uint8_t {
  random,
  deficient,
  graded,
  repeated,
  huge,
  tiny,
  constant,
  zero_rows,
  scaled_columns,
  subnormal,
  hilbert
};
constexpr int kKinds = 11;

double uniform(Random& random) { return std::uniform_real_distribution(-1.0, 1.0)(random); }

/// Multiplies by a reflection from the left, from the right, or both.
void reflect(Matrix& a, Random& random, bool left, bool right) {
  std::vector<double> v(left ? a.rows : a.columns);
  double square = 0;
  for (double& entry : v) square += std::pow(entry = uniform(random), 2);
  const auto apply = [&](std::int64_t lines, std::int64_t line_step, std::int64_t step) {
    for (std::int64_t line = 0; line < lines; ++line) {
      double* first = a.elements.data() + (line * line_step);
      double along = 0;
      for (std::size_t k = 0; k < v.size(); ++k) along += v[k] * first[k * step];
      for (std::size_t k = 0; k < v.size(); ++k) first[k * step] -= 2 * along / square * v[k];
    }
  };
  if (left) apply(a.columns, 1, a.columns);
  if (right) apply(a.rows, a.columns, 1);
}

/// With chosen singular values.
Matrix with_spectrum(Matrix a, Kind kind, double epsilon, bool symmetric, Random& random) {
  const std::int64_t k = std::min(a.rows, a.columns);
  for (std::int64_t i = 0; i < k; ++i) {
    if (kind == Kind::deficient) a(i, i) = 2 * i < k ? uniform(random) : 0;
    if (kind == Kind::graded)
      a(i, i) = std::pow(epsilon, static_cast<double>(i) / std::max<double>(k - 1, 1));
    if (kind == Kind::repeated) a(i, i) = i % 3 == 0 ? -1 : 2;
  }
  for (int i = 0; i < 4; ++i) {
    reflect(a, random, true, symmetric);
    if (!symmetric) reflect(a, random, false, true);
  }
  return a;
}

/// What a kind makes of the element `x`, in a matrix of `n` columns.
template <class T>
double altered(double x, std::int64_t i, std::int64_t j, std::int64_t n, Kind kind,
               bool symmetric) {
  switch (kind) {
    case Kind::huge: return x * 1e30;
    case Kind::tiny: return x * 1e-30;
    case Kind::constant: return 3;
    case Kind::hilbert: return 1.0 / static_cast<double>(i + j + 5);
    case Kind::zero_rows: return i % 2 == 1 || (symmetric && j % 2 == 1) ? 0 : x;
    case Kind::scaled_columns:
      return x * std::pow(double{std::numeric_limits<T>::epsilon()},
                          3.0 * static_cast<double>(j) / static_cast<double>(n));
    case Kind::subnormal: return i + j == 0 ? x : x * (std::numeric_limits<T>::min() / 4);
    default: return x;
  }
}

template <class T>
Matrix sample(std::int64_t m, std::int64_t n, Kind kind, bool symmetric, Random& random) {
  Matrix a(m, n);
  const bool built = kind == Kind::deficient || kind == Kind::graded || kind == Kind::repeated;
  if (built) a = with_spectrum(a, kind, std::numeric_limits<T>::epsilon(), symmetric, random);
  for (std::int64_t i = 0; i < m; ++i) {
    for (std::int64_t j = 0; j < n; ++j) {
      const double x = altered<T>(built ? a(i, j) : uniform(random), i, j, n, kind, symmetric);
      a(i, j) = symmetric && j < i ? a(j, i) : static_cast<T>(x);
    }
  }
  return a;
}

/// A batch and its decomposition. For eigenvalues, `u` is the vectors and `vh` is not used.
template <class T>
struct Problem {
  Problem(std::int64_t rows, std::int64_t columns, bool full_matrices, bool is_symmetric)
      : m(rows), n(columns), k(std::min(m, n)), full(full_matrices), symmetric(is_symmetric) {}

  void add(const Matrix& a) { x.insert(x.end(), a.elements.begin(), a.elements.end()); }
  std::int64_t count() const { return std::ssize(x) / (m * n); }
  std::int64_t u_columns() const { return full ? m : k; }
  std::int64_t vh_rows() const { return full ? n : k; }

  void solve(Method method, int threads = 1, bool with_u = true, bool with_vh = true) {
    const std::array sizes{count(), m, n};
    const std::array<std::int64_t, 3> strides{m * n, n, 1};
    const kernels::Matrices matrices({x.data(), dtype_of<T>(), strides}, sizes);
    u.assign(count() * m * u_columns(), 7);
    s.assign(count() * k, 7);
    vh.assign(count() * vh_rows() * n, 7);
    T* left = with_u ? u.data() : nullptr;
    symmetric ? kernels::eigh({matrices, s.data(), left}, method, threads)
              : kernels::svd({matrices, full, left, s.data(), with_vh ? vh.data() : nullptr},
                             method, threads);
  }

  /// All results of one matrix.
  std::string bits(std::int64_t index) const {
    std::string bytes;
    for (const std::vector<T>* all : {&u, &s, &vh}) {
      const std::size_t size = all->size() / count();
      bytes.append(reinterpret_cast<const char*>(all->data() + (index * size)), size * sizeof(T));
    }
    return bytes;
  }

  std::int64_t m, n, k;
  bool full, symmetric;
  std::vector<T> x, u, s, vh;
};

/// Some vectors of `length` entries.
template <class T>
struct Vectors {
  long double at(std::int64_t vector, std::int64_t i) const {
    return data[(vector * vector_step) + (i * step)];
  }

  double departure_from_orthogonality() const {
    long double squares = 0;
    for (std::int64_t a = 0; a < count; ++a) {
      for (std::int64_t b = 0; b <= a; ++b) {
        long double product = a == b ? -1 : 0;
        for (std::int64_t i = 0; i < length; ++i) product += at(a, i) * at(b, i);
        squares += (a == b ? 1 : 2) * product * product;
      }
    }
    return std::sqrt(static_cast<double>(squares));
  }

  bool largest_entries_are_positive() const {
    for (std::int64_t vector = 0; vector < count; ++vector) {
      long double largest = 0;
      for (std::int64_t i = 0; i < length; ++i) {
        if (std::abs(at(vector, i)) > std::abs(largest)) largest = at(vector, i);
      }
      if (largest <= 0) return false;
    }
    return true;
  }

  const T* data;
  std::int64_t count, length, vector_step, step;
};

/// Straight from double-precision LAPACK, with nothing of ours around it.
std::vector<double> reference_values(std::vector<double> a, int m, int n, bool symmetric) {
  const kernels::Lapack lapack;
  const kernels::Routines<double>& routines = lapack.routines<double>();
  std::vector<double> values(std::min(m, n));
  std::vector<double> work(100'000);
  std::vector<int> integers(1000);
  const int info =
      symmetric ? routines.syevd(kernels::kColumnMajor, 'N', 'L', n, a.data(), n, values.data(),
                                 work.data(), 100'000, integers.data(), 1000)
                : routines.gesdd(kernels::kColumnMajor, 'N', n, m, a.data(), n, values.data(),
                                 nullptr, 1, nullptr, 1, work.data(), 100'000, integers.data());
  EXPECT_EQ(info, 0);
  return values;
}

template <class T>
void expect_accurate(const Problem<T>& p, std::int64_t index) {
  const double bound =
      std::max<double>(100, 10 * std::max(p.m, p.n)) * std::numeric_limits<T>::epsilon();
  const T* x = &p.x[index * p.m * p.n];
  const T* s = &p.s[index * p.k];
  const Vectors<T> left{&p.u[index * p.m * p.u_columns()], p.u_columns(), p.m, 1, p.u_columns()};
  const Vectors<T> right =
      p.symmetric ? left : Vectors<T>{&p.vh[index * p.vh_rows() * p.n], p.vh_rows(), p.n, p.n, 1};
  long double error = 0;
  long double size = 0;
  for (std::int64_t at = 0; at < p.m * p.n; ++at) {
    long double rest = x[at];
    size += rest * rest;
    for (std::int64_t j = 0; j < p.k; ++j)
      rest -= left.at(j, at / p.n) * s[j] * right.at(j, at % p.n);
    error += rest * rest;
  }
  EXPECT_LE(std::sqrt(error), bound * std::sqrt(size));
  EXPECT_LT(left.departure_from_orthogonality(), bound);
  EXPECT_LT(right.departure_from_orthogonality(), bound);
  EXPECT_TRUE(right.largest_entries_are_positive());
  EXPECT_TRUE(p.symmetric ? std::is_sorted(s, s + p.k)
                          : std::is_sorted(s, s + p.k, std::greater()));
  const std::vector<double> wanted = reference_values({x, x + (p.m * p.n)}, static_cast<int>(p.m),
                                                      static_cast<int>(p.n), p.symmetric);
  const double largest = std::max(std::abs(wanted.front()), std::abs(wanted.back()));
  for (std::int64_t j = 0; j < p.k; ++j) EXPECT_NEAR(s[j], wanted[j], bound * largest);
}

template <class T>
Problem<T> of_every_kind(Problem<T> problem, int repeats, Random& random) {
  for (int i = 0; i < repeats * kKinds; ++i)
    problem.add(
        sample<T>(problem.m, problem.n, static_cast<Kind>(i % kKinds), problem.symmetric, random));
  return problem;
}

template <class T>
void expect_accurate(Problem<T> problem, int repeats, Random& random) {
  problem = of_every_kind(std::move(problem), repeats, random);
  for (const Method method : {Method::jacobi, Method::lapack}) {
    problem.solve(method);
    for (std::int64_t i = 0; i < problem.count(); ++i) {
      SCOPED_TRACE(testing::Message() << problem.m << 'x' << problem.n << " kind " << i % kKinds
                                      << (method == Method::jacobi ? " Jacobi" : " LAPACK"));
      expect_accurate(problem, i);
    }
  }
}

template <class T>
class Spectral : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Spectral, Reals, );

TYPED_TEST(Spectral, BothMethodsAreAccurateOnHardMatrices) {
  Random random(GTEST_FLAG_GET(random_seed));
  for (const auto& [m, n] : {std::pair(1, 1),
                             {2, 2},
                             {1, 7},
                             {3, 3},
                             {4, 3},
                             {8, 9},
                             {9, 9},
                             {10, 10},
                             {40, 3},
                             {13, 20},
                             {32, 32},
                             {64, 30}}) {
    const int repeats = m * n <= 100 ? 6 : 1;
    expect_accurate(Problem<TypeParam>(m, n, false, false), repeats, random);
    if (m != n) expect_accurate(Problem<TypeParam>(m, n, true, false), 1, random);
    if (m == n) expect_accurate(Problem<TypeParam>(m, n, false, true), repeats, random);
  }
}

TYPED_TEST(Spectral, EveryInstructionSetIsAccurate) {
  Random random(2);
  for_each_instruction_set([&] {
    expect_accurate(Problem<TypeParam>(5, 3, true, false), 2, random);
    expect_accurate(Problem<TypeParam>(6, 6, false, true), 2, random);
  });
}

TYPED_TEST(Spectral, BitsDependOnTheMatrixAlone) {
  using T = TypeParam;
  Random random(3);
  for (const Problem<T>& empty : {Problem<T>(3, 3, false, false), Problem<T>(7, 9, true, false),
                                  Problem<T>(12, 5, true, false), Problem<T>(2, 2, false, true),
                                  Problem<T>(9, 9, false, true)}) {
    Problem<T> batch = of_every_kind(empty, 15, random);
    const std::int64_t size = batch.m * batch.n;
    batch.x[17 * size] = std::numeric_limits<T>::infinity();
    batch.x[(41 * size) - 1] = std::numeric_limits<T>::quiet_NaN();
    for (const Method method : {Method::jacobi, Method::lapack}) {
      Problem<T> threaded = batch;
      batch.solve(method);
      threaded.solve(method, 3);
      for (std::int64_t i = 0; i < batch.count(); ++i) {
        Problem<T> alone = empty;
        alone.x.assign(batch.x.begin() + (i * size), batch.x.begin() + ((i + 1) * size));
        alone.solve(method);
        ASSERT_TRUE(alone.bits(0) == batch.bits(i) && alone.bits(0) == threaded.bits(i))
            << batch.m << 'x' << batch.n << " matrix " << i;
        const auto is_nan = [](T x) { return std::isnan(x); };
        const bool bad = i == 17 || i == 40;
        EXPECT_EQ(std::ranges::count_if(alone.s, is_nan), bad ? batch.k : 0);
        EXPECT_EQ(std::ranges::count_if(alone.u, is_nan), bad ? std::ssize(alone.u) : 0);
      }
    }
  }
}

TYPED_TEST(Spectral, AFactorIsTheSameWithoutTheOther) {
  Random random(4);
  for (const auto& [m, n] : {std::pair(6, 4), {4, 6}, {5, 5}}) {
    Problem<TypeParam> both = of_every_kind(Problem<TypeParam>(m, n, false, false), 1, random);
    for (const Method method : {Method::jacobi, Method::lapack}) {
      Problem<TypeParam> one = both;
      both.solve(method);
      one.solve(method, 1, true, false);
      EXPECT_EQ(one.u, both.u);
      one.solve(method, 1, false, true);
      EXPECT_EQ(one.vh, both.vh);
    }
  }
}

}  // namespace
}  // namespace lt::test

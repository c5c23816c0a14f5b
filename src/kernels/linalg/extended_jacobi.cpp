#include "kernels/linalg/extended_jacobi.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace lt::kernels {
namespace {

/// Convergence is quadratic, but the noise in a singular matrix shrinks by only one epsilon in each
/// sweep. The limit rules out a hang.
constexpr int kMostSweeps = 100;

/// Of a symmetric matrix, only the lower triangle is read.
template <class T>
T entry(const SpectralProblem& problem, std::int64_t index, std::int64_t row, std::int64_t column) {
  if (problem.symmetric && row < column) std::swap(row, column);
  return problem.x.at<T>(index)[(row * problem.x.row_stride) + (column * problem.x.column_stride)];
}

/// A column-major matrix.
template <class W>
class Columns {
 public:
  Columns(std::int64_t rows, std::int64_t count) : rows_(rows), elements_(rows * count) {}

  std::span<W> operator[](std::int64_t j) { return std::span(elements_).subspan(j * rows_, rows_); }

 private:
  std::int64_t rows_;
  std::vector<W> elements_;
};

template <class W>
W dot(std::span<W> x, std::span<W> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), W{0});
}

/// The smaller of the two rotations that make [[pp, pq], [pq, qq]] diagonal.
template <class W>
struct Rotation {
  Rotation(W pp, W qq, W pq) {
    const W half_gap = (qq - pp) / 2;
    tangent =
        pq / (half_gap + std::copysign(std::sqrt((half_gap * half_gap) + (pq * pq)), half_gap));
    cosine = 1 / std::sqrt(1 + (tangent * tangent));
  }

  void apply(W& p, W& q) const {
    const W turned = cosine * (p - (tangent * q));
    q = cosine * (q + (tangent * p));
    p = turned;
  }
  void apply(std::span<W> p, std::span<W> q) const {
    for (std::size_t i = 0; i < p.size(); ++i) apply(p[i], q[i]);
  }

  W tangent, cosine;
};

/// Solves one matrix of type `T` by cyclic Jacobi in the wider type `W`.
template <class T, class W>
class ExtendedJacobi {
 public:
  ExtendedJacobi(const SpectralProblem& problem, std::int64_t index)
      : problem_(problem),
        index_(index),
        m_(problem.x.rows),
        n_(problem.x.columns),
        a_(m_, std::max(n_, problem.left_columns)),
        right_(n_, n_),
        values_(n_),
        order_(std::max(n_, problem.left_columns)) {
    for (std::int64_t j = 0; j < n_; ++j) {
      for (std::int64_t i = 0; i < m_; ++i) a_[j][i] = entry<T>(problem, index, i, j);
      right_[j][j] = 1;
    }
    std::iota(order_.begin(), order_.end(), 0);
  }

  void solve() && {
    for (int sweep = 0, rotations = 1; sweep < kMostSweeps && rotations > 0; ++sweep) {
      rotations = 0;
      for (std::int64_t p = 0; p < n_; ++p) {
        for (std::int64_t q = p + 1; q < n_; ++q)
          rotations += problem_.symmetric ? rotate_both_sides(p, q) : rotate_columns(p, q);
      }
    }
    for (std::int64_t j = 0; j < n_; ++j)
      values_[j] = problem_.symmetric ? a_[j][j] : std::sqrt(dot(a_[j], a_[j]));
    std::sort(order_.begin(), order_.begin() + n_, [&](std::int64_t p, std::int64_t q) {
      if (values_[p] == values_[q]) return p < q;
      return problem_.symmetric ? values_[p] < values_[q] : values_[p] > values_[q];
    });
    for (std::int64_t k = 0; k < problem_.left_columns; ++k) finish_left_vector(k);
    store();
  }

 private:
  /// A little below the rounding of the result, and above that of a long sum in `W`.
  static constexpr W kTolerance =
      std::max<W>(std::numeric_limits<T>::epsilon() / 1024, 32 * std::numeric_limits<W>::epsilon());
  /// What is smaller rounds to 0 in `T`.
  static constexpr W kTiny = W{std::numeric_limits<T>::denorm_min()} / 4;

  bool rotate_columns(std::int64_t p, std::int64_t q) {
    const W pp = dot(a_[p], a_[p]);
    const W qq = dot(a_[q], a_[q]);
    const W pq = dot(a_[p], a_[q]);
    if (std::min(pp, qq) <= kTiny * kTiny || pq * pq <= kTolerance * kTolerance * pp * qq)
      return false;
    const Rotation<W> rotation(pp, qq, pq);
    rotation.apply(a_[p], a_[q]);
    rotation.apply(right_[p], right_[q]);
    return true;
  }

  bool rotate_both_sides(std::int64_t p, std::int64_t q) {
    const W pp = a_[p][p];
    const W qq = a_[q][q];
    const W pq = a_[p][q];
    if (std::abs(pq) <= kTiny || pq * pq <= kTolerance * kTolerance * std::abs(pp * qq))
      return false;
    const Rotation<W> rotation(pp, qq, pq);
    rotation.apply(a_[p], a_[q]);
    for (std::int64_t j = 0; j < n_; ++j) rotation.apply(a_[j][p], a_[j][q]);
    rotation.apply(right_[p], right_[q]);
    a_[p][p] = pp - (rotation.tangent * pq);
    a_[q][q] = qq + (rotation.tangent * pq);
    a_[p][q] = a_[q][p] = 0;
    return true;
  }

  /// Normalises the `k`th longest column. A zero column is replaced by a vector orthogonal to those
  /// before it, starting from the coordinate axis with the smallest projection onto them.
  void finish_left_vector(std::int64_t k) {
    const std::span<W> column = a_[order_[k]];
    if (k >= n_ || values_[order_[k]] <= kTiny) {
      const std::span earlier = std::span(order_).first(k);
      for (std::int64_t i = 0; i < m_; ++i) {
        column[i] = 0;
        for (const std::int64_t j : earlier) column[i] += a_[j][i] * a_[j][i];
      }
      const auto axis = std::ranges::min_element(column);
      std::ranges::fill(column, 0);
      *axis = 1;
      for (const std::int64_t j : earlier) {
        const W coefficient = dot(a_[j], column);
        for (std::int64_t i = 0; i < m_; ++i) column[i] -= coefficient * a_[j][i];
      }
    }
    const W length = std::sqrt(dot(column, column));
    for (W& element : column) element /= length;
  }

  /// Stores the results, with the same choice of signs as `Normalizer`.
  void store() {
    const auto put = [&](const ResultView& to, std::int64_t k, std::span<W> column, W sign) {
      T* first = part_of<T>(to.data, index_, to.matrix_stride);
      // Adding 0 turns -0 into 0.
      for (std::int64_t i = 0; first != nullptr && i < std::ssize(column); ++i)
        first[(i * to.row_stride) + (k * to.column_stride)] = static_cast<T>(sign * column[i]) + 0;
    };
    for (std::int64_t k = 0; k < std::ssize(order_); ++k) {
      const std::int64_t j = order_[k];
      const bool has_right = k < problem_.right_columns;
      const std::span<W> decisive = problem_.left_decides_signs || !has_right ? a_[j] : right_[j];
      const W largest = std::ranges::max(
          decisive, {}, [](W element) { return std::abs(static_cast<T>(element)); });
      const W sign = largest < 0 ? -1 : 1;
      if (k < n_) put(problem_.values, k, {&values_[j], 1}, 1);
      if (k < problem_.left_columns) put(problem_.left, k, a_[j], sign);
      if (has_right) put(problem_.right, k, right_[j], sign);
    }
  }

  const SpectralProblem& problem_;
  std::int64_t index_, m_, n_;
  Columns<W> a_;  ///< The rotated matrix, and in the end the left vectors of an SVD.
  Columns<W> right_;
  std::vector<W> values_;
  std::vector<std::int64_t> order_;  ///< The order of the columns in the results.
};

/// Whether a tiny value could be real: the entries must differ greatly in size, and zero rows and
/// columns must not explain it. This spares common singular matrices a second solve.
template <class T>
bool may_hide_values(const SpectralProblem& problem, std::int64_t index, int tiny,
                     double resolution) {
  T least = std::numeric_limits<T>::max();
  T most = 0;
  std::bitset<kLongestSmallSide> rows;
  std::bitset<kLongestSmallSide> columns;
  for (std::int64_t j = 0; j < problem.x.columns; ++j) {
    for (std::int64_t i = 0; i < problem.x.rows; ++i) {
      const T size = std::abs(entry<T>(problem, index, i, j));
      if (!std::isfinite(size)) return false;
      if (size == 0) continue;
      least = std::min(least, size);
      most = std::max(most, size);
      rows[i] = columns[j] = true;
    }
  }
  const auto rank = static_cast<std::int64_t>(std::min(rows.count(), columns.count()));
  if (tiny <= problem.x.columns - rank) return false;
  // A singular value can be as small as a product of ratios of entries, one for each column, and
  // still be computable. Eigenvalues are already as accurate as rounding allows, unless the ratio
  // itself is below the resolution.
  const auto power = static_cast<double>(problem.symmetric ? 1 : rank);
  return std::pow(static_cast<double>(least) / most, power) < resolution;
}

template <class T, class W>
void refine_as(const SpectralProblem& problem, std::int64_t index, int tiny, double resolution) {
  if (may_hide_values<T>(problem, index, tiny, resolution))
    ExtendedJacobi<T, W>(problem, index).solve();
}

}  // namespace

void refine_tiny_values(const SpectralProblem& problem, std::int64_t index, int tiny,
                        double resolution) {
  problem.x.dtype == f32 ? refine_as<float, double>(problem, index, tiny, resolution)
                         : refine_as<double, long double>(problem, index, tiny, resolution);
}

}  // namespace lt::kernels

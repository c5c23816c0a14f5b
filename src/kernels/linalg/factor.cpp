// QR, Cholesky and LU through LAPACK, on a column-major copy of one matrix at a time.

#include <atomic>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "kernels/linalg/lapack.h"
#include "kernels/linalg/linalg.h"
#include "kernels/linalg/parallel_batch.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

constexpr auto kEverywhere = [](std::int64_t /*row*/, std::int64_t /*column*/) { return true; };

constexpr std::int64_t kLinesBetweenStops = 64;

template <class T>
constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

/// A column-major matrix in memory that LAPACK's routines may use.
template <class T>
class Workspace {
 public:
  Workspace(const Lapack& lapack, std::int64_t height, std::int64_t width)
      : rows(lapack_count(static_cast<double>(height))),
        columns(lapack_count(static_cast<double>(width))),
        data_(lapack.allocate<T>(
            lapack_count(static_cast<double>(height) * static_cast<double>(width)))) {}

  T* data() const { return data_; }
  int stride() const { return std::max(rows, 1); }
  T& operator()(std::int64_t row, std::int64_t column) const {
    return data()[(column * rows) + row];
  }

  /// Copies the elements that `wanted` names, and zeros for the rest. Returns whether all are
  /// finite.
  template <class Wanted>
  bool load(const Matrices& x, std::int64_t index, const Wanted& wanted) const {
    const T* from = x.at<T>(index);
    bool finite = true;
    for (std::int64_t j = 0; j < x.columns; ++j) {
      if (j % kLinesBetweenStops == kLinesBetweenStops - 1) throw_if_stopped();
      for (std::int64_t i = 0; i < x.rows; ++i) {
        (*this)(i, j) = wanted(i, j) ? from[(i * x.row_stride) + (j * x.column_stride)] : 0;
        finite &= std::isfinite((*this)(i, j));
      }
    }
    return finite;
  }

  /// Writes the upper left corner as matrix `index` of `result`, or writes NaN unless `valid`.
  template <class Wanted>
  void store(void* result, std::int64_t index, std::int64_t height, std::int64_t width, bool valid,
             const Wanted& wanted) const {
    T* to = part_of<T>(result, index, height * width);
    for (std::int64_t i = 0; i < height && to != nullptr; ++i) {
      if (i % kLinesBetweenStops == kLinesBetweenStops - 1) throw_if_stopped();
      for (std::int64_t j = 0; j < width; ++j) {
        const T element = wanted(i, j) ? (*this)(i, j) : 0;
        *to++ = valid ? element : kNan<T>;
      }
    }
  }

  int rows, columns;

 private:
  T* data_;
};

/// Calls `work(lapack, routines, begin, end)` for runs of the batch, with routines of the batch's
/// type.
template <class Work>
void with_lapack(const Matrices& x, std::int64_t more_columns, int threads, const Work& work) {
  const double elements =
      static_cast<double>(x.rows) * static_cast<double>(x.columns + more_columns);
  const double nanoseconds = 300 + (elements * (2 + (0.05 * static_cast<double>(x.columns))));
  parallel_for_batch(x.count, 1, nanoseconds, threads, [&](std::int64_t begin, std::int64_t end) {
    const Lapack lapack;
    x.dtype == f32 ? work(lapack, lapack.routines<float>(), begin, end)
                   : work(lapack, lapack.routines<double>(), begin, end);
  });
}

/// Collects each matrix's `info`, from any thread.
class Failures {
 public:
  explicit Failures(std::int32_t* info) : info_(info) {}

  void record(std::int64_t index, int info) {
    expect_success(std::min(info, 0));
    if (info_ != nullptr) info_[index] = info;
    std::int64_t known = first_;
    while (info != 0 && index < known && !first_.compare_exchange_weak(known, index)) {
    }
  }
  std::optional<std::int64_t> first() const {
    return first_ == kNone ? std::nullopt : std::optional(first_.load());
  }

 private:
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
  std::int32_t* info_;
  std::atomic<std::int64_t> first_{kNone};
};

/// The LU factorisation of one matrix, with partial pivoting.
template <class T>
struct Lu {
  Lu(const Lapack& lapack, std::int64_t size, bool may_scale)
      : factors(lapack, size, size), pivots(lapack, size, 1), scales(may_scale) {}

  /// A matrix that is broadcast over the batch is factored once.
  void factor(const Lapack& lapack, const Routines<T>& routines, const Matrices& x,
              std::int64_t index) {
    if (std::exchange(source, x.at<T>(index)) == x.at<T>(index)) return;
    finite = factors.load(x, index, kEverywhere);
    const int n = factors.rows;
    exponent = 0;
    for (int j = 0; j < n && finite && scales; ++j) scale_up_if_tiny(std::span(&factors(0, j), n));
    info = finite ? lapack.call(routines.getrf, kColumnMajor, n, n, factors.data(),
                                factors.stride(), pivots.data())
                  : 0;
  }

  /// Scales a tiny column up by a power of two. OpenBLAS multiplies by a pivot's reciprocal, which
  /// overflows if the pivot is subnormal.
  void scale_up_if_tiny(std::span<T> column) {
    T peak = 0;
    for (const T element : column) peak = std::max(peak, std::abs(element));
    if (peak == 0 || peak > std::sqrt(std::numeric_limits<T>::min())) return;
    const int power = std::ilogb(peak);
    for (T& element : column) element = std::ldexp(element, -power);
    exponent += power;
  }

  Workspace<T> factors;
  Workspace<int> pivots;
  bool scales;
  int exponent = 0;  ///< Of the power of two that the determinant has been divided by.
  const T* source = nullptr;
  bool finite = true;
  int info = 0;
};

}  // namespace

void qr(const Matrices& x, bool complete, void* q, void* r, int threads) {
  const std::int64_t inner = complete ? x.rows : std::min(x.rows, x.columns);
  const std::int64_t q_columns = q != nullptr ? inner : 0;
  with_lapack(
      x, q_columns, threads,
      [&]<class T>(const Lapack& lapack, const Routines<T>& routines, auto begin, auto end) {
        constexpr std::int64_t kBlock = 64;  // No less than the width of LAPACK's panels.
        const Workspace<T> a(lapack, x.rows, std::max(x.columns, q_columns));
        const Workspace<T> reflectors(lapack, std::min(x.rows, x.columns), 1);
        const Workspace<T> work(lapack, kBlock * (a.columns + 1), 1);
        for (std::int64_t i = begin; i < end; ++i) {
          const bool finite = a.load(x, i, kEverywhere);
          if (finite) {
            expect_success(lapack.call(routines.geqrf, kColumnMajor, a.rows,
                                       static_cast<int>(x.columns), a.data(), a.stride(),
                                       reflectors.data(), work.data(), work.rows));
          }
          a.store(r, i, inner, x.columns, finite, std::less_equal());
          if (finite && q_columns > 0) {
            expect_success(lapack.call(routines.orgqr, kColumnMajor, a.rows,
                                       static_cast<int>(inner), reflectors.rows, a.data(),
                                       a.stride(), reflectors.data(), work.data(), work.rows));
          }
          a.store(q, i, x.rows, inner, finite, kEverywhere);
        }
      });
}

std::optional<std::int64_t> cholesky(const Matrices& x, void* lower, std::int32_t* info,
                                     int threads) {
  Failures failures(info);
  with_lapack(
      x, 0, threads,
      [&]<class T>(const Lapack& lapack, const Routines<T>& routines, auto begin, auto end) {
        const Workspace<T> a(lapack, x.rows, x.rows);
        for (std::int64_t i = begin; i < end; ++i) {
          const bool finite = a.load(x, i, std::greater_equal());
          int failed =
              finite ? lapack.call(routines.potrf, kColumnMajor, 'L', a.rows, a.data(), a.stride())
                     : 0;
          // OpenBLAS takes a pivot that has overflowed to NaN for a positive one.
          for (int k = 0; k < a.rows && finite && failed == 0; ++k)
            failed = a(k, k) > 0 ? 0 : k + 1;
          failures.record(i, failed);
          a.store(lower, i, x.rows, x.rows, finite && failed == 0, kEverywhere);
        }
      });
  return failures.first();
}

std::optional<std::int64_t> solve(const Matrices& x, const Matrices& y, void* solution,
                                  std::int32_t* info, int threads) {
  Failures failures(info);
  with_lapack(
      x, y.columns, threads,
      [&]<class T>(const Lapack& lapack, const Routines<T>& routines, auto begin, auto end) {
        Lu<T> lu(lapack, x.rows, /*may_scale=*/false);
        const Workspace<T> b(lapack, y.rows, y.columns);
        for (std::int64_t i = begin; i < end; ++i) {
          lu.factor(lapack, routines, x, i);
          failures.record(i, lu.info);
          if (solution == nullptr) continue;
          b.load(y, i, kEverywhere);
          const bool valid = lu.finite && lu.info == 0;
          if (valid) {
            expect_success(lapack.call(routines.getrs, kColumnMajor, 'N', b.rows, b.columns,
                                       lu.factors.data(), b.stride(), lu.pivots.data(), b.data(),
                                       b.stride()));
          }
          b.store(solution, i, y.rows, y.columns, valid, kEverywhere);
        }
      });
  return failures.first();
}

void solve_triangular(const Matrices& x, const Matrices& y, bool upper, bool unit, void* solution,
                      int threads) {
  // CBLAS's enumerators.
  constexpr int kLeft = 141;
  constexpr int kUntransposed = 111;
  const int half = upper ? 121 : 122;
  const int diagonal = unit ? 132 : 131;
  const auto is_read = [&](std::int64_t i, std::int64_t j) {
    return i == j ? !unit : (i < j) == upper;
  };
  with_lapack(
      x, y.columns, threads,
      [&]<class T>(const Lapack& lapack, const Routines<T>& routines, auto begin, auto end) {
        const Workspace<T> a(lapack, x.rows, x.rows);
        const Workspace<T> b(lapack, y.rows, y.columns);
        for (std::int64_t i = begin; i < end; ++i) {
          const bool finite = a.load(x, i, is_read);
          b.load(y, i, kEverywhere);
          if (finite) {
            lapack.call(routines.trsm, kColumnMajor, kLeft, half, kUntransposed, diagonal, b.rows,
                        b.columns, T{1}, a.data(), a.stride(), b.data(), b.stride());
          }
          b.store(solution, i, y.rows, y.columns, finite, kEverywhere);
        }
      });
}

void determinant(const Matrices& x, void* value, void* sign, void* logarithm, int threads) {
  with_lapack(
      x, 0, threads,
      [&]<class T>(const Lapack& lapack, const Routines<T>& routines, auto begin, auto end) {
        Lu<T> lu(lapack, x.rows, /*may_scale=*/true);
        for (std::int64_t i = begin; i < end; ++i) {
          lu.factor(lapack, routines, x, i);
          expect_success(std::min(lu.info, 0));
          // The exponent is accumulated separately, so that no partial product can overflow.
          double fraction = lu.finite ? 1 : kNan<double>;
          int exponent = lu.exponent;
          for (int k = 0; k < lu.factors.rows && lu.finite; ++k) {
            int more = 0;
            const double pivot = lu.pivots(k, 0) == k + 1 ? lu.factors(k, k) : -lu.factors(k, k);
            fraction *= std::frexp(pivot, &more);
            exponent += more;
            fraction = std::frexp(fraction, &more);
            exponent += more;
          }
          if (lu.info != 0) fraction = 0;
          const auto put = [&](void* result, double number) {
            if (result != nullptr) static_cast<T*>(result)[i] = static_cast<T>(number);
          };
          put(value, std::ldexp(fraction, exponent));
          put(sign, std::abs(fraction) > 0 ? std::copysign(1.0, fraction) : fraction);
          // With the fraction in [0.7, 1.4), nothing cancels for a determinant near 1.
          const int shift = std::abs(fraction) < 0.7 ? 1 : 0;
          put(logarithm, std::log(std::abs(fraction) * (1 + shift)) +
                             ((exponent - shift) * std::numbers::ln2));
        }
      });
}

}  // namespace lt::kernels

#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "kernels/rows/for_each_row.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

/// Two rows at a time, since each step of one waits for the last. They may be one and the same,
/// which is harmless because `out` is never the input.
template <class Combine>
void scan_with(const Rows& rows, int identity, void* out, int threads, Epilogue epilogue) {
  const std::int64_t length = rows.sizes.back();
  const std::int64_t stride = rows.x.strides.back();
  for_each_row<2>(
      rows, 1, threads,
      [=]<class T>(Row<T> a, Row<T> b) {
        using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
        const auto advance = [=](const Row<T>& row, std::int64_t i, Total& total) {
          total = Combine()(total, static_cast<Total>(row.first[i * stride]));
          static_cast<T*>(out)[(row.number * length) + i] = static_cast<T>(total);
        };
        Total first = identity;
        Total second = identity;
        for (std::int64_t i = 0; i < length; ++i) {
          poll_stop(i);
          advance(a, i, first);
          advance(b, i, second);
        }
      },
      epilogue);
}

}  // namespace

void scan(const Rows& rows, bool multiply, void* out, int threads, Epilogue epilogue) {
  multiply ? scan_with<std::multiplies<>>(rows, 1, out, threads, epilogue)
           : scan_with<std::plus<>>(rows, 0, out, threads, epilogue);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the generic lambda writes to `out`.
void running_extreme(const Rows& rows, bool maximum, std::int64_t* out, int threads) {
  const std::int64_t length = rows.sizes.back();
  const std::int64_t stride = rows.x.strides.back();
  for_each_row(rows, 1, threads, [=]<class T>(Row<T> row) {
    for (std::int64_t i = 0, best = 0; i < length; ++i) {
      poll_stop(i);
      const T next = row.first[i * stride];
      const T extreme = row.first[best * stride];
      if (std::isnan(next) || (maximum ? next >= extreme : next <= extreme)) best = i;
      out[(row.number * length) + i] = best;
    }
  });
}

void running_logsumexp(const Rows& rows, void* out, int threads) {
  const std::int64_t length = rows.sizes.back();
  const std::int64_t stride = rows.x.strides.back();
  for_each_row(rows, 20, threads, [=]<class T>(Row<T> row) {
    double total = -std::numeric_limits<double>::infinity();
    for (std::int64_t i = 0; i < length; ++i) {
      poll_stop(i);
      const auto next = static_cast<double>(row.first[i * stride]);
      // Equal infinities have no difference.
      const double gap = next == total ? 0 : std::abs(next - total);
      total = std::max(total, next) + std::log1p(std::exp(-gap));
      static_cast<T*>(out)[(row.number * length) + i] = static_cast<T>(total);
    }
  });
}

}  // namespace lt::kernels

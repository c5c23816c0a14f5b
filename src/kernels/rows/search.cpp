#include <algorithm>

#include "kernels/rows/rows.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// A binary search that probes the same positions as PyTorch's, so that the answers agree even if
/// the row has NaN or is not sorted.
template <class T>
std::int64_t insertion_point(const T* sorted, std::int64_t length, T value, bool right) {
  std::int64_t low = 0;
  for (std::int64_t high = length; low < high;) {
    const std::int64_t middle = low + ((high - low) / 2);
    const bool stops = right ? value < sorted[middle] : value <= sorted[middle];
    low = stops ? low : middle + 1;
    high = stops ? middle : high;
  }
  return low;
}

}  // namespace

void search(const Dense& sorted, const Dense& values, std::int64_t values_per_row, bool right,
            std::int64_t* out, int threads) {
  if (values.size == 0) return;
  const std::int64_t length = sorted.size / (values.size / values_per_row);
  const double nanoseconds = static_cast<double>(values.size) * 20;
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t parts = task_count(nanoseconds, threads, 1);
  values.visit([&]<class T>(std::span<const T> wanted) {
    parallel_for(parts, threads, [&](std::int64_t part) {
      const std::int64_t end = values.begin(part + 1, parts);
      for (std::int64_t i = values.begin(part, parts); i < end;) {
        const std::int64_t row = i / values_per_row;
        const T* first = sorted.as<T>().data() + (row * length);
        for (const std::int64_t stop = std::min(end, (row + 1) * values_per_row); i < stop; ++i)
          out[i] = insertion_point(first, length, wanted[i], right);
      }
    });
  });
}

}  // namespace lt::kernels

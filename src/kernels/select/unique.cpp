#include <algorithm>
#include <type_traits>

#include "kernels/rows/rows.h"
#include "kernels/select/select.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// Counting beats sorting while the range has no more bins than this many plus the elements.
constexpr std::uint64_t kSpareBins = 1024;

template <class T>
std::int64_t by_counting(const Dense& x, std::int64_t lowest, std::size_t bins,
                         const UniqueResults& out, int threads) {
  const Block storage(bins * sizeof(std::int64_t));
  const std::span table(storage.data<std::int64_t>(), bins);
  histogram(x, lowest, table, threads);
  std::int64_t count = 0;
  for (std::int64_t bin = 0; bin < std::ssize(table); ++bin) {
    if (table[bin] == 0) continue;
    if (out.values != nullptr) static_cast<T*>(out.values)[count] = static_cast<T>(lowest + bin);
    if (out.counts != nullptr) out.counts[count] = table[bin];
    table[bin] = count++;
  }
  if (out.inverse == nullptr) return count;
  threads = threads_worth_using(static_cast<double>(x.size) * 0.5, threads);
  parallel_for(threads, threads, [&](std::int64_t part) {
    std::ranges::transform(x.part(part, threads).as<T>(), out.inverse + x.begin(part, threads),
                           [&](T value) { return table[value - lowest]; });
  });
  return count;
}

template <class T>
std::int64_t by_sorting(const Dense& x, const UniqueResults& out, int threads) {
  const Block storage(x.size * sizeof(std::int64_t));
  const std::span order(storage.data<std::int64_t>(), x.size);
  const std::int64_t stride = 1;
  argsort({{x.data, x.dtype, {&stride, 1}}, {&x.size, 1}}, x.size, /*descending=*/false,
          order.data(), threads);
  const std::span<const T> elements = x.as<T>();
  std::int64_t count = 0;
  T previous{};
  for (std::int64_t i = 0; i < x.size; ++i) {
    poll_stop(i);
    const std::int64_t position = order[i];
    if (count == 0 || elements[position] != previous) {
      previous = elements[position];
      if (out.values != nullptr) static_cast<T*>(out.values)[count] = previous;
      if (out.counts != nullptr) out.counts[count] = 0;
      ++count;
    }
    if (out.counts != nullptr) ++out.counts[count - 1];
    if (out.inverse != nullptr) out.inverse[position] = count - 1;
  }
  return count;
}

}  // namespace

void unique(const Dense& x, const UniqueResults& out, int threads) {
  const std::int64_t count = x.visit([&]<class T>(std::span<const T> elements) -> std::int64_t {
    if (elements.empty()) return 0;
    if constexpr (std::is_integral_v<T>) {
      const auto [lowest, highest] = extremes(x, threads);
      const std::uint64_t spread =
          static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
      if (spread < elements.size() + kSpareBins)
        return by_counting<T>(x, lowest, spread + 1, out, threads);
    }
    return by_sorting<T>(x, out, threads);
  });
  if (out.count != nullptr) *out.count = count;
}

double unique_working_bytes(double size) {
  return ((size + kSpareBins) * sizeof(std::int64_t)) +
         std::max(histogram_working_bytes(size), argsort_working_bytes(size));
}

}  // namespace lt::kernels

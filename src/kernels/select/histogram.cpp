#include <algorithm>
#include <vector>

#include "kernels/select/select.h"
#include "kernels/select/vector_loops.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// Consecutive elements are counted in separate copies of a small table, so that a repeated value's
/// increment does not wait for the previous one.
constexpr std::size_t kCopies = 4;
constexpr std::size_t kMostCopiedBins = 2048;

/// Bin `b` of copy `c` is `table[b * Copies + c]`.
template <std::size_t Copies, class T, class Count>
void count_into(std::span<const T> x, std::int64_t first, std::uint64_t bins, Count* table) {
  const auto add = [&](T value, std::size_t copy) {
    const std::uint64_t bin = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(first);
    if (bin < bins) [[likely]]
      ++table[(bin * Copies) + copy];
  };
  std::size_t i = 0;
  for (; i + kCopies <= x.size(); i += kCopies) {
    for (std::size_t k = 0; k < kCopies; ++k) add(x[i + k], k % Copies);
  }
  for (; i < x.size(); ++i) add(x[i], 0);
}

template <std::size_t Copies, class Count>
void count_into(const Dense& x, std::int64_t first, std::uint64_t bins, Count* table) {
  std::fill_n(table, bins * Copies, 0);
  constexpr std::int64_t kRun = 1 << 20;  // Between looks at the stop token.
  const std::int64_t runs = (x.size / kRun) + 1;
  for (std::int64_t i = 0; i < runs; ++i) {
    throw_if_stopped();
    const Dense run = x.part(i, runs);
    x.dtype == i32 ? count_into<Copies>(run.as<std::int32_t>(), first, bins, table)
                   : count_into<Copies>(run.as<std::int64_t>(), first, bins, table);
  }
}

/// Counts each part of `x` in a private table of 32-bit counts, and then adds the tables up.
template <std::size_t Copies>
void count_in_parts(const Dense& x, std::int64_t first, std::span<std::int64_t> counts,
                    std::int64_t parts, int threads) {
  const std::size_t stride = ((counts.size() * Copies) + 15) / 16 * 16;
  const Block tables(parts * stride * sizeof(std::uint32_t));
  const auto table = [&](std::int64_t part) {
    return tables.data<std::uint32_t>() + (part * stride);
  };
  parallel_for(parts, threads, [&](std::int64_t part) {
    count_into<Copies>(x.part(part, parts), first, counts.size(), table(part));
  });
  std::ranges::fill(counts, 0);
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::uint32_t* own = table(part);
    for (std::int64_t& count : counts) {
      for (std::size_t copy = 0; copy < Copies; ++copy) count += *own++;
    }
  }
}

}  // namespace

Extremes extremes(const Dense& x, int threads) {
  threads = threads_worth_using(static_cast<double>(x.size) * 0.1, threads);
  std::vector<Extremes> found(threads);
  parallel_for(threads, threads,
               [&](std::int64_t part) { found[part] = extremes_of_run(x.part(part, threads)); });
  return {std::ranges::min(found, {}, &Extremes::lowest).lowest,
          std::ranges::max(found, {}, &Extremes::highest).highest};
}

void histogram(const Dense& x, std::int64_t first, std::span<std::int64_t> counts, int threads) {
  const bool copied = counts.size() <= kMostCopiedBins;
  // Private tables pay only while their total size is well below the input's.
  const std::int64_t affordable = x.size / 4 / ((std::ssize(counts) * (copied ? kCopies : 1)) + 16);
  const std::int64_t least = (x.size >> 31U) + 1;
  if (affordable < least) return count_into<1>(x, first, counts.size(), counts.data());
  threads = threads_worth_using(static_cast<double>(x.size) * 0.5, threads);
  const std::int64_t parts = std::clamp<std::int64_t>(threads, least, affordable);
  copied ? count_in_parts<kCopies>(x, first, counts, parts, threads)
         : count_in_parts<1>(x, first, counts, parts, threads);
}

double histogram_working_bytes(double size) { return size; }

}  // namespace lt::kernels

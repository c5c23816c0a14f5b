#include "kernels/scatter/batches.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Visit = FunctionRef<void(const RunBatch&)>;

constexpr std::int64_t kMostPicks = 512;
/// A batch has about this many elements at most, since a request to stop is seen between batches.
constexpr std::int64_t kBatchElements = 1 << 16;
/// Threads take different parts of every run if each gets this much. Shorter parts would defeat the
/// processor's prefetching.
constexpr std::int64_t kLeastPartBytes = 2048;
constexpr std::int64_t kCacheLineBytes = 64;
/// The runs are surveyed in this many chunks, so that a task can skip those that lie elsewhere.
constexpr std::int64_t kChunks = 128;

constexpr auto kEveryPick = [] {
  std::array<std::uint16_t, kMostPicks> picks{};
  std::iota(picks.begin(), picks.end(), 0);
  return picks;
}();

/// Visits that part of the runs with these numbers. With `owned`, only of those that start there.
void visit_runs(Runs runs, Interval numbers, Interval part, const Interval* owned, Visit visit) {
  const std::int64_t step = std::clamp<std::int64_t>(kBatchElements / part.size(), 1, kMostPicks);
  std::array<std::uint16_t, kMostPicks> picks;
  for (std::int64_t first = numbers.begin; first < numbers.end; first += step) {
    if (first > 0) throw_if_stopped();
    const std::int64_t count = std::min(step, numbers.end - first);
    if (owned == nullptr) {
      visit({first, std::span(kEveryPick).first(count), part});
      continue;
    }
    // Without a branch, which random positions would mispredict.
    std::size_t picked = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      picks[picked] = static_cast<std::uint16_t>(i);
      picked += static_cast<std::size_t>(
          static_cast<std::uint64_t>(runs.starts[first + i] - owned->begin) <
          static_cast<std::uint64_t>(owned->size()));
    }
    visit({first, std::span(picks).first(picked), part});
  }
}

/// Gives each task an equal range of the target's positions.
void divide_target(Runs runs, int threads, Visit visit) {
  const std::int64_t chunks = std::min(kChunks, runs.count());
  const auto chunk = [&](std::int64_t i) { return even_part(runs.count(), 1, chunks, i); };
  std::array<Interval, kChunks> reach;
  parallel_for(chunks, threads, [&](std::int64_t i) {
    std::int64_t lowest = runs.starts[chunk(i).begin];
    std::int64_t highest = lowest;
    for (const std::int64_t start : runs.starts.subspan(chunk(i).begin, chunk(i).size())) {
      lowest = std::min(lowest, start);
      highest = std::max(highest, start);
    }
    reach[i] = {lowest, highest + 1};
  });
  Interval all = reach[0];
  for (const Interval& one : std::span(reach).first(chunks))
    all = {std::min(all.begin, one.begin), std::max(all.end, one.end)};
  parallel_for(threads, threads, [&](std::int64_t task) {
    const Interval share = even_part(all.size(), 1, threads, task);
    const Interval owned{all.begin + share.begin, all.begin + share.end};
    for (std::int64_t i = 0; i < chunks; ++i) {
      const std::int64_t common = reach[i].within(owned).size();
      if (common == 0) continue;
      visit_runs(runs, chunk(i), {0, runs.length}, common < reach[i].size() ? &owned : nullptr,
                 visit);
    }
  });
}

}  // namespace

void for_each_batch(Runs runs, std::size_t element_bytes, int threads, Visit visit) {
  if (runs.count() == 0 || runs.length == 0) return;
  const auto size = static_cast<std::int64_t>(element_bytes);
  const std::int64_t run_bytes = runs.length * size;
  // Dividing the work takes passes of its own, so only a part of the time counts as saved.
  const double nanoseconds =
      static_cast<double>(runs.count()) * (0.1 + (0.01 * static_cast<double>(run_bytes)));
  threads = threads_worth_using(nanoseconds, threads);
  if (threads > 1 && run_bytes < threads * kLeastPartBytes)
    return divide_target(runs, threads, visit);
  parallel_for(threads, threads, [&](std::int64_t task) {
    visit_runs(runs, {0, runs.count()},
               even_part(runs.length, kCacheLineBytes / size, threads, task), nullptr, visit);
  });
}

}  // namespace lt::kernels

#include "kernels/threads.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

namespace lt::kernels {
namespace {

/// Handing a share to a running worker and joining it costs about this much.
constexpr double kHandOverNanoseconds = 5000;

/// An arena of our own for each width, so that the host's use of oneTBB and ours do not meet.
tbb::task_arena& arena_for(int threads) {
  // Never destroyed: a static object of the host may evaluate a tensor while the process exits.
  static auto& arenas = *[] {
    auto* all = new std::vector<tbb::task_arena>();
    const int widest = tbb::info::default_concurrency();  // A wider arena prints a warning.
    all->reserve(static_cast<std::size_t>(widest));
    for (int width = 1; width <= widest; ++width) all->emplace_back(width);
    return all;
  }();
  return arenas[std::min(static_cast<std::size_t>(threads), arenas.size()) - 1];
}

struct alignas(64) Share {
  std::atomic<std::int64_t> next;
  std::int64_t end = 0;
};

}  // namespace

void parallel_for(std::int64_t tasks, int threads, FunctionRef<void(std::int64_t)> task) {
  const auto count = static_cast<int>(std::min<std::int64_t>(tasks, threads));
  if (count <= 1) {
    for (std::int64_t i = 0; i < tasks; ++i) task(i);
    return;
  }
  std::vector<Share> shares(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    shares[i].next.store(tasks * i / count, std::memory_order_relaxed);
    shares[i].end = tasks * (i + 1) / count;
  }
  const auto work = [&](int /*job*/) {
    const int own = tbb::this_task_arena::current_thread_index();
    for (int turn = 0; turn < count; ++turn) {
      Share& share = shares[(own + turn) % count];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t i = share.next.fetch_add(1, std::memory_order_relaxed);
        if (i < share.end) task(i);
      }
    }
  };
  arena_for(threads).execute([&] {
    // Isolated from a cancelled task of the host, under which the loop would run nothing.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_for(0, count, work, tbb::simple_partitioner(), context); });
  });
}

int threads_worth_using(double nanoseconds, int threads) {
  return static_cast<int>(std::clamp<double>(nanoseconds / kHandOverNanoseconds, 1, threads));
}

}  // namespace lt::kernels

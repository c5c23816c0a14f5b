#include "kernels/system/threads.h"

#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>

#include "kernels/system/foreign_call.h"
#include "kernels/system/run_context.h"
#include "kernels/system/worker.h"

namespace lt::kernels {
namespace {

/// Handing tasks to a spinning worker and joining it costs about this much. Each thread must get at
/// least that much work, so a kernel of under about 5 microseconds stays on the calling thread.
constexpr double kDispatchNanoseconds = 2500;
/// A request to stop is seen only between tasks, so none should take much longer than this.
constexpr double kLongestTaskNanoseconds = 2e6;
constexpr int kMostThreads = 128;

/// How many threads are in `parallel_for` as callers. They occupy cores too, so fewer workers are
/// used.
std::atomic<int> callers{0};
bool has_workers = true;

/// The tasks of one `parallel_for`: a range for each thread, from which the others may steal.
class Tasks {
 public:
  Tasks(std::int64_t tasks, int threads, FunctionRef<void(std::int64_t)> task)
      : threads_(threads), task_(task) {
    for (int i = 0; i < threads; ++i) {
      ranges_[i].next = tasks * i / threads;
      ranges_[i].end = tasks * (i + 1) / threads;
    }
  }

  void work(int own) noexcept try {
    const RunScope scope(context_);
    for (int turn = 0; turn < threads_; ++turn) {
      TaskRange& range = ranges_[(own + turn) % threads_];
      const std::atomic_ref next(range.next);
      while (next.load(std::memory_order_relaxed) < range.end) {
        const std::int64_t i = next.fetch_add(1, std::memory_order_relaxed);
        if (i >= range.end) break;
        if (context_.stop != nullptr) throw_if_stopped();
        task_(i);
      }
    }
  } catch (...) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct alignas(64) TaskRange {
    std::int64_t next, end;
  };

  int threads_;
  FunctionRef<void(std::int64_t)> task_;
  RunContext context_ = run_context();
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::array<TaskRange, kMostThreads> ranges_;
};

/// A host that uses oneTBB may limit the threads of the whole process with it, and the docs promise
/// to obey that. It is all that oneTBB is linked for.
int threads_allowed() {
  using Control = tbb::global_control;
  const ForeignCall call;
  if (!call.is_allowed()) return 1;
  return static_cast<int>(
      std::min(Control::active_value(Control::max_allowed_parallelism), Worker::all().size() + 1));
}

}  // namespace

void parallel_for(std::int64_t tasks, int threads, FunctionRef<void(std::int64_t)> task) {
  int count =
      static_cast<int>(std::min<std::int64_t>({tasks, threads, has_workers ? kMostThreads : 1}));
  if (count > 1)
    count = std::min(count, threads_allowed() - callers.load(std::memory_order_relaxed));
  if (count <= 1) {
    for (std::int64_t i = 0; i < tasks; ++i) {
      if (i > 0) throw_if_stopped();
      task(i);
    }
    return;
  }
  Tasks all(tasks, count, task);
  const auto work = [&](int own) { all.work(own); };
  const Worker::Job job = work;
  std::array<Worker*, kMostThreads> taken;
  int helpers = 0;
  ++callers;
  for (Worker& worker : Worker::all()) {
    if (worker.offer(job, helpers + 1)) taken[helpers++] = &worker;
    if (helpers + 1 == count) break;
  }
  all.work(0);
  for (Worker* worker : std::span(taken).first(helpers)) worker->finish();
  --callers;
  all.rethrow();
}

void work_alone_from_now_on() {
  has_workers = false;
  forget_foreign_calls();
}

int threads_worth_using(double nanoseconds, int threads) {
  return static_cast<int>(std::clamp<double>(nanoseconds / kDispatchNanoseconds, 1, threads));
}

std::int64_t task_count(double nanoseconds, int threads, std::int64_t per_thread) {
  constexpr double kMostTasks = 1 << 24;
  return std::max(
      threads == 1 ? 1 : threads * per_thread,
      static_cast<std::int64_t>(std::min(nanoseconds / kLongestTaskNanoseconds, kMostTasks)));
}

}  // namespace lt::kernels

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "http/refusal.h"

namespace serve {

/// Any thread may read these.
struct QueueCounters {
  std::atomic<std::int64_t> waiting = 0;  ///< The sizes of the items that wait for the model.
  std::atomic<std::int64_t> batches = 0;
  std::atomic<std::int64_t> failed_batches = 0;
};

/// Runs the items of concurrent requests together, one batch at a time. It never waits for a batch
/// to fill: the next one gathers while the last one runs.
template <class Item, class Result>
class Queue {
 public:
  /// Adds an item to a batch that is being filled, if it fits. The first always must.
  using Filler = std::function<bool(const Item&)>;

  struct Model {
    std::function<std::size_t(const Item&)> size_of;
    std::function<Filler()> begin_batch;
    std::function<std::vector<Result>(std::span<const Item* const>)> run;
  };

  /// `capacity` bounds `QueueCounters::waiting`. The destructor finishes all that has been
  /// submitted.
  Queue(Model model, std::size_t capacity, QueueCounters& counters)
      : model_(std::move(model)),
        capacity_(capacity),
        counters_(counters),
        worker_([this](const std::stop_token& stop) { work(stop); }) {}

  /// Takes at least one item, and throws `Refusal` if there is no room for all of them now. The
  /// future throws what the model threw, but only if it fails on items of this request alone.
  std::future<std::vector<Result>> submit(std::vector<Item> items) {
    std::size_t size = 0;
    for (const Item& item : items) size += model_.size_of(item);
    const auto job = std::make_shared<Job>();
    job->items = std::move(items);
    job->results.resize(job->items.size());
    job->waiting.resize(job->items.size());
    std::iota(job->waiting.begin(), job->waiting.end(), 0);
    std::future<std::vector<Result>> future = job->promise.get_future();

    const std::scoped_lock lock(mutex_);
    if (counters_.waiting + size > capacity_)
      throw Refusal(429, "queue_full", "the queue is full; try again shortly");
    jobs_.push_back(job);
    counters_.waiting += size;
    queued_.notify_one();
    return future;
  }

 private:
  /// Once it is queued, only the worker touches it.
  struct Job {
    std::vector<Item> items;
    std::vector<std::size_t> waiting;  ///< The positions of the items not yet taken.
    std::vector<Result> results;
    std::promise<std::vector<Result>> promise;
  };

  /// One request's part of a batch.
  struct Share {
    std::shared_ptr<Job> job;
    std::vector<std::size_t> positions;
  };

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (queued_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
      const std::vector<Share> batch = take_batch();
      lock.unlock();
      run(batch);
      lock.lock();
    }
  }

  /// Requests take turns to begin a batch, so a large one does not hold up a small one.
  std::vector<Share> take_batch() {
    std::vector<Share> batch;
    const Filler add = model_.begin_batch();
    for (const std::shared_ptr<Job>& job : jobs_) {
      std::vector<std::size_t> taken;
      std::vector<std::size_t> left;
      for (const std::size_t position : job->waiting)
        (add(job->items[position]) ? taken : left).push_back(position);
      leave_queue(*job, taken);
      job->waiting = std::move(left);
      if (!taken.empty()) batch.push_back({job, std::move(taken)});
    }
    jobs_.splice(jobs_.end(), jobs_, jobs_.begin());
    jobs_.remove_if([](const std::shared_ptr<Job>& job) { return job->waiting.empty(); });
    return batch;
  }

  void run(std::span<const Share> batch) {
    try {
      compute(batch);
    } catch (const std::exception&) {
      ++counters_.failed_batches;
      if (batch.size() == 1) return abandon(batch.front().job);
      // Whether one item or the batch's size is to blame, the others may well succeed alone.
      for (const Share& share : batch) run({&share, 1});
      return;
    }
    for (const Share& share : batch) {
      if (share.job->waiting.empty()) share.job->promise.set_value(std::move(share.job->results));
    }
  }

  void compute(std::span<const Share> batch) {
    std::vector<const Item*> items;
    for (const Share& share : batch) {
      for (const std::size_t position : share.positions)
        items.push_back(&share.job->items[position]);
    }
    std::vector<Result> results = model_.run(items);
    auto next = results.begin();
    for (const Share& share : batch) {
      for (const std::size_t position : share.positions)
        share.job->results[position] = std::move(*next++);
    }
    ++counters_.batches;
  }

  /// Gives it the exception that is being handled.
  void abandon(const std::shared_ptr<Job>& job) {
    const std::scoped_lock lock(mutex_);
    leave_queue(*job, job->waiting);
    jobs_.remove(job);
    job->promise.set_exception(std::current_exception());
  }

  void leave_queue(const Job& job, std::span<const std::size_t> positions) {
    for (const std::size_t position : positions)
      counters_.waiting -= model_.size_of(job.items[position]);
  }

  Model model_;
  std::size_t capacity_;
  QueueCounters& counters_;
  std::mutex mutex_;  ///< Guards `jobs_`, and changes to the sum of their sizes.
  std::condition_variable_any queued_;
  std::list<std::shared_ptr<Job>> jobs_;
  std::jthread worker_;  ///< Last, so that it ends before what it uses.
};

}  // namespace serve

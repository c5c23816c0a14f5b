#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "counters.h"
#include "settings.h"
#include "tokenizer.h"

namespace serve {

/// An embedding for each text.
using Rows = std::vector<std::vector<float>>;

/// Runs the texts of concurrent requests together, one batch at a time. It never waits for a batch
/// to fill: the next one gathers while the last one runs.
class Batcher {
 public:
  /// As `embed::Encoder::run`.
  using Model = std::function<std::vector<float>(std::span<const embed::TokenIds>)>;

  /// The destructor finishes all that has been submitted.
  Batcher(Model model, const Limits& limits, Counters& counters);

  /// Takes at least one text, and throws `Refusal` if the queue has no room for all of them. The
  /// future throws what the model threw, but only if it fails on texts of this request alone.
  std::future<Rows> submit(std::vector<embed::TokenIds> texts);

 private:
  /// Once it is queued, only the worker touches it.
  struct Job {
    std::vector<embed::TokenIds> texts;
    std::vector<std::size_t> waiting;  ///< The positions of the texts not yet taken.
    Rows rows;
    std::promise<Rows> promise;
  };

  /// One request's part of a batch.
  struct Share {
    std::shared_ptr<Job> job;
    std::vector<std::size_t> positions;
  };

  void work(const std::stop_token& stop);
  std::vector<Share> take_batch();
  void run(std::span<const Share> batch);
  void compute(std::span<const Share> batch);
  void abandon(const std::shared_ptr<Job>& job);

  Model model_;
  Limits limits_;
  Counters& counters_;
  std::mutex mutex_;  ///< Guards `queue_`, and changes to the count of its tokens.
  std::condition_variable_any queued_;
  std::list<std::shared_ptr<Job>> queue_;
  std::jthread worker_;  ///< Last, so that it ends before what it uses.
};

}  // namespace serve

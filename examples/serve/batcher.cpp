#include "batcher.h"

#include <algorithm>
#include <exception>
#include <numeric>
#include <string>
#include <utility>

#include "encoder.h"
#include "http/refusal.h"

namespace serve {
namespace {

std::size_t count_tokens(std::span<const embed::TokenIds> texts) {
  std::size_t tokens = 0;
  for (const embed::TokenIds& text : texts) tokens += text.size();
  return tokens;
}

/// The lengths of a batch that is being filled.
class Outline {
 public:
  explicit Outline(std::size_t max_tokens) : max_tokens_(max_tokens) {}

  /// Adds a text if it fits. The first always does, so that any bound lets the queue move.
  bool add(std::size_t length) {
    const std::size_t shortest = rows_ == 0 ? length : std::min(shortest_, length);
    const std::size_t longest = std::max(longest_, length);
    // Padding costs as much as text does, but a few tokens of it cost less than another call.
    const bool alike = longest <= shortest + shortest / 4 + 8;
    const bool room = rows_ < embed::Encoder::max_batch && (rows_ + 1) * longest <= max_tokens_;
    if (rows_ > 0 && !(alike && room)) return false;
    ++rows_;
    shortest_ = shortest;
    longest_ = longest;
    return true;
  }

 private:
  std::size_t max_tokens_;
  std::size_t rows_ = 0;
  std::size_t shortest_ = 0;
  std::size_t longest_ = 0;
};

}  // namespace

Batcher::Batcher(Model model, const Limits& limits, Counters& counters)
    : model_(std::move(model)),
      limits_(limits),
      counters_(counters),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

std::future<Rows> Batcher::submit(std::vector<embed::TokenIds> texts) {
  const std::size_t tokens = count_tokens(texts);
  if (tokens > limits_.queue_tokens) {
    throw Refusal(400, "too_many_tokens",
                  "input has " + std::to_string(tokens) + " tokens in all, but the queue holds " +
                      std::to_string(limits_.queue_tokens) + "; send it in several requests",
                  "input");
  }
  const auto job = std::make_shared<Job>();
  job->texts = std::move(texts);
  job->rows.resize(job->texts.size());
  job->waiting.resize(job->texts.size());
  std::iota(job->waiting.begin(), job->waiting.end(), 0);
  std::future<Rows> future = job->promise.get_future();

  const std::scoped_lock lock(mutex_);
  if (counters_.queued_tokens + tokens > limits_.queue_tokens)
    throw Refusal(429, "queue_full", "the queue is full; try again shortly");
  queue_.push_back(job);
  counters_.queued_tokens += tokens;
  queued_.notify_one();
  return future;
}

void Batcher::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    const std::vector<Share> batch = take_batch();
    lock.unlock();
    run(batch);
    lock.lock();
  }
}

/// Requests take turns to choose a batch's length, so a large one does not hold up a small one.
std::vector<Batcher::Share> Batcher::take_batch() {
  std::vector<Share> batch;
  Outline outline(limits_.batch_tokens);
  for (const std::shared_ptr<Job>& job : queue_) {
    std::vector<std::size_t> taken;
    std::vector<std::size_t> left;
    for (const std::size_t position : job->waiting) {
      const std::size_t length = job->texts[position].size();
      if (outline.add(length)) {
        taken.push_back(position);
        counters_.queued_tokens -= length;
      } else {
        left.push_back(position);
      }
    }
    job->waiting = std::move(left);
    if (!taken.empty()) batch.push_back({job, std::move(taken)});
  }
  queue_.splice(queue_.end(), queue_, queue_.begin());
  queue_.remove_if([](const std::shared_ptr<Job>& job) { return job->waiting.empty(); });
  return batch;
}

void Batcher::run(std::span<const Share> batch) {
  try {
    compute(batch);
  } catch (const std::exception&) {
    ++counters_.failed_batches;
    if (batch.size() == 1) {
      abandon(batch.front().job);
      batch.front().job->promise.set_exception(std::current_exception());
    } else {
      // Whether one text or the batch's size is to blame, the others may well succeed alone.
      for (const Share& share : batch) run({&share, 1});
    }
    return;
  }
  for (const Share& share : batch) {
    if (share.job->waiting.empty()) share.job->promise.set_value(std::move(share.job->rows));
  }
}

void Batcher::compute(std::span<const Share> batch) {
  std::vector<embed::TokenIds> texts;
  for (const Share& share : batch) {
    for (const std::size_t position : share.positions) texts.push_back(share.job->texts[position]);
  }

  const std::vector<float> values = model_(texts);
  const std::size_t width = values.size() / texts.size();
  auto row = values.begin();
  for (const Share& share : batch) {
    for (const std::size_t position : share.positions) {
      share.job->rows[position].assign(row, row + width);
      row += width;
    }
  }

  const std::size_t tokens = count_tokens(texts);
  const std::size_t longest = std::ranges::max_element(texts, {}, &embed::TokenIds::size)->size();
  ++counters_.batches;
  counters_.texts += texts.size();
  counters_.tokens += tokens;
  counters_.padding_tokens += texts.size() * longest - tokens;
}

void Batcher::abandon(const std::shared_ptr<Job>& job) {
  const std::scoped_lock lock(mutex_);
  for (const std::size_t position : job->waiting)
    counters_.queued_tokens -= job->texts[position].size();
  queue_.remove(job);
}

}  // namespace serve

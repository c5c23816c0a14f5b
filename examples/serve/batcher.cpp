#include "batcher.h"

#include <algorithm>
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
      queue_({.size_of = [](const embed::TokenIds& text) { return text.size(); },
              .begin_batch =
                  [this] {
                    return [outline = Outline(limits_.batch_tokens)](
                               const embed::TokenIds& text) mutable {
                      return outline.add(text.size());
                    };
                  },
              .run = std::bind_front(&Batcher::compute, this)},
             limits.queue_tokens, counters.queue) {}

std::future<Rows> Batcher::submit(std::vector<embed::TokenIds> texts) {
  if (const std::size_t tokens = count_tokens(texts); tokens > limits_.queue_tokens) {
    throw Refusal(400, "too_many_tokens",
                  "input has " + std::to_string(tokens) + " tokens in all, but the queue holds " +
                      std::to_string(limits_.queue_tokens) + "; send it in several requests",
                  "input");
  }
  return queue_.submit(std::move(texts));
}

Rows Batcher::compute(std::span<const embed::TokenIds* const> batch) {
  std::vector<embed::TokenIds> texts;
  for (const embed::TokenIds* text : batch) texts.push_back(*text);
  const std::vector<float> values = model_(texts);
  const std::ptrdiff_t width = std::ssize(values) / std::ssize(texts);
  Rows rows;
  for (auto row = values.begin(); rows.size() < texts.size(); row += width)
    rows.emplace_back(row, row + width);

  const std::size_t tokens = count_tokens(texts);
  const std::size_t longest = std::ranges::max_element(texts, {}, &embed::TokenIds::size)->size();
  counters_.texts += texts.size();
  counters_.tokens += tokens;
  counters_.padding_tokens += texts.size() * longest - tokens;
  return rows;
}

}  // namespace serve

#pragma once

#include <functional>
#include <future>
#include <span>
#include <vector>

#include "counters.h"
#include "queue.h"
#include "settings.h"
#include "tokenizer.h"

namespace serve {

/// An embedding for each text.
using Rows = std::vector<std::vector<float>>;

/// A `Queue` that runs texts of like lengths together.
class Batcher {
 public:
  /// As `embed::Encoder::run`.
  using Model = std::function<std::vector<float>(std::span<const embed::TokenIds>)>;

  Batcher(Model model, const Limits& limits, Counters& counters);

  /// As `Queue::submit`.
  std::future<Rows> submit(std::vector<embed::TokenIds> texts);

 private:
  Rows compute(std::span<const embed::TokenIds* const> batch);

  Model model_;
  Limits limits_;
  Counters& counters_;
  Queue<embed::TokenIds, std::vector<float>> queue_;
};

}  // namespace serve

#include "decoder.h"

#include <lt/lt.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

#include "gpt2.h"

namespace generate {
namespace {

using Tensors = std::vector<lt::Tensor>;

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Prediction prediction_of(const Tensors& results) {
  return {.token = results[0].item<std::int64_t>(), .logits = results[1]};
}

}  // namespace

Decoder::Decoder(const Weights& weights, const Sampling& sampling,
                 std::optional<std::int64_t> capacity)
    : capacity_(capacity.value_or(weights.config.positions)) {
  const Config& config = weights.config;
  if (capacity_ < 1 || capacity_ > config.positions) {
    throw std::invalid_argument("a cache holds from 1 to " + std::to_string(config.positions) +
                                " tokens, not " + std::to_string(capacity_));
  }
  const lt::Shape shape{config.heads, capacity_, config.width / config.heads};
  for (std::int64_t i = 0; i < config.layers; ++i) {
    cache_specs_.push_back({lt::f32, shape, "keys " + std::to_string(i)});
    cache_specs_.push_back({lt::f32, shape, "values " + std::to_string(i)});
  }

  // Both functions capture the same tensors, and so share them and their packed forms.
  const auto predict = [&](const Tensors& arguments, const lt::Dim& start) {
    const lt::Tensor logits =
        gpt2(weights, arguments[0], start, std::span(arguments).last(cache_specs_.size()));
    return Tensors{sample(logits, sampling), logits};
  };
  const lt::CompileOptions options{.result_names = {"token", "logits"}};
  const lt::Spec prompt{lt::i64, {lt::Dim::between(1, capacity_, "tokens")}, "prompt"};
  prompt_ = lt::compile([&](const Tensors& arguments) { return predict(arguments, 0); },
                        joined({prompt}, cache_specs_), options);
  step_ = lt::compile(
      [&](const Tensors& arguments) {
        return predict(arguments, lt::Dim::from(arguments[1], capacity_ - 1));
      },
      joined({{lt::i64, {1}, "token"}, {lt::i64, {1}, "position"}}, cache_specs_), options);
}

Cache Decoder::make_cache() const {
  // `lt::zeros` would do as well, at the price of a third compile.
  const auto clear = [](std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{0}); };
  Cache cache;
  for (const lt::Spec& spec : cache_specs_) {
    cache.tensors.push_back(lt::filled_by(clear, spec.dtype, spec.shape));
  }
  return cache;
}

Prediction Decoder::start(const std::vector<std::int64_t>& prompt, Cache& cache,
                          const lt::CallOptions& options) const {
  if (prompt.empty()) {
    throw std::invalid_argument("the prompt is empty; to start from nothing, give <|endoftext|>");
  }
  if (std::ssize(prompt) > capacity_) {
    throw std::invalid_argument("the prompt has " + std::to_string(prompt.size()) +
                                " tokens, but the model takes at most " +
                                std::to_string(capacity_));
  }
  const Tensors results = prompt_(joined({lt::tensor(prompt)}, cache.tensors), options);
  cache.length = std::ssize(prompt);
  return prediction_of(results);
}

Prediction Decoder::step(std::int64_t token, Cache& cache, const lt::CallOptions& options) const {
  const Tensors numbers{lt::tensor(std::vector{token}), lt::tensor(std::vector{cache.length})};
  const Tensors results = step_(joined(numbers, cache.tensors), options);
  ++cache.length;
  return prediction_of(results);
}

}  // namespace generate

#pragma once

#include <lt/compile.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "sampling.h"
#include "weights.h"

namespace generate {

/// The keys and values of one text.
struct Cache {
  std::vector<lt::Tensor> tensors;
  std::int64_t length = 0;  ///< The positions in use.
};

struct Prediction {
  std::int64_t token = 0;
  lt::Tensor logits;
};

/// GPT-2 and its sampling as two functions, which the constructor compiles. Any number of threads
/// may use one, each with a cache of its own.
class Decoder {
 public:
  /// `capacity` is that of its caches, and by default all the positions that the model has.
  explicit Decoder(const Weights& weights, const Sampling& sampling = {},
                   std::optional<std::int64_t> capacity = {});

  Cache make_cache() const;

  /// Starts the cache anew with `prompt`. Throws `std::invalid_argument` if that is empty or does
  /// not fit.
  Prediction start(const std::vector<std::int64_t>& prompt, Cache& cache,
                   const lt::CallOptions& options = {}) const;
  /// Appends one token. Throws `lt::Error` if the cache is full.
  Prediction step(std::int64_t token, Cache& cache, const lt::CallOptions& options = {}) const;

  std::int64_t capacity() const { return capacity_; }
  const lt::Function& prompt_function() const { return prompt_; }
  const lt::Function& step_function() const { return step_; }

 private:
  std::int64_t capacity_;
  std::vector<lt::Spec> cache_specs_;
  lt::Function prompt_;
  lt::Function step_;
};

}  // namespace generate

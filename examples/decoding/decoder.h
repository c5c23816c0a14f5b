#pragma once

#include <lt/compile.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sampling.h"

namespace decoding {

/// A language model that keeps each layer's keys and values.
struct Network {
  /// From the `ids` at the positions from `start` on, to the logits of the token after them.
  /// `cache` has the keys and then the values of each layer in turn, which it passes to `extended`.
  std::function<lt::Tensor(const lt::Tensor& ids, const lt::Dim& start,
                           std::span<const lt::Tensor> cache)>
      logits;
  std::int64_t layers = 0;
  lt::Spec cached;  ///< Of one layer's keys, or values: [heads, capacity, width of a head].
  lt::Precision precision = lt::Precision::full;
};

/// Writes `fresh` into a tensor of the cache, and returns a view of all that is in use. Its size is
/// a symbol, so attention costs what the position does, whatever the capacity.
lt::Tensor extended(const lt::Tensor& cached, const lt::Dim& start, const lt::Tensor& fresh);

/// The keys and values of one text.
struct Cache {
  std::vector<lt::Tensor> tensors;
  std::int64_t length = 0;  ///< The positions in use.
};

struct Prediction {
  std::int64_t token = 0;
  lt::Tensor logits;
};

/// A network and its sampling as two functions, which the constructor compiles. Any number of
/// threads may use one, each with a cache of its own.
class Decoder {
 public:
  explicit Decoder(const Network& network, const Sampling& sampling = {});

  Cache make_cache() const;

  /// Throws `std::invalid_argument` if there are no tokens, or more than fit.
  Prediction append(const std::vector<std::int64_t>& tokens, Cache& cache,
                    const lt::CallOptions& options = {}) const;

  std::int64_t capacity() const { return capacity_; }
  const lt::Function& prompt_function() const { return prompt_; }
  const lt::Function& step_function() const { return step_; }

 private:
  std::int64_t capacity_;
  std::vector<lt::Spec> cache_specs_;
  lt::Function prompt_;
  lt::Function step_;
};

}  // namespace decoding

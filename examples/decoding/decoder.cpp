#include "decoder.h"

#include <lt/lt.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>

namespace decoding {
namespace {

using Tensors = std::vector<lt::Tensor>;

/// A longer prompt is read in pieces, which bounds its memory and costs no speed.
constexpr std::int64_t kMostTokens = 256;

/// In place of a token, for logits that are not all finite.
constexpr std::int64_t kNoToken = -1;

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

lt::Tensor extended(const lt::Tensor& cached, const lt::Dim& start, const lt::Tensor& fresh) {
  cached.narrow(1, start, fresh.dim(1)).copy_(fresh);
  return cached.narrow(1, 0, start + fresh.dim(1));
}

Decoder::Decoder(const Network& network, const Sampling& sampling)
    : capacity_(network.cached.shape[1].value()) {
  for (std::int64_t i = 0; i < network.layers; ++i) {
    for (const char* role : {"keys ", "values "})
      cache_specs_.push_back(
          {network.cached.dtype, network.cached.shape, role + std::to_string(i)});
  }

  // Both functions capture the same tensors, and so share them and their packed forms.
  const auto predict = [&](const Tensors& arguments) {
    const lt::Tensor logits = network.logits(
        arguments[0], lt::Dim::from(arguments[1], capacity_ - 1), std::span(arguments).subspan(2));
    const lt::Tensor is_finite = lt::isfinite(logits);
    return Tensors{
        lt::where(is_finite.all(), sample(lt::where(is_finite, logits, 0), sampling), kNoToken),
        logits};
  };
  const auto compiled_for = [&](const lt::Dim& tokens) {
    return lt::compile(
        predict, joined({{lt::i64, {tokens}, "ids"}, {lt::i64, {1}, "position"}}, cache_specs_),
        {.result_names = {"token", "logits"}, .precision = network.precision});
  };
  prompt_ = compiled_for(lt::Dim::between(1, std::min(capacity_, kMostTokens), "tokens"));
  step_ = compiled_for(1);
}

Cache Decoder::make_cache() const {
  // Only what has been written is ever read, and pages that nobody touches take no memory.
  const auto leave = [](std::span<std::byte> /*bytes*/) {};
  Cache cache;
  for (const lt::Spec& spec : cache_specs_)
    cache.tensors.push_back(lt::filled_by(leave, spec.dtype, spec.shape));
  return cache;
}

Prediction Decoder::append(const std::vector<std::int64_t>& tokens, Cache& cache,
                           const lt::CallOptions& options) const {
  if (tokens.empty())
    throw std::invalid_argument("the prompt is empty; to start from nothing, give <|endoftext|>");
  if (const std::int64_t all = cache.length + std::ssize(tokens); all > capacity_) {
    throw std::invalid_argument("the text has " + std::to_string(all) +
                                " tokens, but the context holds at most " +
                                std::to_string(capacity_));
  }
  Tensors results;
  for (std::span rest = tokens; !rest.empty();) {
    const std::vector piece(rest.begin(),
                            rest.begin() + std::min<std::int64_t>(std::ssize(rest), kMostTokens));
    const Tensors numbers{lt::tensor(piece), lt::tensor(std::vector{cache.length})};
    results = (piece.size() == 1 ? step_ : prompt_)(joined(numbers, cache.tensors), options);
    cache.length += std::ssize(piece);
    rest = rest.subspan(piece.size());
  }
  const auto token = results[0].item<std::int64_t>();
  if (token == kNoToken) {
    throw std::runtime_error(
        "the model gives numbers that are not finite: its weights or settings are damaged, or it "
        "needs full precision");
  }
  return {.token = token, .logits = results[1]};
}

}  // namespace decoding

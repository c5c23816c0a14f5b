#include "sampling.h"

#include <lt/lt.h>

#include <cmath>

namespace decoding {
namespace {

using lt::Tensor;

Tensor draw(const Tensor& weights) { return lt::multinomial(weights, 1, /*replacement=*/true); }

}  // namespace

void add_options(common::CommandLine& line, Sampling& sampling, std::uint64_t& seed) {
  line.number("--temperature T", sampling.temperature, "the higher, the more surprising the text",
              0);
  line.flag("--greedy", "always take the likeliest token, as --temperature 0 does",
            [&] { sampling.temperature = 0; });
  line.number("--top-k N", sampling.top_k,
              "draw among so many of the likeliest tokens, or with 0 all", 0);
  line.number("--top-p P", sampling.top_p,
              "draw among the likeliest tokens that make up this share of the\nprobability", 0, 1);
  line.number("--seed N", seed, "the same seed gives the same text", 0);
}

Tensor sample(const Tensor& logits, const Sampling& sampling) {
  const lt::Scope scope("sampling");
  if (sampling.temperature == 0) return logits.argmax(0, /*keepdim=*/true);

  // Shifted first, so that a tiny temperature cannot make the largest logit infinite.
  Tensor scores = (logits - logits.amax()) / sampling.temperature;
  if (sampling.top_k > 0 && sampling.top_k < logits.size(0))
    scores = lt::where(logits < lt::topk(logits, sampling.top_k).values[-1], -INFINITY, scores);
  const Tensor probabilities = lt::softmax(scores, 0);
  if (sampling.top_p >= 1) return draw(probabilities);

  // Tokens below this floor have less than 1 - top_p between them, so none can be drawn. Leaving
  // them out spares the sort most of the vocabulary. The 2 is room for rounding.
  const double floor = (1.0 - sampling.top_p) / static_cast<double>(2 * logits.size(0));
  const Tensor candidates = lt::nonzero(probabilities >= floor).select(1, 0);
  const auto [sorted, order] = lt::sort(probabilities.index({candidates}), 0, /*descending=*/true);
  const Tensor likelier = lt::cumsum(sorted, 0) - sorted;
  const Tensor rank = draw(lt::where(likelier <= sampling.top_p, sorted, 0));
  return candidates.index({order.index({rank})});
}

}  // namespace decoding

#include "sampling.h"

#include <lt/lt.h>

namespace generate {
namespace {

using lt::Tensor;

Tensor draw(const Tensor& weights) { return lt::multinomial(weights, 1, /*replacement=*/true); }

}  // namespace

Tensor sample(const Tensor& logits, const Sampling& sampling) {
  const lt::Scope scope("sampling");
  if (sampling.temperature == 0) return logits.argmax(0, /*keepdim=*/true);

  // Shifted first, so that a tiny temperature cannot make the largest logit infinite.
  const Tensor probabilities = lt::softmax((logits - logits.amax()) / sampling.temperature, 0);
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

}  // namespace generate

#include "pooling.h"

#include <lt/lt.h>

#include <algorithm>
#include <limits>

namespace embed {
namespace {

using lt::Tensor;
using Mode = Pooling::Mode;

/// `mask` is [batch, tokens, 1]. The first `skipped` tokens do not count.
Tensor pool(Mode mode, const Tensor& tokens, const Tensor& mask, std::int64_t skipped) {
  const Tensor position = lt::arange(0, tokens.dim(1)).to(lt::f32).unsqueeze(-1);
  const Tensor present = mask.to(lt::f32);
  const Tensor counted = skipped == 0 ? present : present * (position >= skipped);
  const Tensor length = lt::sum(present, 1, /*keepdim=*/true);
  const auto sum = [&](const Tensor& weights) { return lt::sum(tokens * weights, 1); };
  // A text can join the prompt's last word into fewer tokens, and so leave none that count.
  const auto total = [](const Tensor& weights) { return lt::clamp(lt::sum(weights, 1), 1e-9); };

  switch (mode) {
    case Mode::cls: return sum(position == (length > skipped) * skipped);
    case Mode::max:
      return lt::amax(lt::where(counted > 0, tokens, -std::numeric_limits<float>::infinity()), 1);
    case Mode::mean: return sum(counted) / total(counted);
    case Mode::mean_sqrt_len_tokens: return sum(counted) / lt::sqrt(total(counted));
    case Mode::weighted_mean: {
      const Tensor weights = counted * (position + 1);
      return sum(weights) / total(weights);
    }
    case Mode::last_token: break;
  }
  return sum(counted * (position == length - 1));
}

}  // namespace

std::int64_t Pooling::width(std::int64_t token_width) const {
  const std::int64_t joined = std::ssize(modes) * token_width;
  return std::min(joined, kept_width.value_or(joined));
}

Tensor Pooling::operator()(const Tensor& tokens, const Tensor& mask,
                           std::int64_t prompt_tokens) const {
  const lt::Scope scope("pooling");
  std::vector<Tensor> parts;
  parts.reserve(modes.size());
  for (const Mode mode : modes) {
    parts.push_back(pool(mode, tokens, mask.unsqueeze(-1), include_prompt ? 0 : prompt_tokens));
  }
  const Tensor joined = lt::cat(parts, 1);
  return (normalize ? lt::normalize(joined) : joined).narrow(1, 0, width(tokens.size(2)));
}

}  // namespace embed

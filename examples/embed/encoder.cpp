#include "encoder.h"

#include <lt/lt.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "bert.h"

namespace embed {

Encoder::Encoder(const std::filesystem::path& folder, const lt::Device& device)
    : modules_(read_modules(folder)),
      config_(read_config(modules_.transformer / "config.json")),
      tokenizer_(modules_, config_),
      model_(compile(device)) {}

lt::Function Encoder::compile(const lt::Device& device) const {
  const Bert bert(config_, modules_.transformer / "model.safetensors");
  const lt::Dim batch = lt::Dim::up_to(max_batch, "batch");
  const lt::Dim tokens = lt::Dim::up_to(max_tokens(), "tokens");
  return lt::compile(
      [&](const lt::Tensor& ids, const lt::Tensor& mask) {
        return modules_.pooling(bert(ids, mask), mask, tokenizer_.prompt_tokens());
      },
      {lt::Spec{lt::i64, {batch, tokens}}, lt::Spec{lt::boolean, {batch, tokens}}},
      {.device = device});
}

std::size_t Encoder::max_tokens() const { return tokenizer_.max_tokens(); }

std::size_t Encoder::width() const { return modules_.pooling.width(config_.width); }

TokenIds Encoder::truncated(TokenIds ids) const { return tokenizer_.truncated(std::move(ids)); }

std::vector<Embedding> Encoder::encode(const std::vector<std::string>& sentences) const {
  std::vector<TokenIds> ids;
  std::vector<Embedding> embeddings(sentences.size());
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    TokenIds all = tokenizer_.encode(sentences[i], "sentence " + std::to_string(i + 1));
    embeddings[i].tokens = all.size();
    ids.push_back(truncated(std::move(all)));
  }

  // A batch is padded to its longest sentence, so sentences of like length go together.
  std::vector<std::size_t> order(sentences.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return ids[i].size(); });

  for (std::size_t first = 0; first < order.size(); first += max_batch) {
    const auto members = std::span(order).subspan(first, std::min(max_batch, order.size() - first));
    std::vector<TokenIds> batch;
    batch.reserve(members.size());
    for (const std::size_t i : members) batch.push_back(std::move(ids[i]));

    const std::vector<float> rows = run(batch);
    auto row = rows.begin();
    for (const std::size_t i : members) {
      embeddings[i].values.assign(row, row + width());
      row += width();
    }
  }
  return embeddings;
}

std::vector<float> Encoder::run(std::span<const TokenIds> batch) const {
  const std::size_t longest = std::ranges::max_element(batch, {}, &TokenIds::size)->size();
  // The mask hides padding from every result, so any valid id will do for it.
  std::vector<std::int64_t> ids(batch.size() * longest, 0);
  std::vector<bool> mask(ids.size(), false);
  for (std::size_t row = 0; row < batch.size(); ++row) {
    std::ranges::copy(batch[row], ids.begin() + row * longest);
    std::fill_n(mask.begin() + row * longest, batch[row].size(), true);
  }
  const lt::Shape shape{batch.size(), longest};
  return model_({lt::tensor(ids, shape), lt::tensor(mask, shape)}).front().to_vector<float>();
}

}  // namespace embed

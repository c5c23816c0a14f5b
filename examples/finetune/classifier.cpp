#include "classifier.h"

#include <algorithm>
#include <stdexcept>

#include "common/file.h"

namespace finetune {
namespace {

constexpr const char* weights_file = "weights.safetensors";
constexpr const char* head_file = "head.safetensors";
constexpr std::size_t texts_per_call = 32;

/// In the head's metadata.
std::string label_key(std::size_t i) { return "label " + std::to_string(i); }

}  // namespace

Classifier::Classifier(const std::filesystem::path& model, std::vector<std::string> labels)
    : encoder_(model / "model.onnx"), tokenizer_(model), labels_(std::move(labels)) {
  // Most rows of an embedding table would never see a gradient, and only decay.
  for (const auto& [name, weight] : encoder_.weights()) {
    if (weight.dtype() != lt::f32 || weight.rank() == 0 ||
        name.find("embeddings") != std::string::npos)
      continue;
    names_.push_back(name);
    parameters_.push_back(weight);
  }
  const lt::Shape hidden = encoder_.results().at(0).shape;
  if (hidden.size() != 3 || !hidden.back().is_constant())
    common::reject_file(model / "model.onnx", "its first result must have a vector for each token");
  parameters_.push_back(lt::zeros({labels_.size(), hidden.back()}));
  parameters_.push_back(lt::zeros({labels_.size()}));
}

Classifier Classifier::load(const std::filesystem::path& model,
                            const std::filesystem::path& saved) {
  const lt::NamedTensors head = lt::load(saved / head_file);
  const lt::NamedTensors weights = lt::load(saved / weights_file);
  std::vector<std::string> labels;
  while (head.metadata().contains(label_key(labels.size())))
    labels.push_back(head.metadata().at(label_key(labels.size())));
  Classifier classifier(model, std::move(labels));
  Tensors loaded;
  for (const std::string& name : classifier.names_) loaded.push_back(weights.at(name));
  loaded.insert(loaded.end(), {head.at("weight"), head.at("bias")});
  if (!std::ranges::equal(
          loaded, classifier.parameters_,
          [](const lt::Tensor& a, const lt::Tensor& b) { return a.sizes() == b.sizes(); }))
    common::reject_file(saved, "its weights do not fit the model or the labels");
  classifier.parameters_ = std::move(loaded);
  return classifier;
}

void Classifier::save(const std::filesystem::path& folder) const {
  lt::NamedTensors weights;
  for (std::size_t i = 0; i < names_.size(); ++i) weights.set(names_[i], parameters_[i]);
  lt::NamedTensors head{{"weight", parameters_[names_.size()]}, {"bias", parameters_.back()}};
  for (std::size_t i = 0; i < labels_.size(); ++i) head.metadata()[label_key(i)] = labels_[i];
  lt::save(folder / weights_file, weights);
  lt::save(folder / head_file, head);
}

Tensors Classifier::batch_of(std::span<const std::string> texts) const {
  std::vector<tokenizer::TokenIds> rows;
  std::size_t longest = 0;
  for (const std::string& text : texts)
    longest = std::max(
        longest,
        rows.emplace_back(tokenizer_.truncated(tokenizer_.encode(text), max_tokens)).size());
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> mask;
  for (const tokenizer::TokenIds& row : rows) {
    const std::size_t end = ids.size() + longest;
    ids.insert(ids.end(), row.begin(), row.end());
    mask.resize(ids.size(), 1);
    ids.resize(end);
    mask.resize(end);
  }
  const lt::Shape shape = {rows.size(), longest};
  return {lt::tensor(ids, shape), lt::tensor(mask, shape)};
}

std::vector<lt::Spec> Classifier::batch_specs() {
  const lt::Spec spec{
      lt::i64, {lt::Dim::between(1, 1 << 16, "batch"), lt::Dim::between(1, max_tokens, "tokens")}};
  return {spec, spec};
}

lt::Tensor Classifier::logits(const lt::Tensor& ids, const lt::Tensor& mask,
                              const Tensors& parameters) const {
  Tensors inputs;
  for (const lt::Spec& input : encoder_.inputs()) {
    if (input.name == "input_ids" || input.name == "attention_mask") {
      inputs.push_back(input.name == "input_ids" ? ids : mask);
    } else if (input.name == "token_type_ids") {
      inputs.push_back(lt::zeros_like(ids));
    } else {
      throw std::runtime_error("the model has the input '" + input.name +
                               "', which a BERT encoder has not");
    }
  }
  lt::NamedTensors replaced;
  for (std::size_t i = 0; i < names_.size(); ++i) replaced.set(names_[i], parameters[i]);
  const lt::Tensor counts = mask.unsqueeze(2).to(lt::f32);
  const lt::Tensor mean = (encoder_(inputs, replaced).at(0) * counts).sum(1) / counts.sum(1);
  return lt::linear(mean, parameters[names_.size()], parameters.back());
}

std::vector<Prediction> Classifier::classify(std::span<const std::string> texts) const {
  const lt::Function best = lt::compile(
      [&](const lt::Tensor& ids, const lt::Tensor& mask) {
        const auto [probabilities, positions] =
            lt::max(lt::softmax(logits(ids, mask, parameters_), 1), 1);
        return Tensors{probabilities, positions};
      },
      batch_specs());
  std::vector<Prediction> predictions;
  for (std::size_t first = 0; first < texts.size(); first += texts_per_call) {
    const Tensors results =
        best(batch_of(texts.subspan(first, std::min(texts_per_call, texts.size() - first))));
    const std::vector<float> probabilities = results[0].to_vector<float>();
    const std::vector<std::int64_t> positions = results[1].to_vector<std::int64_t>();
    for (std::size_t i = 0; i < positions.size(); ++i)
      predictions.push_back({labels_[positions[i]], probabilities[i]});
  }
  return predictions;
}

}  // namespace finetune

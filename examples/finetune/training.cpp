#include "training.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace finetune {
namespace {

/// The head starts from nothing, and so must move much further than the encoder.
constexpr double head_rate_factor = 400;
constexpr std::ptrdiff_t head_tensors = 2;

/// One compiled step for batches of any size and length. It owns the optimiser's state.
class Trainer {
 public:
  explicit Trainer(const Classifier& classifier)
      : classifier_(&classifier), carried_(classifier.parameters()) {
    const Tensors& all = classifier.parameters();
    for (const Tensors& group : {encoder_part(all), head_part(all)})
      std::ranges::copy(optimizer_.initial_state(group), std::back_inserter(carried_));
    std::vector<lt::Spec> specs = Classifier::batch_specs();
    specs.push_back({lt::i64, {specs[0].shape[0]}});
    specs.push_back({lt::f32, {}});
    for (const lt::Tensor& tensor : carried_) specs.push_back({tensor.dtype(), tensor.shape()});
    step_ = lt::compile([&](const Tensors& arguments) { return record_step(arguments); }, specs);
  }

  /// Returns the loss.
  float step(std::span<const Example> batch, double rate) const {
    const std::vector<std::string>& labels = classifier_->labels();
    std::vector<std::string> texts;
    std::vector<std::int64_t> classes;
    for (const Example& example : batch) {
      texts.push_back(example.text);
      classes.push_back(std::ranges::find(labels, example.label) - labels.begin());
    }
    Tensors arguments = classifier_->batch_of(texts);
    arguments.insert(
        arguments.end(),
        {lt::tensor(classes), lt::tensor(std::vector{static_cast<float>(rate)}, lt::Shape())});
    arguments.insert(arguments.end(), carried_.begin(), carried_.end());
    return step_(arguments)[0].item<float>();
  }

 private:
  static Tensors encoder_part(const Tensors& all) {
    return {all.begin(), all.end() - head_tensors};
  }
  static Tensors head_part(const Tensors& all) { return {all.end() - head_tensors, all.end()}; }

  lt::Tensor record_step(const Tensors& in) const {
    const auto state = in.begin() + 4 + std::ssize(classifier_->parameters());
    const auto head_state = in.end() - ((2 * head_tensors) + 1);
    const Tensors parameters(in.begin() + 4, state);
    const auto [loss, gradients] = lt::value_and_grad(
        [&](const Tensors& p) {
          return lt::cross_entropy(classifier_->logits(in[0], in[1], p), in[2]);
        },
        parameters);
    lt::optim::clip_grad_norm_(gradients, 1);
    optimizer_.step(encoder_part(parameters), encoder_part(gradients), Tensors(state, head_state),
                    in[3]);
    optimizer_.step(head_part(parameters), head_part(gradients), Tensors(head_state, in.end()),
                    in[3] * head_rate_factor);
    return loss;
  }

  const Classifier* classifier_;
  lt::optim::AdamW optimizer_;
  Tensors carried_;  ///< The parameters, the encoder's state and the head's.
  lt::Function step_;
};

}  // namespace

void train(const Classifier& classifier, Examples examples, const Schedule& schedule,
           const std::function<void(const Progress&)>& report) {
  const Trainer trainer(classifier);
  const auto batch = static_cast<std::size_t>(schedule.batch);
  const std::size_t steps = (examples.size() + batch - 1) / batch;
  const double all_steps = static_cast<double>(steps) * schedule.epochs;
  const double rising = std::ceil(all_steps / 10);
  std::mt19937 random(schedule.seed);
  double done = 0;
  for (int epoch = 1; epoch <= schedule.epochs; ++epoch) {
    std::ranges::shuffle(examples, random);
    double total = 0;
    for (std::size_t step = 0; step < steps; ++step) {
      ++done;
      const double share =
          std::min(done / rising, (all_steps + 1 - done) / (all_steps + 1 - rising));
      total += trainer.step(std::span(examples).subspan(
                                step * batch, std::min(batch, examples.size() - (step * batch))),
                            schedule.learning_rate * share);
      if (!std::isfinite(total))
        throw std::runtime_error("the loss is no longer finite: lower the learning rate");
      report({epoch, step + 1, steps, total / static_cast<double>(step + 1)});
    }
  }
}

std::size_t count_right(const Classifier& classifier, const Examples& examples) {
  std::vector<std::string> texts(examples.size());
  std::ranges::transform(examples, texts.begin(), &Example::text);
  const std::vector<Prediction> predictions = classifier.classify(texts);
  std::size_t right = 0;
  for (std::size_t i = 0; i < examples.size(); ++i)
    right += predictions[i].label == examples[i].label ? 1 : 0;
  return right;
}

}  // namespace finetune

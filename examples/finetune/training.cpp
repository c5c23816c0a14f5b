#include "training.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

#include "checkpoint.h"

namespace finetune {
namespace {

/// The head starts from nothing, and so must move much further than the encoder.
constexpr double head_rate_factor = 400;
constexpr std::ptrdiff_t head_tensors = 2;
/// The ids, the mask, the classes, the share of the batch, and the learning rate.
constexpr std::ptrdiff_t step_inputs = 5;

/// One compiled step for batches of any size and length. It owns the optimiser's state.
class Trainer {
 public:
  Trainer(const Classifier& classifier, const lt::Group& group)
      : classifier_(&classifier), group_(group), carried_(classifier.parameters()) {
    const Tensors& all = classifier.parameters();
    for (const Tensors& group : {encoder_part(all), head_part(all)})
      std::ranges::copy(optimizer_.initial_state(group), std::back_inserter(carried_));
    std::vector<lt::Spec> specs = Classifier::batch_specs();
    specs.push_back({lt::i64, {specs[0].shape[0]}});
    specs.resize(step_inputs, {lt::f32, {}});
    for (const lt::Tensor& tensor : carried_) specs.push_back({tensor.dtype(), tensor.shape()});
    step_ = lt::compile([&](const Tensors& arguments) { return record_step(arguments); }, specs);
  }

  const Tensors& carried() const { return carried_; }

  /// Computes this rank's part of the batch, and returns the loss of the whole.
  float step(std::span<const Example> batch, double rate) const {
    const std::size_t first = batch.size() * group_.rank() / group_.size();
    const std::size_t count = (batch.size() * (group_.rank() + 1) / group_.size()) - first;
    const auto scalar = [](double value) {
      return lt::tensor(std::vector{static_cast<float>(value)}, lt::Shape());
    };
    const std::vector<std::string>& labels = classifier_->labels();
    std::vector<std::string> texts;
    std::vector<std::int64_t> classes;
    // A model may not take an empty batch. So an empty part has one example, which counts for
    // nothing.
    for (const Example& example : batch.subspan(first, std::max<std::size_t>(count, 1))) {
      texts.push_back(example.text);
      classes.push_back(std::ranges::find(labels, example.label) - labels.begin());
    }
    Tensors arguments = classifier_->batch_of(texts);
    arguments.insert(
        arguments.end(),
        {lt::tensor(classes),
         scalar(static_cast<double>(count) / static_cast<double>(batch.size())), scalar(rate)});
    arguments.insert(arguments.end(), carried_.begin(), carried_.end());
    return step_(arguments)[0].item<float>();
  }

 private:
  static Tensors encoder_part(const Tensors& all) {
    return {all.begin(), all.end() - head_tensors};
  }
  static Tensors head_part(const Tensors& all) { return {all.end() - head_tensors, all.end()}; }

  lt::Tensor record_step(const Tensors& in) const {
    const auto state = in.begin() + step_inputs + std::ssize(classifier_->parameters());
    const auto head_state = in.end() - ((2 * head_tensors) + 1);
    const Tensors parameters(in.begin() + step_inputs, state);
    const auto [own_loss, own_gradients] = lt::value_and_grad(
        [&](const Tensors& p) {
          return lt::cross_entropy(classifier_->logits(in[0], in[1], p), in[2]) * in[3];
        },
        parameters);
    const Tensors gradients = lt::all_reduce(own_gradients, group_);
    const lt::Tensor loss = lt::all_reduce(own_loss, group_);
    lt::optim::clip_grad_norm_(gradients, 1);
    optimizer_.step(encoder_part(parameters), encoder_part(gradients), Tensors(state, head_state),
                    in[4]);
    optimizer_.step(head_part(parameters), head_part(gradients), Tensors(head_state, in.end()),
                    in[4] * head_rate_factor);
    return loss;
  }

  const Classifier* classifier_;
  lt::Group group_;
  lt::optim::AdamW optimizer_;
  Tensors carried_;  ///< The parameters, the encoder's state and the head's.
  lt::Function step_;
};

/// A hash of all that decides the course of the training.
std::int64_t identity_of(const Classifier& classifier, const Examples& examples,
                         const Schedule& schedule) {
  std::ostringstream text;
  text << std::hexfloat << schedule.epochs << ' ' << schedule.batch << ' ' << schedule.learning_rate
       << ' ' << schedule.seed;
  for (const Example& example : examples) text << '\0' << example.text << '\0' << example.label;
  std::size_t hash = std::hash<std::string>()(text.str());
  for (const lt::Tensor& parameter : classifier.parameters()) {
    const lt::Span<std::byte> bytes = parameter.contiguous().bytes();
    hash = (hash * 31) + std::hash<std::string_view>()(
                             {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return static_cast<std::int64_t>(hash);
}

}  // namespace

void train(const Classifier& classifier, Examples examples, const Schedule& schedule,
           const Job& job, const std::function<void(const Progress&)>& report) {
  const Checkpoint checkpoint(job.checkpoint, identity_of(classifier, examples, schedule),
                              job.group);
  const Trainer trainer(classifier, job.group);
  Position position = checkpoint.restore(trainer.carried(), job.replaces_checkpoint);
  const std::int64_t resumed = position.steps;
  const auto batch = static_cast<std::size_t>(schedule.batch);
  const std::size_t steps = (examples.size() + batch - 1) / batch;
  const double all_steps = static_cast<double>(steps) * schedule.epochs;
  const double rising = std::ceil(all_steps / 10);
  std::mt19937 random(schedule.seed);
  std::int64_t passed = 0;
  for (int epoch = 1; epoch <= schedule.epochs; ++epoch) {
    std::ranges::shuffle(examples, random);
    for (std::size_t step = 0; step < steps; ++step) {
      if (++passed <= resumed) continue;
      const auto done = static_cast<double>(passed);
      const double share =
          std::min(done / rising, (all_steps + 1 - done) / (all_steps + 1 - rising));
      const float loss =
          trainer.step(std::span(examples).subspan(
                           step * batch, std::min(batch, examples.size() - (step * batch))),
                       schedule.learning_rate * share);
      if (!std::isfinite(loss))
        throw std::runtime_error("the loss is no longer finite: lower the learning rate");
      position = {passed, (step == 0 ? 0 : position.epoch_loss) + loss};
      if (done < all_steps && (step + 1 == steps || passed % job.checkpoint_steps == 0))
        checkpoint.save(trainer.carried(), position);
      report({epoch, step + 1, steps, position.epoch_loss / static_cast<double>(step + 1),
              resumed > 0 && passed == resumed + 1});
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

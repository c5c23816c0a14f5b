#include "training_step.h"

namespace bench {
namespace {

using lt::Tensor;
using Tensors = std::vector<Tensor>;

/// The parameters and running statistics, by name.
class Network {
 public:
  explicit Network(lt::NamedTensors tensors) : tensors_(std::move(tensors)) {}

  Tensor mlp(const Tensor& x) const { return linear("out", lt::relu(linear("hidden", x))); }

  Tensor encoder(Tensor x) const {
    const auto by_head = [](const Tensor& t) { return t.unflatten(2, {12, 32}).transpose(1, 2); };
    for (int i = 0; i < 6; ++i) {
      const std::string layer = "layer" + std::to_string(i);
      const Tensor context = lt::scaled_dot_product_attention(by_head(linear(layer + ".query", x)),
                                                              by_head(linear(layer + ".key", x)),
                                                              by_head(linear(layer + ".value", x)));
      x = norm(layer + ".first_norm",
               linear(layer + ".output", context.transpose(1, 2).flatten(2)) + x);
      x = norm(layer + ".second_norm",
               linear(layer + ".down", lt::gelu(linear(layer + ".up", x))) + x);
    }
    return linear("out", x).flatten(0, 1);
  }

  Tensor resnet18(const Tensor& images) const {
    Tensor x = lt::max_pool2d(lt::relu(convolve("stem", images, 2)), 3, 2, 1);
    for (int i = 0; i < 8; ++i) {
      const std::string block = "block" + std::to_string(i);
      const bool halves = tensors_.contains(block + ".shortcut.weight");
      const Tensor residual =
          convolve(block + ".second", lt::relu(convolve(block + ".first", x, halves ? 2 : 1)), 1);
      x = lt::relu(residual + (halves ? convolve(block + ".shortcut", x, 2) : x));
    }
    return linear("out", x.mean({2, 3}));
  }

 private:
  Tensor linear(const std::string& name, const Tensor& x) const {
    return lt::linear(x, tensors_.at(name + ".weight"), tensors_.at(name + ".bias"));
  }

  Tensor norm(const std::string& name, const Tensor& x) const {
    return lt::layer_norm(x, {x.dim(-1)}, tensors_.at(name + ".scale"),
                          tensors_.at(name + ".bias"));
  }

  /// With its batch norm.
  Tensor convolve(const std::string& name, const Tensor& x, int stride) const {
    const Tensor weight = tensors_.at(name + ".weight");
    return lt::batch_norm_training(lt::conv2d(x, weight, {}, stride, weight.size(-1) / 2),
                                   tensors_.at(name + ".running_mean"),
                                   tensors_.at(name + ".running_var"), tensors_.at(name + ".scale"),
                                   tensors_.at(name + ".bias"));
  }

  lt::NamedTensors tensors_;
};

}  // namespace

TrainingStep::TrainingStep(std::string row, const lt::NamedTensors& data, const lt::Dim& batch,
                           const lt::Group& group)
    : row_(std::move(row)), group_(group) {
  for (const bool is_statistic : {false, true}) {
    for (const auto& [name, tensor] : data) {
      if (name.find('.') == std::string::npos ||
          (name.find(".running_") != std::string::npos) != is_statistic)
        continue;
      names_.push_back(name);
      carried_.push_back(tensor);
      parameters_ += is_statistic ? 0 : 1;
    }
  }
  std::ranges::copy(optimizer_.initial_state(parameters()), std::back_inserter(carried_));
  std::vector<lt::Spec> specs = {{lt::f32, data.at("inputs").shape()},
                                 {lt::i64, data.at("labels").shape()}};
  specs[0].shape[0] = specs[1].shape[0] = batch;
  for (const Tensor& tensor : carried_) specs.push_back({tensor.dtype(), tensor.shape()});
  function_ = lt::compile([&](const Tensors& in) { return record(in); }, specs,
                          {.device = carried_[0].device()});
  lt::eval(carried_);
}

Tensors TrainingStep::operator()(const Tensor& inputs, const Tensor& labels) const {
  Tensors arguments = {inputs, labels};
  arguments.insert(arguments.end(), carried_.begin(), carried_.end());
  return function_(arguments);
}

Tensor TrainingStep::record(const Tensors& in) const {
  const auto loss = [&](const Tensors& given) {
    lt::NamedTensors tensors;
    for (std::size_t i = 0; i < names_.size(); ++i)
      tensors.set(names_[i], i < given.size() ? given[i] : in[2 + i]);
    const Network network(tensors);
    if (row_ == "train_mlp") return lt::cross_entropy(network.mlp(in[0]), in[1]);
    return lt::cross_entropy(
        row_ == "train_encoder" ? network.encoder(in[0]) : network.resnet18(in[0]),
        in[1].flatten());
  };
  const Tensors weights(in.begin() + 2, in.begin() + 2 + parameters_);
  const Tensors state(in.begin() + 2 + std::ssize(names_), in.end());
  if (group_.size() == 1) {
    const auto [value, gradients] = lt::value_and_grad(loss, weights);
    optimizer_.step(weights, gradients, state);
    return value;
  }
  const Tensor rows = lt::full({}, in[0].dim(0), lt::f32);
  const Tensor share = rows / lt::all_reduce(rows, group_);
  const auto [value, gradients] =
      lt::value_and_grad([&](const Tensors& given) { return loss(given) * share; }, weights);
  optimizer_.step(weights, lt::all_reduce(gradients, group_), state);
  return lt::all_reduce(value, group_);
}

}  // namespace bench

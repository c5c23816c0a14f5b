// lt's side of the group `training`. peers/training_models.py has the same networks.

#include <lt/lt.h>

#include <exception>
#include <iostream>
#include <stdexcept>

#include "conversation.h"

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

/// Forward, cross-entropy, backward and AdamW, as one function.
class Step {
 public:
  /// `batch` is the first size of the inputs and of the labels.
  Step(std::string row, const lt::NamedTensors& data, const lt::Dim& batch) : row_(std::move(row)) {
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
    std::ranges::copy(optimizer_.initial_state({carried_.begin(), carried_.begin() + parameters_}),
                      std::back_inserter(carried_));
    std::vector<lt::Spec> specs = {{lt::f32, data.at("inputs").shape()},
                                   {lt::i64, data.at("labels").shape()}};
    specs[0].shape[0] = specs[1].shape[0] = batch;
    for (const Tensor& tensor : carried_) specs.push_back({tensor.dtype(), tensor.shape()});
    function_ = lt::compile([&](const Tensors& in) { return record(in); }, specs,
                            {.device = carried_[0].device()});
    lt::eval(carried_);
  }

  Tensors operator()(const Tensor& inputs, const Tensor& labels) const {
    Tensors arguments = {inputs, labels};
    arguments.insert(arguments.end(), carried_.begin(), carried_.end());
    return function_(arguments);
  }

 private:
  Tensor record(const Tensors& in) const {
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
    const Tensors parameters(in.begin() + 2, in.begin() + 2 + parameters_);
    const auto [value, gradients] = lt::value_and_grad(loss, parameters);
    optimizer_.step(parameters, gradients, {in.begin() + 2 + std::ssize(names_), in.end()});
    return value;
  }

  std::string row_;
  lt::optim::AdamW optimizer_{.learning_rate = 1e-4};
  std::vector<std::string> names_;
  std::ptrdiff_t parameters_ = 0;
  Tensors carried_;  ///< The parameters, the running statistics and the optimiser's state.
  lt::Function function_;
};

/// The losses of a step on each range of the examples.
Tensors losses(const Step& step, const lt::NamedTensors& data) {
  const std::vector<std::int64_t> ranges = data.at("ranges").to_vector<std::int64_t>();
  std::vector<float> all;
  const std::int64_t compiles = lt::metrics().compiles;
  for (std::size_t i = 0; i < ranges.size(); i += 2) {
    const auto part = [&](const char* name) {
      return data.at(name).slice(0, ranges[i], ranges[i + 1]);
    };
    all.push_back(step(part("inputs"), part("labels"))[0].item<float>());
  }
  if (lt::metrics().compiles != compiles) throw std::runtime_error("a batch has compiled again");
  return {lt::tensor(all)};
}

void contend(const bench::Row& row) {
  lt::NamedTensors data;
  for (const auto& [name, tensor] : lt::load(row.data)) data.set(name, tensor.to(row.device));
  const Tensor inputs = data.at("inputs");
  const Tensor labels = data.at("labels");
  const bool is_curve = data.contains("ranges");
  const Step step(row.name, data,
                  is_curve ? lt::Dim::between(1, inputs.size(0), "batch") : inputs.dim(0));
  const auto call = [&] { return is_curve ? losses(step, data) : step(inputs, labels); };
  bench::report_first_call(LT_VERSION, call, row);
  bench::answer_requests(call);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: lt_training THREADS (bench/compare runs this)\n";
    return 2;
  }
  lt::set_num_threads(std::stoi(argv[1]));
  bench::for_each_row(contend);
} catch (const std::exception& error) {
  std::cerr << "lt_training: " << error.what() << '\n';
  return 1;
}

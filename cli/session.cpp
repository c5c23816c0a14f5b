#include "session.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace cli {
namespace {

std::vector<std::string> result_names_in(const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const std::string& line : lt::summarize_onnx(path).results) {
    const std::string name = line.substr(0, line.rfind(": "));
    names.push_back(std::ranges::count(names, name) == 0 ? name : "");
  }
  return names;
}

}  // namespace

lt::OnnxOptions onnx_options(const Options& options) {
  lt::OnnxOptions result;
  for (const std::string& given : options.sizes) {
    const std::size_t sign = given.rfind('=');
    const char* end = given.data() + given.size();
    std::int64_t size = -1;
    if (sign == std::string::npos ||
        std::from_chars(given.data() + sign + 1, end, size).ptr != end || size < 0)
      throw std::invalid_argument(
          "--size needs a name and a whole number, as in batch=8, but got '" + given + "'");
    result.sizes[given.substr(0, sign)] = size;
  }
  return result;
}

lt::CompileOptions compile_options(const Options& options) {
  return {.device = lt::Device(options.device), .precision = options.precision};
}

Session::Session(const std::filesystem::path& path, const Options& options)
    : model_(path, onnx_options(options)), device_(options.device) {
  if (!options.weights.empty()) replaced_ = lt::load(options.weights);
  try {
    lt::CompileOptions settings = compile_options(options);
    if (!replaced_.empty()) settings.result_names = result_names_in(path);
    function_ =
        replaced_.empty()
            ? model_.compile(settings)
            : lt::compile(
                  [&](const std::vector<lt::Tensor>& inputs) { return model_(inputs, replaced_); },
                  model_.inputs(), settings);
    for (const lt::Spec& result : function_->results()) result_names_.push_back(result.name);
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::trace) throw;
    obstacle_ = error.what();
    result_names_ = result_names_in(path);
  }
}

std::vector<lt::Spec> Session::results() const {
  if (function_) return function_->results();
  try {
    std::vector<lt::Spec> specs = model_.results();
    for (std::size_t i = 0; i < specs.size(); ++i) specs[i].name = result_names_[i];
    return specs;
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::trace) throw;
    throw std::runtime_error(
        "the model runs only lazily, so its file must declare the type and rank of every result");
  }
}

std::vector<lt::Tensor> Session::run_lazily(std::vector<lt::Tensor> inputs) const {
  for (lt::Tensor& input : inputs) input = input.to(device_);
  lt::NamedTensors replaced;
  for (const auto& [name, weight] : replaced_) replaced.set(name, weight.to(device_));
  const std::vector<lt::Tensor> results = model_(inputs, replaced);
  lt::eval(results);
  return results;
}

std::vector<lt::Tensor> Session::run(const std::vector<lt::Tensor>& inputs,
                                     const std::stop_token& stop) const {
  try {
    if (function_) return (*function_)(inputs, {.stop = stop});
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::shape) throw;
  }
  return run_lazily(inputs);
}

std::vector<lt::Tensor> load_inputs(const std::vector<std::string>& files,
                                    const std::vector<lt::Spec>& specs) {
  std::vector<lt::Tensor> inputs(specs.size());
  const auto set = [&](const std::string& name, const lt::Tensor& tensor,
                       const std::string& source) {
    const auto spec = std::ranges::find(specs, name, &lt::Spec::name);
    if (spec == specs.end())
      throw std::invalid_argument("the model has no input called '" + name + "', which " + source +
                                  " gives; `lt inspect` lists them");
    lt::Tensor& input = inputs[spec - specs.begin()];
    if (input.defined()) throw std::invalid_argument("the input '" + name + "' is given twice");
    input = tensor;
  };
  const auto load_one = [](const std::string& file) {
    return file.ends_with(".pb") ? lt::load_onnx_tensor(file) : lt::load_npy(file);
  };
  for (const std::string& file : files) {
    const std::size_t sign = file.find('=');
    if (sign != std::string::npos && !std::filesystem::exists(file)) {
      set(file.substr(0, sign), load_one(file.substr(sign + 1)), file);
    } else if (file.ends_with(".npy") || file.ends_with(".pb")) {
      const auto next =
          std::ranges::find(inputs, false, [](const lt::Tensor& input) { return input.defined(); });
      if (next == inputs.end())
        throw std::invalid_argument("the model has no input left for " + file);
      *next = load_one(file);
    } else {
      const lt::NamedTensors named = lt::load(file);
      for (const auto& [name, tensor] : named) set(name, named.at(name), file);
    }
  }
  return inputs;
}

}  // namespace cli

#include "conformance/run.h"

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>
#include <utility>

#include "conformance/binding.h"
#include "conformance/embedding.h"

namespace lt::conformance {
namespace {

bool uses(const Argument& test, std::initializer_list<const char*> names) {
  return std::ranges::any_of(test["steps"].items, [&](const Argument& step) {
    return std::ranges::count(names, step["op"].text) != 0;
  });
}

bool may_fail(const Argument& test) {
  return std::ranges::any_of(test["runs"].items,
                             [](const Argument& run) { return !run["error"].absent(); });
}

bool is_factory(const Argument& step) {
  const std::string& name = step["op"].text;
  return name == "arange" || name == "linspace" || name == "eye" || name == "full";
}

/// Adds every step's results to `names`. Outside a trace, a factory's must be moved to `device`.
void record(const Argument& test, Names& names, const std::optional<Device>& device = {}) {
  for (const Argument& step : test["steps"].items) {
    const std::vector<Tensor> results = operators().at(step["op"].text)(step["args"], names);
    const std::vector<Argument>& out = step["out"].items;
    // A step that is meant to fail may not know how many results it would have.
    if (results.size() != out.size() && !may_fail(test))
      throw std::runtime_error(step["op"].text + " gave " + std::to_string(results.size()) +
                               " results");
    for (std::size_t i = 0; i < std::min(results.size(), out.size()); ++i)
      names[out[i].text] = device && is_factory(step) ? results[i].to(*device) : results[i];
  }
}

bool has_gradients(const Argument& test) { return !test["runs"].items.at(0)["weights"].absent(); }

/// Among a run's inputs, the name of the weight of a value in the loss.
std::string weight_name(const std::string& name) { return "weight of " + name; }

/// Replaces each expected input by the gradient of the weighted sum of the values. In a trace, a
/// weight's sizes are symbols of their own.
void record_gradients(const Argument& test, const Argument& run, Names& names,
                      const std::optional<Device>& device = {}) {
  const std::vector<std::string>& wanted = run["expect"].names;
  std::vector<Tensor> parameters;
  parameters.reserve(wanted.size());
  for (const std::string& name : wanted) parameters.push_back(names.at(name));
  const auto loss = [&](const std::vector<Tensor>& given) {
    Names inner;
    for (const std::string& name : run["inputs"].names) inner[name] = names.at(name).clone();
    for (std::size_t i = 0; i < wanted.size(); ++i) inner[wanted[i]] = given[i];
    record(test, inner, device);
    Tensor total;
    for (const std::string& name : run["weights"].names) {
      const Tensor& value = inner.at(name);
      const Tensor term = (value * names.at(weight_name(name)).reshape(value.shape())).sum();
      total = total.defined() ? total + term : term;
    }
    return total;
  };
  const std::vector<Tensor> gradients = value_and_grad(loss, parameters).gradients;
  for (std::size_t i = 0; i < wanted.size(); ++i) names[wanted[i]] = gradients[i];
}

/// Takes a run's inputs on the CPU, and adds its results.
using Runner = std::function<void(const Argument& run, Names& names)>;

std::string check_runs(const Argument& test, const Runner& runner) {
  for (const Argument& run : test["runs"].items) {
    Names names;
    for (const std::string& name : run["inputs"].names)
      names[name] = tensor_of(run["inputs"][name]);
    for (const std::string& name : run["weights"].names)
      names[weight_name(name)] = tensor_of(run["weights"][name]).flatten();
    try {
      runner(run, names);
      if (!run["error"].absent()) return "nothing was thrown";

      for (const std::string& name : run["expect"].names) {
        const std::string problem = difference(names.at(name), run["expect"][name]);
        if (!problem.empty()) return std::string(name).append(": ").append(problem);
      }
    } catch (const Error& error) {
      const bool never_wanted =
          error.kind() == ErrorKind::internal || error.kind() == ErrorKind::device;
      if (run["error"].absent() || never_wanted) return error.what();
    }
  }
  return {};
}

void move_all(Names& names, const Device& device) {
  for (auto& [name, tensor] : names) {
    tensor = tensor.to(device);
    eval(tensor);
  }
}

/// Runs a case without `compile`.
class LazyCase {
 public:
  LazyCase(const Argument& test, Device device) : test_(&test), device_(std::move(device)) {}

  /// Holds it to one compile for all runs whose inputs have the same shapes.
  void run_dense(const Argument& run, Names& names) {
    move_all(names, device_);
    std::string shapes;
    for (const auto& [name, tensor] : names) shapes += to_string(tensor.shape());
    const std::int64_t before = metrics().compiles;
    evaluate(run, names);
    // Whether these give a view can depend on a size, which then becomes part of the plan.
    if (!served_.insert(shapes).second && metrics().compiles != before && !reshapes())
      throw std::runtime_error("lazy: other data of the same shapes compiled again");
  }

  void run_strided(const Argument& run, Names& names) {
    std::map<std::string, Embedding> inputs;
    for (auto& [name, tensor] : names)
      tensor = inputs.try_emplace(name, tensor, reshapes(), device_).first->second.on_device();
    evaluate(run, names);
    for (const auto& [name, input] : inputs) {
      if (!run["expect"][name].absent() && !has_gradients(*test_)) names[name] = input.on_cpu();
    }
  }

  bool fell_back() const { return fell_back_; }

 private:
  bool reshapes() const { return uses(*test_, {"view", "reshape", "flatten", "contiguous"}); }

  void evaluate(const Argument& run, Names& names) {
    const std::int64_t before = metrics().fallbacks;
    has_gradients(*test_) ? record_gradients(*test_, run, names, device_)
                          : record(*test_, names, device_);
    // Only what is expected stays alive, so that the rest may fuse and be overwritten.
    if (run["error"].absent()) {
      std::erase_if(names, [&](const auto& entry) { return run["expect"][entry.first].absent(); });
    }
    std::vector<Tensor> all;
    all.reserve(names.size());
    for (const auto& [name, tensor] : names) all.push_back(tensor);
    eval(all);
    fell_back_ = fell_back_ || metrics().fallbacks != before;
  }

  const Argument* test_;
  Device device_;
  std::set<std::string> served_;
  bool fell_back_ = false;
};

void check_count(const char* what, std::size_t predicted, std::int64_t counted) {
  if (std::cmp_equal(predicted, counted)) return;
  throw std::runtime_error("compiled: examine predicted " + std::to_string(predicted) + " " + what +
                           ", but " + std::to_string(counted) + " were counted");
}

/// Compiles for the first run that needs it, and serves all the others with that.
class CompiledCase {
 public:
  CompiledCase(const Argument& test, Device device) : test_(&test), device_(std::move(device)) {}

  void operator()(const Argument& run, Names& names) {
    move_all(names, device_);
    std::vector<Tensor> arguments;
    arguments.reserve(names.size());
    for (const std::string& name : run["inputs"].names) arguments.push_back(names.at(name));
    for (const std::string& name : run["weights"].names)
      arguments.push_back(names.at(weight_name(name)));
    const std::int64_t expected = metrics().compiles + (function_ ? 0 : 1);
    if (!function_) function_ = compiled(run);
    const Metrics before = metrics();
    const std::vector<Tensor> results = (*function_)(arguments);
    const Metrics after = metrics();
    if (after.compiles != expected)
      throw std::runtime_error("compiled: one compile did not serve all runs");
    check_count("fallbacks", examination_.fallbacks.size(), after.fallbacks - before.fallbacks);
    check_count("transfers", examination_.transfers.size(), after.transfers - before.transfers);

    for (std::size_t i = 0; i < results.size(); ++i) names[results_[i]] = results[i];
  }

  const std::vector<Fallback>& fallbacks() const { return examination_.fallbacks; }

 private:
  std::vector<Spec> specs_for(const Argument& inputs) const {
    std::map<std::string, Dim> symbols;
    std::vector<Spec> specs;
    for (const std::string& name : inputs.names) {
      Spec& spec = specs.emplace_back(
          Spec{dtype_named(inputs[name]["dtype"].text), shape_of(inputs[name]["shape"])});
      const std::vector<Argument>& dims = (*test_)["dims"][name].items;
      for (std::size_t i = 0; i < dims.size(); ++i) {
        const std::string& symbol = dims[i]["name"].text;
        const auto bound = [&](const char* end) { return dims[i][end].number.integer().value(); };
        spec.shape[i] =
            symbol.empty()
                ? dims[i].number.integer()
                : symbols.try_emplace(symbol, Dim::between(bound("min"), bound("max"), symbol))
                      .first->second;
      }
    }
    return specs;
  }

  Function compiled(const Argument& first) {
    const Argument& inputs = first["inputs"];
    std::vector<Spec> specs = specs_for(inputs);
    std::vector<std::string> arguments = inputs.names;
    for (const std::string& name : first["weights"].names) {
      specs.push_back({dtype_named(first["weights"][name]["dtype"].text), {Dim::up_to(1 << 20)}});
      arguments.push_back(weight_name(name));
    }
    const auto& runs = (*test_)["runs"].items;
    const auto wanted = [&](const std::string& name) {
      return may_fail(*test_) || std::ranges::any_of(runs, [&](const Argument& run) {
               return !run["expect"][name].absent();
             });
    };
    const auto body = [&](const std::vector<Tensor>& given) {
      Names names;
      for (std::size_t i = 0; i < given.size(); ++i) names[arguments[i]] = given[i];
      has_gradients(*test_) ? record_gradients(*test_, first, names) : record(*test_, names);
      std::vector<Tensor> results;
      results_.clear();
      for (const auto& [name, tensor] : names) {
        if ((!inputs[name].absent() && !has_gradients(*test_)) || !wanted(name)) continue;
        results_.push_back(name);
        results.push_back(tensor);
      }
      return results;
    };
    if (device_ != Device()) examination_ = examine(body, specs, device_);
    return compile(body, specs, {.device = device_});
  }

  const Argument* test_;
  Device device_;
  std::optional<Function> function_;
  Examination examination_;
  std::vector<std::string> results_;
};

}  // namespace

std::string failure_of(const Argument& test, const Target& target) {
  for (const Argument& step : test["steps"].items) {
    if (!operators().contains(step["op"].text)) return "unknown operator " + step["op"].text;
  }

  LazyCase lazy(test, target.device);
  CompiledCase compiled(test, target.device);
  const std::vector<std::pair<std::string, Runner>> modes = {
      {"lazy", std::bind_front(&LazyCase::run_dense, &lazy)},
      {"strided", std::bind_front(&LazyCase::run_strided, &lazy)},
      {"compiled", std::ref(compiled)}};
  for (const auto& [mode, runner] : modes) {
    if (mode == "strided" && uses(test, {"as_strided"})) continue;
    const std::string failure = check_runs(test, runner);
    if (!failure.empty()) return std::string(mode).append(": ").append(failure);
  }

  if (!target.allowance) return {};
  for (const Fallback& fallback : compiled.fallbacks()) {
    if (!target.allowance->covers(fallback))
      return "compiled: " + fallback.operation + " fell back: " + fallback.reason;
  }
  if (lazy.fell_back() && compiled.fallbacks().empty() &&
      !target.allowance->covers_some_of(test, target.device)) {
    return "lazy: something fell back, although nothing in this case may";
  }
  return {};
}

}  // namespace lt::conformance

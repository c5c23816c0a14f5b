#include "conformance/run.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include <set>
#include "conformance/binding.h"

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

/// Adds every step's results to `names`.
void record(const Argument& test, Names& names) {
  for (const Argument& step : test["steps"].items) {
    const std::vector<Tensor> results = operators().at(step["op"].text)(step["args"], names);
    const std::vector<Argument>& out = step["out"].items;
    // A step that is meant to fail may not know how many results it would have.
    if (results.size() != out.size() && !may_fail(test))
      throw std::runtime_error(step["op"].text + " gave " + std::to_string(results.size()) +
                               " results");
    for (std::size_t i = 0; i < std::min(results.size(), out.size()); ++i)
      names[out[i].text] = results[i];
  }
}

/// The same elements inside a larger buffer of ones: row-major at an offset, or with the dimensions
/// stored in reverse and gaps along each.
Tensor embedded(const Tensor& x, bool row_major) {
  Shape sizes = {x.numel() + 7};
  if (!row_major && x.rank() > 0) {
    sizes.clear();
    for (auto i = x.rank(); i-- > 0;) sizes.push_back(x.dim(i) * (i == 0 ? 2 : 1) + 2);
  }
  Tensor view = ones(sizes, x.dtype()).to(x.device());
  if (row_major || x.rank() == 0) {
    view = view.narrow(0, 3, x.numel()).view(x.shape());
  } else {
    Dims reversed;
    for (auto i = x.rank(); i-- > 0;) reversed.push_back(i);
    view = view.permute(reversed).slice(0, 1, {}, 2).narrow(0, 0, x.dim(0));
    for (std::int64_t i = 1; i < x.rank(); ++i) view = view.narrow(i, 1, x.dim(i));
  }
  eval(view.copy_(x));
  return view;
}

/// Takes a run's inputs and adds its results.
using Runner = std::function<void(const Argument& run, Names& names)>;

std::string check_runs(const Argument& test, const Device& device, const Runner& runner) {
  for (const Argument& run : test["runs"].items) {
    Names names;
    for (const std::string& name : run["inputs"].names)
      names[name] = tensor_of(run["inputs"][name]).to(device);
    try {
      runner(run, names);
      if (!run["error"].absent()) return "nothing was thrown";

      for (const std::string& name : run["expect"].names) {
        const std::string problem = difference(names.at(name), run["expect"][name]);
        if (!problem.empty()) return std::string(name).append(": ").append(problem);
      }
    } catch (const Error& error) {
      if (run["error"].absent() || error.kind() == ErrorKind::internal) return error.what();
    }
  }
  return {};
}

void run_lazily(const Argument& test, const Argument& run, Names& names) {
  record(test, names);
  // Only what is expected stays alive, so that the rest may fuse and be overwritten.
  if (run["error"].absent()) {
    std::erase_if(names, [&](const auto& entry) { return run["expect"][entry.first].absent(); });
  }
  std::vector<Tensor> all;
  all.reserve(names.size());
  for (const auto& [name, tensor] : names) all.push_back(tensor);
  eval(all);
}

/// Holds lazy code to one compile for all runs whose inputs have the same shapes.
class LazyCase {
 public:
  explicit LazyCase(const Argument& test) : test_(&test) {}

  void operator()(const Argument& run, Names& names) {
    std::string shapes;
    for (const auto& [name, tensor] : names) shapes += to_string(tensor.shape());
    const std::int64_t before = metrics().compiles;
    run_lazily(*test_, run, names);
    // Whether these give a view can depend on a size, which then becomes part of the plan.
    const bool exempt = uses(*test_, {"view", "reshape", "flatten", "contiguous"});
    if (!served_.insert(shapes).second && metrics().compiles != before && !exempt)
      throw std::runtime_error("lazy: other data of the same shapes compiled again");
  }

 private:
  const Argument* test_;
  std::set<std::string> served_;
};

/// Compiles for the first run that needs it, and serves all the others with that.
class CompiledCase {
 public:
  CompiledCase(const Argument& test, Device device) : test_(&test), device_(std::move(device)) {}

  void operator()(const Argument& run, Names& names) {
    std::vector<Tensor> arguments;
    arguments.reserve(names.size());
    for (const std::string& name : run["inputs"].names) arguments.push_back(names.at(name));
    const std::int64_t expected = metrics().compiles + (function_ ? 0 : 1);
    if (!function_) function_ = compiled(run["inputs"]);
    const std::vector<Tensor> results = (*function_)(arguments);
    if (metrics().compiles != expected)
      throw std::runtime_error("compiled: one compile did not serve all runs");

    for (std::size_t i = 0; i < results.size(); ++i) names[results_[i]] = results[i];
  }

 private:
  Function compiled(const Argument& inputs) {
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
    const auto& runs = (*test_)["runs"].items;
    const auto wanted = [&](const std::string& name) {
      return may_fail(*test_) || std::ranges::any_of(runs, [&](const Argument& run) {
               return !run["expect"][name].absent();
             });
    };
    const auto body = [&](const std::vector<Tensor>& arguments) {
      Names names;
      for (std::size_t i = 0; i < arguments.size(); ++i) names[inputs.names[i]] = arguments[i];
      record(*test_, names);
      std::vector<Tensor> results;
      results_.clear();
      for (const auto& [name, tensor] : names) {
        if (!inputs[name].absent() || !wanted(name)) continue;
        results_.push_back(name);
        results.push_back(tensor);
      }
      return results;
    };
    return compile(body, specs, {.device = device_});
  }

  const Argument* test_;
  Device device_;
  std::optional<Function> function_;
  std::vector<std::string> results_;
};

}  // namespace

std::string failure_of(const Argument& test, const Device& device) {
  for (const Argument& step : test["steps"].items) {
    if (!operators().contains(step["op"].text)) return "unknown operator " + step["op"].text;
  }

  const Runner strided = [&](const Argument& run, Names& names) {
    const bool row_major = uses(test, {"view", "reshape", "flatten", "contiguous"});
    for (auto& [name, tensor] : names) tensor = embedded(tensor, row_major);
    run_lazily(test, run, names);
  };
  const std::vector<std::pair<std::string, Runner>> modes = {
      {"lazy", LazyCase(test)}, {"strided", strided}, {"compiled", CompiledCase(test, device)}};
  for (const auto& [mode, runner] : modes) {
    if (mode == "strided" && uses(test, {"as_strided"})) continue;
    const std::string failure = check_runs(test, device, runner);
    if (!failure.empty()) return std::string(mode).append(": ").append(failure);
  }
  return {};
}

}  // namespace lt::conformance

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <set>
#include <sstream>
#include <stdexcept>

#include "session.h"

namespace cli {
namespace {

namespace fs = std::filesystem;
using Tensors = std::vector<lt::Tensor>;

enum Outcome : std::uint8_t { kPassed, kFailed, kRefused };

struct Verdict {
  Outcome outcome = kPassed;
  std::string reason{};
};

std::set<fs::path> find_cases(const std::vector<std::string>& folders) {
  std::set<fs::path> cases;
  for (const std::string& folder : folders) {
    if (!fs::is_directory(folder)) throw std::invalid_argument(folder + " is not a folder");
    bool has_any = false;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.path().filename() != "model.onnx") continue;
      cases.insert(entry.path().parent_path());
      has_any = true;
    }
    if (!has_any) throw std::invalid_argument("there is no model.onnx in or below " + folder);
  }
  return cases;
}

/// "input_0.pb", "input_1.pb" and so on.
Tensors load_numbered(const fs::path& folder, const std::string& stem) {
  Tensors tensors;
  for (fs::path path;
       fs::exists(path = folder / (stem + "_" + std::to_string(tensors.size()) + ".pb"));)
    tensors.push_back(lt::load_onnx_tensor(path));
  return tensors;
}

struct Tolerance {
  double relative, absolute;
};

/// ONNX's own, unless the user gives another. Its suite allows Fourier transforms more, since the
/// expected values have the rounding errors of one algorithm where the true ones are 0.
Tolerance tolerance_for(const fs::path& model, const Options& options) {
  if (options.atol) return {options.rtol, *options.atol};
  return {options.rtol, lt::summarize_onnx(model).operators.contains("DFT") ? 1e-6 : 1e-7};
}

/// Half types get at least four units of their last place. Empty if the two agree.
std::string difference(const lt::Tensor& got, const lt::Tensor& want, Tolerance tolerance) {
  if (got.dtype() != want.dtype() || got.sizes() != want.sizes())
    return "is " + describe(got) + ", not " + describe(want);
  const lt::DType dtype = want.dtype();
  const lt::Tensor here = got.to(lt::Device());
  if (dtype == lt::f16 || dtype == lt::bf16)
    tolerance.relative = std::max(tolerance.relative, dtype == lt::f16 ? 0x1p-8 : 0x1p-5);
  const lt::Tensor agrees =
      is_floating(dtype) ? lt::isclose(here.to(lt::f64), want.to(lt::f64), tolerance.relative,
                                       tolerance.absolute, /*equal_nan=*/true)
                         : here == want;
  if (agrees.all().item<bool>()) return {};
  const auto first = agrees.flatten().to(lt::u8).argmin().item<std::int64_t>();
  std::ostringstream text;
  text.precision(9);
  text << "has " << here.flatten()[first].item<double>() << " at element " << first << ", not "
       << want.flatten()[first].item<double>();
  return text.str();
}

std::string difference(const Tensors& got, const Tensors& want, Tolerance tolerance) {
  if (got.size() != want.size())
    return "there are " + std::to_string(got.size()) + " results, not " +
           std::to_string(want.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (const std::string problem = difference(got[i], want[i], tolerance); !problem.empty())
      return "result " + std::to_string(i) + " " + problem;
  }
  return {};
}

Verdict check_data_set(const Session& session, const fs::path& folder, Tolerance tolerance) {
  const Tensors inputs = load_numbered(folder, "input");
  const Tensors wanted = load_numbered(folder, "output");
  Tensors lazy = session.run_lazily(inputs);
  for (lt::Tensor& result : lazy) result = result.to(lt::Device());
  std::string problem = difference(lazy, wanted, tolerance);
  if (problem.empty()) {
    problem = session.function() != nullptr
                  ? difference((*session.function())(inputs), wanted, tolerance)
                  : "";
    if (problem.empty()) return {};
    problem = "compiled, " + problem;
  }
  // A few elements may come out the same by chance.
  constexpr int kDraws = 20;
  for (int draw = 0; draw < kDraws; ++draw) {
    if (!difference(session.run_lazily(inputs), lazy, {0, 0}).empty())
      return {kRefused, "it expects the random numbers of another generator"};
  }
  return {kFailed, folder.filename().string() + ": " + problem};
}

Verdict check_case(const fs::path& folder, const Options& options) try {
  const Session session(folder / "model.onnx", options);
  const Tolerance tolerance = tolerance_for(folder / "model.onnx", options);
  std::set<fs::path> data_sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("test_data_set"))
      data_sets.insert(entry.path());
  }
  if (data_sets.empty()) return {kFailed, "it has no folder test_data_set_0"};
  for (const fs::path& data_set : data_sets) {
    if (Verdict verdict = check_data_set(session, data_set, tolerance); verdict.outcome != kPassed)
      return verdict;
  }
  return {};
} catch (const lt::Error& error) {
  return {error.kind() == lt::ErrorKind::unsupported ? kRefused : kFailed, error.what()};
}

}  // namespace

int check(const Options& options) {
  compile_options(options);  // A device that is missing is no fault of each case.
  std::array<int, 3> counts{};
  for (const fs::path& folder : find_cases(options.folders)) {
    const auto [outcome, reason] = check_case(folder, options);
    ++counts[outcome];
    if (outcome != kPassed)
      std::cout << (outcome == kFailed ? "FAILED " : "refused ") << folder.string() << ": "
                << reason << '\n'
                << std::flush;
  }
  std::cout << counts[kPassed] << " passed, " << counts[kFailed] << " failed, " << counts[kRefused]
            << " refused\n";
  return counts[kFailed] == 0 ? 0 : 1;
}

}  // namespace cli

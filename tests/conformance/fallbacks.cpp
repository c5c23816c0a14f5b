#include "conformance/fallbacks.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "conformance/binding.h"

namespace lt::conformance {
namespace {

bool is_for_want_of_a_type(const Fallback& fallback) {
  return std::ranges::any_of(all_dtypes, [&](DType type) {
    return fallback.reason.ends_with(" has no " + std::string(to_string(type)));
  });
}

bool lacks(const Device& device, DType type) {
  const auto body = [](const Tensor& x) { return flip(x, 0); };
  return std::ranges::any_of(examine(body, {Spec{type, {2}}}, device).fallbacks,
                             is_for_want_of_a_type);
}

}  // namespace

Allowance::Allowance(const std::string& list) {
  if (list == "none") return;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    if (name == "types") {
      types_ = true;
    } else if (name == "linalg") {
      operators_.insert({"svd", "svdvals", "qr", "eigh", "cholesky", "solve", "solve_triangular",
                         "inv", "det", "slogdet", "pinv", "matrix_rank", "lstsq"});
    } else if (name == "fourier") {
      operators_.insert({"fft", "ifft", "rfft", "irfft", "stft", "istft"});
    } else if (operators().contains(name)) {
      operators_.insert(name);
    } else {
      throw std::invalid_argument("--may-fall-back: there is no operator called '" + name + "'");
    }
  }
}

std::optional<Allowance> Allowance::default_for(const Device& device) {
  if (!device.name().starts_with("opencl:") && !device.name().starts_with("cuda:"))
    return std::nullopt;
  return Allowance("linalg,fourier,cummax,cummin,logcumsumexp,nms,types");
}

bool Allowance::covers(const Fallback& fallback) const {
  // The cases leave out the namespace of "linalg::svd".
  const std::string name = fallback.operation.substr(fallback.operation.rfind(':') + 1);
  return operators_.contains(name) || (types_ && is_for_want_of_a_type(fallback));
}

bool Allowance::covers_some_of(const Argument& test, const Device& device) const {
  const auto listed = [&](const Argument& step) { return operators_.contains(step["op"].text); };
  const auto excused = [&](const Argument& input) {
    return types_ && lacks(device, dtype_named(input["dtype"].text));
  };
  return std::ranges::any_of(test["steps"].items, listed) ||
         std::ranges::any_of(test["runs"].items.front()["inputs"].items, excused);
}

}  // namespace lt::conformance

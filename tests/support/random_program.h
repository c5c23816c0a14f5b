#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/tensors.h"

namespace lt::test {

/// A seeded sequence of operators over a few inputs, valid for every value of its symbolic sizes.
class RandomProgram {
 public:
  enum class Kind : std::uint8_t {
    exact,   ///< All types, but nothing whose result depends on an order of summation.
    smooth,  ///< `f32` with sums and products, but no step that magnifies a rounding error.
  };

  RandomProgram(std::uint64_t seed, Kind kind);

  const std::vector<Spec>& specs() const { return specs_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// The steps, for the message of a failure.
  const std::string& text() const { return text_; }

  /// Leaves the arguments as they are.
  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments) const;

 private:
  /// Gets all tensors so far.
  using Step = std::function<Tensor(const std::vector<Tensor>&)>;
  class Maker;

  std::vector<Spec> specs_;
  std::vector<Tensor> inputs_;
  std::vector<Step> steps_;
  std::vector<std::size_t> results_;
  std::string text_;
};

}  // namespace lt::test

#pragma once

// Optimisers, with PyTorch's formulas. One holds only its settings. Its state is a list of ordinary
// tensors, so that it can be passed to a compiled step and saved with the parameters.

#include <lt/tensor.h>

#include <optional>
#include <vector>

namespace lt::optim {

struct LT_API Sgd {
  double learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;

  /// A velocity for each parameter, or without momentum nothing.
  std::vector<Tensor> initial_state(const std::vector<Tensor>& parameters,
                                    Location where = Location::current()) const;
  /// Writes to the parameters and the state. A 0-d `rate` takes the place of `learning_rate`, so
  /// that a compiled step can follow a schedule.
  void step(const std::vector<Tensor>& parameters, const std::vector<Tensor>& gradients,
            const std::vector<Tensor>& state, const std::optional<Tensor>& rate = {},
            Location where = Location::current()) const;
};

struct LT_API AdamW {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;

  /// The first moments, the second moments, and the number of steps so far.
  std::vector<Tensor> initial_state(const std::vector<Tensor>& parameters,
                                    Location where = Location::current()) const;
  /// As `Sgd::step`.
  void step(const std::vector<Tensor>& parameters, const std::vector<Tensor>& gradients,
            const std::vector<Tensor>& state, const std::optional<Tensor>& rate = {},
            Location where = Location::current()) const;
};

/// Scales the gradients in place, so that the 2-norm of all together is at most `max_norm`. Returns
/// what it was before.
LT_API Tensor clip_grad_norm_(const std::vector<Tensor>& gradients, double max_norm,
                              Location where = Location::current());

}  // namespace lt::optim

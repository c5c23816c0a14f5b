#pragma once

// The networks of the group `training`. peers/training_models.py has the same ones.

#include <lt/lt.h>

#include <string>
#include <vector>

namespace bench {

/// Forward, cross-entropy, backward and AdamW, as one function.
class TrainingStep {
 public:
  using Tensors = std::vector<lt::Tensor>;

  /// It trains the tensors of `data` in place. `batch` is the first size of the inputs and of the
  /// labels, which are each rank's own.
  TrainingStep(std::string row, const lt::NamedTensors& data, const lt::Dim& batch,
               const lt::Group& group = {});

  /// Returns the loss.
  Tensors operator()(const lt::Tensor& inputs, const lt::Tensor& labels) const;
  Tensors parameters() const { return {carried_.begin(), carried_.begin() + parameters_}; }

 private:
  lt::Tensor record(const Tensors& in) const;

  std::string row_;
  lt::Group group_;
  lt::optim::AdamW optimizer_{.learning_rate = 1e-4};
  std::vector<std::string> names_;
  std::ptrdiff_t parameters_ = 0;
  Tensors carried_;  ///< The parameters, the running statistics and the optimiser's state.
  lt::Function function_;
};

}  // namespace bench

#pragma once

// Recurrent layers, as `torch.lstm` and `torch.gru`. Each is a `scan`, and so is compiled once for
// any number of steps.
//
// `x` is [steps, batch, features], or with `batch_first` [batch, steps, features]. A state is
// [layers * directions, batch, width]. For each layer and direction in turn, `params` has the
// input's weight, the state's weight and, if `has_biases`, their biases.

#include <lt/tensor.h>

#include <vector>

namespace lt {

struct LstmResult {
  Tensor output;  ///< The last layer's hidden state at each step, with the directions side by side.
  Tensor hidden;
  Tensor cell;
};
/// `hx` has the hidden state and the cell.
LT_API LstmResult lstm(const Input& x, const std::vector<Tensor>& hx,
                       const std::vector<Tensor>& params, Flag has_biases, const Dim& num_layers,
                       Flag bidirectional = false, Flag batch_first = false);

struct GruResult {
  Tensor output;
  Tensor hidden;
};
LT_API GruResult gru(const Input& x, const Tensor& hx, const std::vector<Tensor>& params,
                     Flag has_biases, const Dim& num_layers, Flag bidirectional = false,
                     Flag batch_first = false);

}  // namespace lt

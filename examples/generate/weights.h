#pragma once

#include <lt/tensor.h>

#include <filesystem>
#include <vector>

#include "config.h"

namespace generate {

/// Of a layer norm, or of a linear layer, whose weight GPT-2 keeps as [inputs, outputs].
struct Affine {
  lt::Tensor weight;
  lt::Tensor bias;
};

struct Layer {
  Affine attention_norm;
  Affine attention_in;  ///< Queries, keys and values side by side.
  Affine attention_out;
  Affine feed_forward_norm;
  Affine feed_forward_in;
  Affine feed_forward_out;
};

/// Copies share their memory.
struct Weights {
  Config config;
  lt::Tensor tokens;  ///< [vocabulary, width]. It also turns the last state into logits.
  lt::Tensor positions;
  std::vector<Layer> layers;
  Affine final_norm;
};

/// Reads config.json and model.safetensors. Matrices get the type `dtype`; vectors, a thousandth of
/// the whole, are `f32`. Throws `lt::Error` if a file is missing or damaged.
Weights load_weights(const std::filesystem::path& folder, lt::DType dtype = lt::f32);

}  // namespace generate

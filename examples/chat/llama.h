#pragma once

#include <lt/quantized.h>

#include <cstdint>
#include <variant>
#include <vector>

#include "common/config_file.h"
#include "decoding/decoder.h"

namespace chat {

struct Sizes {
  std::int64_t vocabulary = 0, positions = 0, layers = 0;
  std::int64_t width = 0, feed_forward_width = 0;
  std::int64_t heads = 0, key_heads = 0, head_width = 0;
};

/// Rejects the file that gave these sizes if they do not fit each other.
void check_sizes(const Sizes& sizes, const common::ConfigFile& file);

/// [outputs, inputs]
using Matrix = std::variant<lt::Tensor, lt::Quantized>;

struct Layer {
  lt::Tensor attention_norm;
  Matrix query, key, value, attention_out;
  lt::Tensor feed_forward_norm;
  Matrix gate, up, down;
};

/// Rotary position embeddings turn pairs of a head's elements by angles that grow with the
/// position.
struct Rotation {
  std::vector<float> frequencies;  ///< For each pair, in radians a position.
  /// Whether a pair lies side by side, as in GGUF. Otherwise it has an element in each half.
  bool pairs_are_adjacent = false;
};

std::vector<float> rotary_frequencies(double base, std::int64_t head_width);

/// Copies share their memory.
struct Llama {
  Sizes sizes;
  double norm_eps = 0;
  Rotation rotation{};
  Matrix tokens{};
  std::vector<Layer> layers{};
  lt::Tensor final_norm{};
  Matrix output{};
};

/// Its cache is `f32` at full precision, and `f16` at any other.
decoding::Network network_of(const Llama& model, std::int64_t capacity, lt::Precision precision);

}  // namespace chat

#pragma once

// The messages of onnx.proto, as far as they are used. All text and data are views into the file.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/common/source.h"

namespace lt::onnx {

/// Of graphs and functions inside each other.
inline constexpr int kMostNesting = 64;
/// With each function counted as often as it is called. Inputs and initializers count too.
inline constexpr std::int64_t kMostNodes = 2'000'000;

struct TensorMessage {
  /// A copy. The original lies among the elements, and reading it again would map those.
  std::string name;
  std::int64_t type = 0;
  std::vector<std::int64_t> sizes;
  std::optional<std::string_view> raw;
  std::vector<std::int64_t> integers;  ///< Half types are here too, as their bits.
  std::vector<double> reals;
  bool is_external = false;
  std::string_view location, offset, length;
};

/// A name and a type.
struct PortMessage {
  struct Size {
    std::int64_t number = -1;
    std::string_view name;
  };

  std::string_view name;
  std::string_view container;  ///< Such as "a sequence". Empty for a tensor.
  std::int64_t type = 0;
  std::optional<std::vector<Size>> shape;
};

struct GraphMessage;

struct AttributeMessage {
  std::string_view name;
  std::string_view reference;  ///< Inside a function: the caller's attribute that it stands for.
  // A single value is a list of one.
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string_view> texts;
  std::vector<TensorMessage> tensors;
  std::vector<GraphMessage> graphs;
};

struct NodeMessage {
  std::string_view name, domain, type, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<AttributeMessage> attributes;
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<PortMessage> inputs, outputs;
  bool has_sparse_initializers = false;
};

struct OperatorSet {
  std::string_view domain;  ///< Empty for the standard one.
  std::int64_t version = 0;
};

struct FunctionMessage {
  std::string_view name, domain, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<AttributeMessage> defaults;
  std::vector<NodeMessage> nodes;
  std::vector<OperatorSet> operator_sets;
};

struct ModelMessage {
  std::string_view producer, producer_version;
  std::vector<OperatorSet> operator_sets;
  std::optional<GraphMessage> graph;
  std::vector<FunctionMessage> functions;
};

// `bytes` are those of `file`, which errors name.
ModelMessage parse_model(std::string_view bytes, const io::Source& file);
TensorMessage parse_tensor(std::string_view bytes, const io::Source& file);

/// These throw if the number is past its limit.
void check_nesting(int depth, const io::Source& file);
void check_node_count(std::int64_t count, const io::Source& file);

}  // namespace lt::onnx

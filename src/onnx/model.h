#pragma once

// A model as it is kept after reading: functions inlined, and numbers in place of the values'
// names.

#include <lt/onnx.h>
#include <lt/quantized.h>

#include <mutex>
#include <optional>

#include "io/common/error_context.h"
#include "onnx/value.h"

namespace lt::onnx {

using ValueId = std::int32_t;
/// An input or an output that a node leaves out.
inline constexpr ValueId kAbsent = -1;

struct Graph;
struct Operator;

/// A single value is a list of one.
struct Attribute {
  std::string name;
  std::vector<std::int64_t> integers{};
  std::vector<double> reals{};
  std::vector<std::string> texts{};
  Tensor tensor{};
  int narrow_bits = 0;  ///< Of the tensor.
  std::shared_ptr<const Graph> graph{};
};

struct Node {
  const Operator* op = nullptr;
  std::int64_t version = 0;  ///< Of its operator set.
  std::shared_ptr<const std::string> name;
  std::vector<ValueId> inputs{}, outputs{};
  std::vector<Attribute> attributes{};
  std::vector<ValueId> last_reads{};  ///< Values of its graph that nothing after it needs.
};

/// All graphs of a model share one numbering of values, so an inner one reads outer values as they
/// are.
struct Graph {
  std::vector<ValueId> inputs, outputs;
  std::vector<Node> nodes;
};

/// An input or a result of the model.
struct Port {
  Spec spec;
  bool has_type = true;
  bool has_rank = true;
  int narrow_bits = 0;
};

/// Quantised initializers in the library's layout. All calls and functions of a model share them.
struct PackedWeights {
  struct Entry {
    Device device;
    Quantized weight;
  };

  std::mutex mutex;
  /// By the node that reads the initializers, and by whether they are transposed.
  std::map<std::pair<const Node*, bool>, Entry> entries;
};

struct Model {
  Graph graph;
  std::vector<Port> inputs, results;
  /// An entry for each value. Only those of initializers and `Constant` nodes exist.
  std::vector<Value> constants;
  std::vector<std::int32_t> readers;  ///< How often each value is read.
  std::map<std::string, ValueId, std::less<>> weights;
  OnnxSummary summary;
  std::unique_ptr<PackedWeights> packed = std::make_unique<PackedWeights>();
};

/// What the library lacks is listed in the summary, and such a model must not be recorded.
Model read_model(const std::filesystem::path& path, const OnnxOptions& options,
                 io::ErrorContext context);

}  // namespace lt::onnx

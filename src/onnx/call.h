#pragma once

#include <lt/frontend.h>

#include <optional>
#include <string>
#include <string_view>

#include "onnx/model.h"

namespace lt::onnx {

class Recording;
using frontend::fail;
using Integers = std::vector<std::int64_t>;

/// One node with its inputs, while it is being recorded. Numbers are positions among its inputs,
/// and names are those of its attributes.
class Call {
 public:
  Call(const Node& node, Values inputs, Recording& recording)
      : node_(&node), inputs_(std::move(inputs)), recording_(&recording) {}

  std::int64_t version() const { return node_->version; }
  /// Whether PyTorch or ONNX Runtime wrote the model. In two places both read the standard in
  /// another way than its own test cases, and only then is it known which way the model means.
  bool is_from_runtime() const;
  /// While that lives, errors and profiles name this node as `operation`, which must be a literal.
  frontend::NamedCall renamed(std::string_view operation) const;
  std::size_t output_count() const { return node_->outputs.size(); }
  /// Whether anything reads that output.
  bool wants(std::size_t output) const;
  bool is_only_reader(std::size_t i) const;
  const Node& node() const { return *node_; }
  const Model& model() const;

  const Values& inputs() const { return inputs_; }
  bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i].exists(); }
  const Value& value(std::size_t i) const;
  Tensor operator[](std::size_t i) const { return tensor_of(value(i)); }
  std::optional<Tensor> optional(std::size_t i) const;
  /// The inputs from `first` on.
  std::vector<Tensor> tensors(std::size_t first = 0) const;
  /// Input `i` as a number, if that is known and does not change the result beside input `other`.
  Operand operand(std::size_t i, std::size_t other) const;
  Tensor tensor_of(const Value& value) const;
  /// Refuses the node if it has an input from `first` on.
  void refuse_inputs_from(std::size_t first) const;

  /// As much as is known of the elements of a short list. Lazy code evaluates it if need be.
  Numbers numbers(std::size_t i) const;
  /// Those as sizes. In a trace, one that comes from data becomes a symbol.
  Shape sizes(std::size_t i) const;
  Dim size(std::size_t i) const;
  /// The same for entries that cannot be negative, which makes one from data a plain symbol.
  Shape counts(std::size_t i) const;
  Dim count(std::size_t i) const;

  /// For lists that decide the structure of the graph, and so cannot depend on a trace's data.
  Integers integers(std::size_t i) const;
  double real(std::size_t i) const;

  const Attribute* attribute(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  double real(std::string_view name, double otherwise) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  Integers integers(std::string_view name, Integers otherwise = {}) const;
  DType dtype(std::string_view name, DType otherwise) const;
  /// A list that was an attribute in earlier operator sets, and is now input `i`. It may be empty.
  Integers integers(std::string_view name, std::size_t i) const;
  Shape sizes(std::string_view name, std::size_t i) const;

  const Graph& graph(std::string_view name) const;
  /// Records one of the node's graphs.
  Values run(const Graph& graph, const Values& arguments) const;

 private:
  const Node* node_;
  Values inputs_;
  Recording* recording_;
};

/// The number as a size, which may be negative unless it `is_size`.
Dim to_size(const Number& number);

/// From 0. Throws unless the axis is from -rank to rank - 1.
std::int64_t axis_in(std::int64_t axis, std::int64_t rank);
/// The product of the sizes from `first` up to but without `last`.
Dim product(const Shape& shape, std::int64_t first = 0, std::int64_t last = max_rank);
/// Throws unless the tensor has so many dimensions, or with `most`, from `least` to `most`.
void require_rank(const Tensor& x, std::int64_t least, std::optional<std::int64_t> most = {});
/// Refuses the node unless the two are equal. For symbols, each run checks. `expectation` must be a
/// literal.
void refuse_unless_equal(const Dim& a, const Dim& b, std::string_view expectation);
/// Throws unless the list has so many entries.
void require_length(std::size_t length, std::size_t wanted, std::string_view what);

}  // namespace lt::onnx

#pragma once

#include "onnx/model.h"

namespace lt::onnx {

/// One call of a model: it goes through the nodes in order, and records each with the library's
/// operators.
class Recording {
 public:
  /// Lazy code runs on `device`.
  Recording(const Model& model, Device device)
      : model_(&model), device_(std::move(device)), values_(model.constants) {}

  void set(ValueId id, Value value) {
    if (id != kAbsent) values_[id] = std::move(value);
  }
  Values run(const Graph& graph, const Values& arguments);

  const Model& model() const { return *model_; }
  const Device& device() const { return device_; }
  std::int32_t readers(ValueId id) const { return model_->readers[id]; }
  Tensor placed(const Tensor& tensor) const {
    return device_ == Device() ? tensor : tensor.to(device_);
  }

 private:
  Values values_of(const std::vector<ValueId>& ids) const;
  void record(const Node& node);

  const Model* model_;
  Device device_;
  std::vector<Value> values_;
};

}  // namespace lt::onnx

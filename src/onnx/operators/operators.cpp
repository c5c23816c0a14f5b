#include "onnx/operators/operators.h"

#include <map>

namespace lt::onnx {
namespace {

using Table = std::map<std::string_view, const Operator*>;

const Table& table() {
  // Never destroyed: a static object of the host may open a model while the process exits.
  static const Table& all = *[] {
    auto* rows = new Table();
    for (const auto family :
         {attention_operators, control_flow_operators, convolution_operators, detection_operators,
          elementwise_operators, indexing_operators, language_model_operators, microsoft_operators,
          normalization_operators, pooling_operators, products_operators, quantization_operators,
          random_operators, recurrent_operators, reduction_operators, resize_operators,
          sequence_operators, shape_operators, signal_operators}) {
      for (const Operator& row : family()) rows->emplace(row.name, &row);
    }
    return rows;
  }();
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view type) {
  const auto found =
      table().find(std::string(domain) + (domain.empty() ? "" : ".") + std::string(type));
  return found != table().end() ? found->second : nullptr;
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, row] : table()) names.emplace_back(name);
  return names;
}

}  // namespace lt::onnx

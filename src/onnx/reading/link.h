#pragma once

#include "onnx/model.h"
#include "onnx/reading/onnx_file.h"
#include "onnx/reading/unsupported.h"

namespace lt::onnx {

/// Fills in the model's graph, constants and weights, and counts its operators. The graph's inputs
/// are those of the message that have no initializer.
void link(const ModelMessage& message, const GraphMessage& graph, OnnxFile& file, Model& model,
          Unsupported& unsupported);

/// Text from the file with its control characters replaced, for messages.
std::string printable(std::string_view text);

}  // namespace lt::onnx

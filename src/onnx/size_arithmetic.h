#pragma once

#include "onnx/call.h"

namespace lt::onnx {

/// Works out the `numbers` of a node's results from those of its inputs, if it can. The node has
/// been recorded as usual, so its arguments are valid and the results have their types and shapes.
/// What was recorded for a value that only serves as sizes is dead code.
void follow_numbers(std::string_view op, const Call& call, Values& results);

/// Gives the value these numbers, and a tensor made from them where that is simpler than its own.
void set_numbers(Value& value, Numbers numbers);

}  // namespace lt::onnx

#pragma once

#include <string>
#include <vector>

#include "ir/plan/plan.h"
#include "record/site.h"

namespace lt::runtime {

/// A step of a plan in the user's terms. Its texts are printable.
struct Caption {
  Caption(const ir::Step& step, const record::Sites& sites);

  std::vector<const record::Site*> calls;  ///< Those that it does some of the work of, in order.
  std::string scope;                       ///< Of the last.
  std::string operators;                   ///< "linear, gelu"
  std::string source;                      ///< "model.cpp:41,43"
  std::string result;                      ///< "f32[tokens, 384]"
};

/// Without the bounds of its sizes.
std::string type_text(const ir::TensorType& type);

/// "layer */attention" for "layer 3/attention": what repeated layers have in common.
std::string without_numbers(std::string_view scope);

/// What `perf` calls the step's code.
std::string symbol_name(const ir::Step& step, const record::Sites& sites);

}  // namespace lt::runtime

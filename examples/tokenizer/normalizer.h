#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config_file.h"

namespace tokenizer {

/// Rewrites text before it is cut: to lower case, without accents, or in one of Unicode's forms.
class Normalizer {
 public:
  /// `settings` is the "normalizer" of a tokenizer.json, and is empty for one that does nothing.
  Normalizer(const common::ConfigFile& settings, bool lowercase_first);

  std::string operator()(std::string_view text) const;

 private:
  void add_steps(const common::ConfigFile& settings);
  void add_bert_steps(const common::ConfigFile& settings);

  std::vector<std::function<void(std::u32string&)>> steps_;
};

}  // namespace tokenizer

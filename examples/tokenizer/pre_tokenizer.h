#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config_file.h"

namespace tokenizer {

/// Cuts text into words: the pieces that no token crosses.
class PreTokenizer {
 public:
  using Words = std::vector<std::string>;
  /// Appends what it makes of one word of the step before.
  using Step = std::function<void(std::string_view, Words&)>;

  /// `settings` is the "pre_tokenizer" of a tokenizer.json, and is empty for one that cuts nothing.
  explicit PreTokenizer(const common::ConfigFile& settings);

  /// `text` is UTF-8 and not empty.
  Words operator()(std::string_view text) const;

 private:
  void add_steps(const common::ConfigFile& settings);
  void add_byte_level_steps(const common::ConfigFile& settings);

  std::vector<Step> steps_;
};

}  // namespace tokenizer

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/config_file.h"

struct pcre2_real_code_8;

namespace tokenizer {

/// A regular expression of a tokenizer.json. Those are written for Oniguruma, and run on PCRE2.
class Pattern {
 public:
  /// Rejects `file` if the pattern is malformed, or would mean something else to PCRE2.
  Pattern(const std::string& pattern, const common::ConfigFile& file);

  /// The matches in `text`, which must be UTF-8, from left to right. They may be empty.
  std::vector<std::string_view> matches(std::string_view text) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

}  // namespace tokenizer

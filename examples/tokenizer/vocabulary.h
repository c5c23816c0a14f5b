#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/config_file.h"

namespace tokenizer {

using TokenIds = std::vector<std::int64_t>;

/// Tokens and their ids.
class Vocabulary {
 public:
  /// Reads a vocab.txt: a token per line, whose id is the line's number from 0.
  static Vocabulary from_lines(const std::filesystem::path& path);
  /// Reads an object that maps tokens to ids: all of vocab.json, or a part of tokenizer.json.
  static Vocabulary from_json(const common::ConfigFile& ids);

  std::optional<std::int64_t> id_of(const std::string& token) const;
  /// Null if no token has this id.
  const std::string* token_of(std::int64_t id) const;
  /// One more than the highest id.
  std::int64_t size() const { return size_; }
  /// In bytes.
  std::size_t longest_token() const { return longest_token_; }

 private:
  void add(const std::string& token, std::int64_t id);

  std::unordered_map<std::string, std::int64_t> ids_;
  std::unordered_map<std::int64_t, std::string> tokens_;
  std::int64_t size_ = 0;
  std::size_t longest_token_ = 0;
};

}  // namespace tokenizer

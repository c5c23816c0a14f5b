#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "pooling.h"

namespace embed {

/// What a folder of sentence-transformers says to do before and after the model itself.
struct Modules {
  /// Where the model and its tokenizer are: the same folder, or in older ones a folder within it.
  std::filesystem::path transformer;
  /// The folder's own limit on the tokens of a sentence.
  std::optional<std::int64_t> max_tokens{};
  bool lowercase = false;
  /// It is put before every sentence.
  std::string prompt{};
  Pooling pooling{};
};

/// Reads modules.json and the files that go with it. Throws an `lt::Error` that names any module or
/// setting that is not supported, since to ignore it would give other vectors.
Modules read_modules(const std::filesystem::path& folder);

}  // namespace embed

#pragma once

// A model from either kind of source. Whatever is missing, damaged or not supported throws
// `lt::Error`.

#include <lt/lt.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/file.h"
#include "llama.h"

namespace chat {

struct Model {
  Llama llama;
  std::string chat_template{};  ///< In Jinja, or empty.
  std::vector<std::int64_t> end_tokens{};
};

/// A folder as transformers saves it. With `bits`, its matrices are quantised to so many.
Model read_folder(const std::filesystem::path& folder, std::optional<int> bits);
Model read_gguf(const std::filesystem::path& path);

inline void require_sizes(const std::filesystem::path& source, const std::string& name,
                          const lt::Shape& found, const lt::Shape& wanted) {
  if (found == wanted) return;
  common::reject_file(source, "has " + name + " as " + to_string(found) +
                                  ", but its settings imply " + to_string(wanted));
}

/// A tensor that nobody has read means a model of another kind.
[[noreturn]] inline void reject_unread(const std::filesystem::path& source,
                                       const std::string& name) {
  common::reject_file(source,
                      "has the tensor " + name + ", which a Llama with its settings has not");
}

}  // namespace chat

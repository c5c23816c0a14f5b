#pragma once

// The JSON of OpenAI's API for embeddings.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/refusal.h"
#include "http/reply.h"
#include "settings.h"

namespace serve {

enum class Encoding : std::uint8_t { numbers, base64 };

struct EmbeddingRequest {
  std::vector<std::string> texts;  ///< At least one.
  std::optional<std::string> model;
  std::optional<std::size_t> dimensions;
  Encoding encoding = Encoding::numbers;
};

/// Throws `Refusal`.
EmbeddingRequest parse_request(std::string_view body, const Limits& limits);

Reply embeddings_reply(std::span<const std::vector<float>> rows, Encoding encoding,
                       const std::string& model, std::size_t tokens);
Reply models_reply(const std::string& model);
Reply error_reply(const Refusal& refusal);

}  // namespace serve

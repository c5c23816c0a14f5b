#pragma once

#include <lt/precision.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "chat_template.h"
#include "decoding/sampling.h"

namespace chat {

struct Options {
  std::filesystem::path model;
  std::optional<std::string> message{};
  std::optional<std::string> system{};
  std::optional<ChatTemplate::Style> style{};
  std::optional<int> bits{};
  std::optional<lt::Precision> precision{};
  std::int64_t context = 4096;
  std::int64_t tokens = 512;
  decoding::Sampling sampling{.temperature = 0.2F, .top_p = 0.9F};
  std::uint64_t seed = 0;
  bool explain = false;
  bool help = false;
};

/// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Options parse_options(std::span<const std::string> arguments);

std::string usage();

}  // namespace chat

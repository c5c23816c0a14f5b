#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "http/server.h"

namespace serve {

/// Limits on requests and on the queue, which together with `HttpLimits` bound the server's memory.
/// Each has a `--max-*` option, whose help text in settings.cpp says what it counts.
struct Limits {
  std::size_t inputs = 256;
  std::size_t text_bytes = 1 << 16;
  std::size_t queue_tokens = 1 << 17;
  std::size_t batch_tokens = 2048;
};

struct Settings {
  std::filesystem::path model;
  std::string device = "cpu";
  std::string host = "127.0.0.1";
  std::size_t port = 8080;
  HttpLimits http{};
  Limits limits;
  bool truncate = false;
  bool help = false;
};

/// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Settings parse_settings(std::span<const std::string> arguments);

std::string usage();

}  // namespace serve

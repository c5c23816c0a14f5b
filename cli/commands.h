#pragma once

#include <lt/precision.h>

#include <optional>
#include <string>
#include <vector>

#include "http/server.h"

namespace cli {

/// The help of each option in main.cpp says what it means.
struct ServeOptions {
  std::string name;
  std::string host = "127.0.0.1";
  int port = 8000;
  std::int64_t max_batch = 1;
  serve::HttpLimits http{.body_bytes = 32 << 20};
  std::size_t max_queue_bytes = 256 << 20;
  std::size_t max_result_bytes = 128 << 20;
  std::int64_t max_work_bytes = std::int64_t{4} << 30;
  int max_call_seconds = 60;
};

/// What the command line says. Each command reads its own part.
struct Options {
  std::string device = "cpu";
  int threads = 0;
  lt::Precision precision = lt::Precision::full;

  std::string model;
  std::vector<std::string> sizes;   ///< "batch=8"
  std::vector<std::string> inputs;  ///< "FILE" or "NAME=FILE"
  std::string weights;
  std::string output;
  bool explain = false;
  bool profile = false;
  double seconds = 2;
  std::vector<std::string> folders;
  double rtol = 1e-3;
  std::optional<double> atol;
  ServeOptions serve;
};

// Each returns the program's exit status, or throws.
int inspect(const Options& options);
int run(const Options& options);
int bench(const Options& options);
int check(const Options& options);
int serve_model(const Options& options);

/// The library names the line that called it, which is of no use to the command's user.
inline std::string without_line(const std::exception& error) {
  const std::string message = error.what();
  const std::size_t place = message.rfind(" (");
  return message.find(".cpp:", place) != std::string::npos ? message.substr(0, place) : message;
}

}  // namespace cli

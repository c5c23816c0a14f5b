#pragma once

#include <lt/precision.h>

#include <optional>
#include <string>
#include <vector>

namespace cli {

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
};

// Each returns the program's exit status, or throws.
int inspect(const Options& options);
int run(const Options& options);
int bench(const Options& options);
int check(const Options& options);

}  // namespace cli

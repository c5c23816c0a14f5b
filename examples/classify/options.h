#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace classify {

struct Options {
  std::filesystem::path model;
  std::vector<std::string> photos;
  std::int64_t top = 5;
  bool help = false;
};

std::filesystem::path default_model_folder();

/// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Options parse_options(std::span<const std::string> arguments);

std::string usage();

}  // namespace classify

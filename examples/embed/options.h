#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace embed {

struct Options {
  std::filesystem::path model;
  std::string device = "cpu";
  std::vector<std::string> sentences;
  bool full = false;
  bool explain = false;
  bool help = false;
};

std::filesystem::path default_model_folder();

/// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Options parse_options(std::span<const std::string> arguments);

std::string usage();

}  // namespace embed

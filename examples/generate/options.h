#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>

#include "decoding/sampling.h"

namespace generate {

struct Options {
  std::filesystem::path model;
  std::optional<std::string> prompt;
  lt::DType weights = lt::f32;
  std::int64_t tokens = 64;
  decoding::Sampling sampling{.temperature = 0.8F, .top_p = 0.95F};
  std::uint64_t seed = 0;
  bool explain = false;
  bool help = false;
};

std::filesystem::path default_model_folder();

/// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Options parse_options(std::span<const std::string> arguments);

/// Reads all of `in` as a prompt. Drops the invisible characters that editors add, which would
/// change the tokens: a byte-order mark, carriage returns, trailing blanks and the final newline.
std::string read_prompt(std::istream& in);

std::string usage();

}  // namespace generate

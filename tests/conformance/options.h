#pragma once

// The command line of lt_conformance.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conformance/fallbacks.h"

namespace lt::conformance {

struct Options {
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> drivers;
  std::string device;  ///< If empty, the first one of the drivers, or else the CPU.
  std::optional<Allowance> allowance;
  std::optional<std::size_t> sample;
  std::uint64_t seed = 1;
  std::size_t shard = 1;  ///< Counts from 1.
  std::size_t shards = 1;
  bool help = false;
};

/// `words` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
Options parse_options(std::span<const std::string> words);

const char* usage();

}  // namespace lt::conformance

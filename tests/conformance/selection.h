#pragma once

// Which cases a command line asks for.

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/options.h"

namespace lt::conformance {

struct Line {
  std::string place;  ///< "view.jsonl:12"
  std::string text;
  std::size_t file;  ///< Tells the files apart.
};

/// In the order of the files. Throws `std::exception` if one cannot be read.
std::vector<Line> selected_lines(const Options& options);

}  // namespace lt::conformance

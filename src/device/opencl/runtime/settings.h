#pragma once

#include <filesystem>

namespace lt::opencl {

struct Settings {
  bool allows_f64 = true;
  std::filesystem::path cache;  ///< Empty for none.
};

/// Reads the environment, and throws a Failure for a value that means nothing.
Settings read_settings();

}  // namespace lt::opencl

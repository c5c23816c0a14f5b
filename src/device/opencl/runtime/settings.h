#pragma once

#include <filesystem>

namespace lt::opencl {

/// The plug-in's settings, from LT_OPENCL_F64 and LT_OPENCL_CACHE.
struct Settings {
  bool allows_f64 = true;
  std::filesystem::path cache;  ///< Empty for none.
};

/// Reads the environment, and throws a Failure for a value that means nothing.
Settings read_settings();

}  // namespace lt::opencl

#pragma once

#include <lt/driver.h>

#include <filesystem>
#include <string>

namespace lt::device {

/// Loads a plug-in for good, and checks its table. The same file gives the same table.
const lt_driver& load_library(const std::filesystem::path& file);

/// Whether a driver may be called this.
bool is_driver_name(std::string_view name);

/// A driver's own words, even if it has not ended them.
std::string text_of(const lt_message& message);

}  // namespace lt::device

#pragma once

#include <lt/driver.h>

#include <stdexcept>
#include <string>

namespace lt::gpu {

/// A plug-in's exception. driver_table.h turns it into an `lt_result` and a message.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& text, lt_result kind = LT_FAILED)
      : std::runtime_error(text), result(kind) {}

  lt_result result;
};

}  // namespace lt::gpu

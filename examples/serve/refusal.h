#pragma once

#include <stdexcept>
#include <string>

namespace serve {

/// Why a request gets no result, in words for its client.
class Refusal : public std::runtime_error {
 public:
  /// `code` and `parameter` are literals.
  Refusal(int status, const char* code, const std::string& message, const char* parameter = nullptr)
      : std::runtime_error(message), status(status), code(code), parameter(parameter) {}

  int status;
  const char* code;
  const char* parameter;  ///< The field of the request that is at fault, or null.
};

}  // namespace serve

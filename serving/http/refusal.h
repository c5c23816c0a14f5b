#pragma once

#include <cstddef>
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
  const char* parameter;                  ///< The field of the request that is at fault, or null.
  const char* allowed_methods = nullptr;  ///< For status 405.
};

inline Refusal invalid_http(const std::string& problem) { return {400, "invalid_http", problem}; }

inline Refusal body_too_large(std::size_t limit) {
  return {413, "body_too_large", "the body has more than " + std::to_string(limit) + " bytes"};
}

}  // namespace serve

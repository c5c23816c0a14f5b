#include <lt/error.h>

namespace lt {
namespace {

std::string sentence(std::string_view operation, std::string_view problem, Location where) {
  std::string text = std::string(operation) + ": " + std::string(problem);
  if (where.line() == 0) return text;
  std::string_view file = where.file_name();
  file.remove_prefix(file.find_last_of('/') + 1);
  return text + " (" + std::string(file) + ":" + std::to_string(where.line()) + ")";
}

}  // namespace

Error::Error(ErrorKind kind, const std::string& message) : runtime_error(message), kind_(kind) {}

Error::Error(ErrorKind kind, std::string_view operation, std::string_view problem, Location where)
    : Error(kind, sentence(operation, problem, where)) {}

}  // namespace lt

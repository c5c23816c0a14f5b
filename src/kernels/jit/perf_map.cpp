#include "kernels/jit/perf_map.h"

#include <fcntl.h>
#include <lt/error.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <system_error>

namespace lt::kernels {

void add_to_perf_map(const void* code, std::size_t bytes, std::string_view name) {
  std::array<char, 40> range{};
  std::snprintf(range.data(), range.size(), "%" PRIxPTR " %zx ",
                reinterpret_cast<std::uintptr_t>(code), bytes);
  const std::string line = range.data() + std::string(name) + '\n';
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  // One write of a whole line keeps threads apart. Anybody may have left a link in /tmp.
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  const bool written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
  const int error = errno;
  if (file >= 0) close(file);
  if (!written) {
    throw Error(ErrorKind::file, "LT_PERF_MAP: cannot write " + path + ": " +
                                     std::generic_category().message(error));
  }
}

}  // namespace lt::kernels

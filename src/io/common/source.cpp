#include "io/common/source.h"

namespace lt::io {

std::string Source::read_text(std::uint64_t offset, std::size_t count) {
  std::string text(count, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void Source::check_header(std::uint64_t offset, std::uint64_t length) const {
  if (length > max_header_bytes) {
    fail(ErrorKind::format,
         "declares a header of " + std::to_string(length) + " bytes, over the limit of 100 MB");
  }
  if (offset + length > size())
    fail_truncated("its header alone needs " + std::to_string(offset + length));
}

std::string Source::read_header(std::uint64_t offset, std::uint64_t length) {
  check_header(offset, length);
  return read_text(offset, length);
}

void Source::fail_damaged(const std::string& reason) const {
  fail(ErrorKind::format, "is damaged: " + reason);
}

void Source::fail_truncated(const std::string& needed) const {
  fail(ErrorKind::format, "is cut off, as by an unfinished download: it has " +
                              std::to_string(size()) + " bytes, but " + needed);
}

}  // namespace lt::io

#include "io/input_file.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "io/quote.h"

namespace lt::io {

namespace fs = std::filesystem;

InputFile::InputFile(fs::path path, Location where) : path_(std::move(path)), where_(where) {
  // Look before opening: opening a pipe would block until somebody writes to it.
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (status.type() == fs::file_type::not_found) fail(ErrorKind::file, "does not exist");
  if (error) fail(ErrorKind::file, "cannot be opened: " + error.message());
  if (fs::is_directory(status)) {
    fail(ErrorKind::file, "is a folder; name a file in it, such as model.safetensors");
  }
  if (!fs::is_regular_file(status)) fail(ErrorKind::file, "is not a regular file");

  stream_.open(path_, std::ios::binary | std::ios::ate);
  if (!stream_) {
    const int cause = errno;
    fail(ErrorKind::file, "cannot be opened: " + std::generic_category().message(cause));
  }
  size_ = static_cast<std::uint64_t>(stream_.tellg());
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> out) {
  stream_.seekg(static_cast<std::streamoff>(offset));
  stream_.read(reinterpret_cast<char*>(out.data()), static_cast<std::streamsize>(out.size()));
  if (stream_) return;
  fail(ErrorKind::file, stream_.eof() ? "became shorter while it was being read"
                                      : "cannot be read at byte " + std::to_string(offset));
}

std::string InputFile::read_text(std::uint64_t offset, std::size_t count) {
  std::string text(count, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::fail(ErrorKind kind, std::string_view problem) const {
  throw Error(kind, "load", quote(path_.string()) + " " + std::string(problem), where_);
}

void InputFile::damaged(const std::string& reason) const {
  fail(ErrorKind::format, "is damaged: " + reason);
}

}  // namespace lt::io

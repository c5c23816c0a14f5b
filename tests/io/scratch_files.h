#pragma once

// For tests that write the files that they read.

#include <gmock/gmock.h>
#include <lt/error.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace lt::test_files {

/// A new folder that is deleted with its contents.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "lt-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string safetensors(const std::string& header, const std::string& data = "") {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

/// Matches a callable that throws an `lt::Error` of this kind with all of `parts` in its message.
template <class... Parts>
auto throws(ErrorKind kind, const Parts&... parts) {
  return ::testing::Throws<Error>(::testing::AllOf(
      ::testing::Property(&Error::kind, kind),
      ::testing::Property(&Error::what, ::testing::HasSubstr(std::string(parts)))...));
}

}  // namespace lt::test_files

#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <string>

#include "io/contents.h"
#include "io/scratch_files.h"

namespace lt::test_files {

/// A file of tests/io/data.
inline std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(LT_SOURCE_DIR) / "tests/io/data" / name;
}

/// A file of version `major` whose elements follow `dictionary` with no padding.
inline std::string npy(const std::string& dictionary, const std::string& data, char major = 1) {
  const std::string length = bytes_of<std::uint64_t>({dictionary.size() + 1});
  return std::string("\x93NUMPY") + major + '\0' + length.substr(0, major == 1 ? 2 : 4) +
         dictionary + '\n' + data;
}

class FileTest : public ::testing::Test {
 protected:
  std::filesystem::path at(const std::string& name) const { return folder.path() / name; }

  std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
      names.insert(file.path().filename());
    }
    return names;
  }

  ScratchFolder folder;
};

}  // namespace lt::test_files

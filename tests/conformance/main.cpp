#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "conformance/run.h"

namespace {

namespace fs = std::filesystem;

void add_files(const fs::path& path, std::vector<fs::path>& files) {
  if (!fs::is_directory(path)) return files.push_back(path);
  const auto first = std::ssize(files);
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.path().extension() == ".jsonl") files.push_back(entry.path());
  }
  std::sort(files.begin() + first, files.end());
}

/// Whether the line's case passes. Prints why not.
bool passes(const std::string& line, std::string name, const lt::Device& device) {
  std::string failure;
  try {
    const lt::conformance::Argument test = lt::conformance::parse_line(line);
    name += " " + test["name"].text;
    failure = test["runs"].items.empty() ? "the case has no runs" : failure_of(test, device);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (!failure.empty()) std::cout << name << ": " << failure << '\n' << std::flush;
  return failure.empty();
}

}  // namespace

int main(int count, char** words) try {
  lt::Device device;
  std::vector<fs::path> files;
  for (int i = 1; i < count; ++i) {
    if (std::string_view(words[i]) == "--device" && i + 1 < count) {
      device = lt::Device(words[++i]);
    } else {
      add_files(words[i], files);
    }
  }
  if (files.empty())
    throw std::runtime_error("usage: lt_conformance [--device NAME] FILE_OR_FOLDER...");
  int passed = 0;
  int failed = 0;
  for (const fs::path& file : files) {
    std::ifstream in(file);
    if (!in) throw std::runtime_error("cannot read " + file.string());
    std::string line;
    for (int number = 1; std::getline(in, line); ++number) {
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      ++(passes(line, file.filename().string() + ":" + std::to_string(number), device) ? passed
                                                                                       : failed);
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

#include "conformance/selection.h"

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <utility>

namespace lt::conformance {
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

std::vector<Line> all_lines(const std::vector<fs::path>& paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) add_files(path, files);
  std::vector<Line> lines;
  for (std::size_t file = 0; file < files.size(); ++file) {
    std::ifstream in(files[file]);
    if (!in) throw std::runtime_error("cannot read " + files[file].string());
    std::string text;
    for (int number = 1; std::getline(in, text); ++number) {
      if (text.find_first_not_of(" \t\r") == std::string::npos) continue;
      lines.push_back({files[file].filename().string() + ":" + std::to_string(number), text, file});
    }
  }
  return lines;
}

std::vector<Line> sample_of(std::vector<Line> lines, std::size_t count, std::uint64_t seed) {
  std::vector<std::size_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  // std::shuffle would draw other cases with another standard library.
  std::mt19937_64 random(seed);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random() % i]);

  // One case of each file goes first, so that a small file is not missed.
  std::set<std::size_t> files;
  std::vector<std::size_t> chosen;
  std::vector<std::size_t> others;
  for (const std::size_t i : order)
    (files.insert(lines[i].file).second ? chosen : others).push_back(i);
  chosen.insert(chosen.end(), others.begin(), others.end());
  chosen.resize(std::min(count, chosen.size()));
  std::ranges::sort(chosen);

  std::vector<Line> sample;
  sample.reserve(chosen.size());
  for (const std::size_t i : chosen) sample.push_back(std::move(lines[i]));
  return sample;
}

}  // namespace

std::vector<Line> selected_lines(const Options& options) {
  std::vector<Line> lines = all_lines(options.paths);
  if (options.sample) lines = sample_of(std::move(lines), *options.sample, options.seed);
  std::vector<Line> shard;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i % options.shards == options.shard - 1) shard.push_back(std::move(lines[i]));
  }
  return shard;
}

}  // namespace lt::conformance

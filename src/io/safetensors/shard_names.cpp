#include "io/safetensors/shard_names.h"

#include <algorithm>

namespace lt::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".safetensors";

std::string five_digits(std::size_t number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// Removes any of `characters` from the start of `text`, and returns how many it removed.
std::size_t skip_any_of(std::string_view& text, std::string_view characters) {
  const std::size_t count = std::min(text.find_first_not_of(characters), text.size());
  text.remove_prefix(count);
  return count;
}

}  // namespace

fs::path index_path_of(const fs::path& model) { return model.native() + std::string(index_suffix); }

std::string shard_stem(const fs::path& model) {
  return model.extension() == extension ? model.stem() : model.filename();
}

std::vector<std::string> shard_names(const fs::path& model, std::size_t count,
                                     const std::string& tag) {
  const std::string ending =
      "-of-" + five_digits(count) + (tag.empty() ? "" : "-" + tag) + std::string(extension);
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 1; i <= count; ++i) {
    names.push_back(shard_stem(model) + "-" + five_digits(i) + ending);
  }
  return names;
}

bool is_shard_of(const fs::path& model, std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  if (!skip(name, shard_stem(model))) return false;
  skip(name, extension);  // Some writers number the whole name: model.safetensors-00001-of-...
  const bool is_numbered = skip(name, "-") && skip_any_of(name, digits) != 0 &&
                           skip(name, "-of-") && skip_any_of(name, digits) != 0;
  if (skip(name, "-") && skip_any_of(name, "0123456789abcdef") != 12) return false;
  return is_numbered && name == extension;
}

}  // namespace lt::io

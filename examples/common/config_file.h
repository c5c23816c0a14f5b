#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <string>

namespace common {

/// A Hugging Face config.json. Whatever is wrong with it throws an `lt::Error` that names the file.
class ConfigFile {
 public:
  explicit ConfigFile(const std::filesystem::path& path);

  bool has(const std::string& key) const { return !value(key).is_null(); }
  std::int64_t size(const std::string& key) const;
  double number(const std::string& key) const;
  /// The key must be absent, or have this value.
  void require(const std::string& key, const nlohmann::json& supported) const;
  [[noreturn]] void reject(const std::string& problem) const;

 private:
  nlohmann::json value(const std::string& key) const { return json_.value(key, nlohmann::json()); }

  std::filesystem::path path_;
  nlohmann::json json_;
};

}  // namespace common

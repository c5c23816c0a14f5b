#pragma once

#include <lt/gguf.h>
#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace common {

/// A JSON object in one of a model's files, such as config.json. A key whose value is null counts
/// as absent. Whatever is wrong throws an `lt::Error` that names the file.
class ConfigFile {
 public:
  using Json = nlohmann::json;

  explicit ConfigFile(const std::filesystem::path& path);
  /// For an object that was not read as it is from `path`, but made from what that file says.
  ConfigFile(std::filesystem::path path, Json object);
  /// An empty object if there is no such file.
  static ConfigFile if_present(const std::filesystem::path& path);
  /// The metadata of `file`, which was opened from `path`.
  static ConfigFile of_gguf(const std::filesystem::path& path, const lt::Gguf& file);
  /// The objects of a file that holds a list of them.
  static std::vector<ConfigFile> list(const std::filesystem::path& path);

  const Json& json() const { return *json_; }
  const Json& value(const std::string& key) const;
  bool has(const std::string& key) const { return !value(key).is_null(); }

  std::int64_t size(const std::string& key, int least = 1) const;
  double number(const std::string& key) const;
  bool flag(const std::string& key, bool otherwise) const;
  std::string text(const std::string& key) const;
  std::string text(const std::string& key, const std::string& otherwise) const;
  /// The object under `key`, or else an empty one.
  ConfigFile section(const std::string& key) const;
  /// The objects in the list under `key`, or else none.
  std::vector<ConfigFile> sections(const std::string& key) const;
  /// Any `object` that lies within this one. `name` stands for it in an error.
  ConfigFile part(const Json& object, const std::string& name) const;

  /// The key must be absent, or have this value.
  void require(const std::string& key, const Json& supported) const;
  /// The key must be absent, or be false, 0 or empty.
  void require_unused(const std::string& key) const;
  [[noreturn]] void reject(const std::string& problem) const;
  /// Rejects the file for having `what`, such as `the normalizer "Replace"`.
  [[noreturn]] void unsupported(const std::string& what) const;

 private:
  std::vector<ConfigFile> parts(const Json& list, const std::string& name) const;

  std::filesystem::path path_;
  /// A section shares the whole file, which may be megabytes.
  std::shared_ptr<const Json> json_;
};

}  // namespace common

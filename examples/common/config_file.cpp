#include "config_file.h"

#include <limits>
#include <utility>

#include "file.h"

namespace common {
namespace {

using Json = nlohmann::json;

Json parse(const std::filesystem::path& path) {
  return Json::parse(open_file(path), nullptr, /*allow_exceptions=*/false);
}

std::string in_quotes(const std::string& key) { return '"' + key + '"'; }

}  // namespace

ConfigFile::ConfigFile(const std::filesystem::path& path) : ConfigFile(path, parse(path)) {
  if (!json_->is_object()) reject("is not a JSON object");
}

ConfigFile::ConfigFile(std::filesystem::path path, Json object)
    : path_(std::move(path)), json_(std::make_shared<const Json>(std::move(object))) {}

ConfigFile ConfigFile::if_present(const std::filesystem::path& path) {
  return is_present(path) ? ConfigFile(path) : ConfigFile(path, Json::object());
}

ConfigFile ConfigFile::of_gguf(const std::filesystem::path& path, const lt::Gguf& file) {
  Json object = Json::object();
  for (const auto& [key, value] : file.metadata())
    object[key] = std::visit([](const auto& held) { return Json(held); }, value);
  return {path, std::move(object)};
}

std::vector<ConfigFile> ConfigFile::list(const std::filesystem::path& path) {
  const ConfigFile file(path, parse(path));
  return file.parts(file.json(), "all of it");
}

const Json& ConfigFile::value(const std::string& key) const {
  static const Json null;
  const auto found = json_->find(key);
  return found == json_->end() ? null : *found;
}

std::int64_t ConfigFile::size(const std::string& key, int least) const {
  const Json& found = value(key);
  if (!found.is_number_integer() || found < least || found > std::numeric_limits<int>::max()) {
    reject("needs a " + in_quotes(key) + " that is a whole number from " + std::to_string(least) +
           " to 2^31 - 1");
  }
  return found.get<std::int64_t>();
}

double ConfigFile::number(const std::string& key) const {
  if (!value(key).is_number()) reject("needs a " + in_quotes(key) + " that is a number");
  return value(key).get<double>();
}

bool ConfigFile::flag(const std::string& key, bool otherwise) const {
  if (!has(key)) return otherwise;
  if (!value(key).is_boolean()) reject("needs a " + in_quotes(key) + " that is true or false");
  return value(key).get<bool>();
}

std::string ConfigFile::text(const std::string& key) const {
  if (!value(key).is_string()) reject("needs a " + in_quotes(key) + " that is a string");
  return value(key).get<std::string>();
}

std::string ConfigFile::text(const std::string& key, const std::string& otherwise) const {
  return has(key) ? text(key) : otherwise;
}

ConfigFile ConfigFile::section(const std::string& key) const {
  return has(key) ? part(value(key), in_quotes(key)) : ConfigFile(path_, Json::object());
}

std::vector<ConfigFile> ConfigFile::sections(const std::string& key) const {
  return has(key) ? parts(value(key), in_quotes(key)) : std::vector<ConfigFile>();
}

ConfigFile ConfigFile::part(const Json& object, const std::string& name) const {
  if (!object.is_object()) reject("needs " + name + " to be a JSON object");
  ConfigFile result = *this;
  result.json_ = std::shared_ptr<const Json>(json_, &object);
  return result;
}

std::vector<ConfigFile> ConfigFile::parts(const Json& list, const std::string& name) const {
  if (!list.is_array()) reject("needs " + name + " to be a JSON list");
  std::vector<ConfigFile> all;
  for (const Json& item : list) all.push_back(part(item, "each item in " + name));
  return all;
}

void ConfigFile::require(const std::string& key, const Json& supported) const {
  if (!has(key) || value(key) == supported) return;
  reject("has " + in_quotes(key) + ": " + value(key).dump() + ", but only " + supported.dump() +
         " is supported");
}

void ConfigFile::require_unused(const std::string& key) const {
  const Json& found = value(key);
  const bool blank = found.is_string() ? text(key).empty() : found.empty();
  if (blank || found == false || found == 0) return;
  unsupported(in_quotes(key) + ": " + found.dump());
}

void ConfigFile::reject(const std::string& problem) const { reject_file(path_, problem); }

void ConfigFile::unsupported(const std::string& what) const {
  reject("has " + what + ", which is not supported");
}

}  // namespace common

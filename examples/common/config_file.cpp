#include "config_file.h"

#include <lt/error.h>

#include <limits>

#include "file.h"

namespace common {

using Json = nlohmann::json;

ConfigFile::ConfigFile(const std::filesystem::path& path)
    : path_(path), json_(Json::parse(open_file(path), nullptr, /*allow_exceptions=*/false)) {
  if (!json_.is_object()) reject("is not a JSON object");
}

std::int64_t ConfigFile::size(const std::string& key) const {
  const Json found = value(key);
  if (!found.is_number_unsigned() || found == 0 || found > std::numeric_limits<int>::max()) {
    reject("needs a \"" + key + "\" that is a whole number from 1 to 2^31 - 1");
  }
  return found.get<std::int64_t>();
}

double ConfigFile::number(const std::string& key) const {
  if (!value(key).is_number()) reject("needs a \"" + key + "\" that is a number");
  return value(key).get<double>();
}

void ConfigFile::require(const std::string& key, const Json& supported) const {
  if (!json_.contains(key) || value(key) == supported) return;
  reject("has \"" + key + "\": " + value(key).dump() + ", but only " + supported.dump() +
         " is supported");
}

void ConfigFile::reject(const std::string& problem) const {
  throw lt::Error(lt::ErrorKind::format, path_.string() + " " + problem);
}

}  // namespace common

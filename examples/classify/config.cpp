#include "config.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/file.h"
#include "photo.h"

namespace classify {
namespace {

using common::reject_file;
using Json = nlohmann::json;

constexpr std::int64_t kLargestSide = 4096;
constexpr double kSmallestFraction = 0.1;

/// Gives the parser's errors, such as a missing key, the name of the file.
template <class Read>
auto read_json(const std::filesystem::path& path, Read read) {
  try {
    return read(Json::parse(common::open_file(path)));
  } catch (const Json::exception& error) {
    reject_file(path, std::string("is damaged or of another kind: ") + error.what());
  }
}

}  // namespace

Config read_config(const std::filesystem::path& path) {
  const auto require = [&](const Json& object, const std::string& key, const Json& supported) {
    if (object.at(key) == supported) return;
    reject_file(path, "has \"" + key + "\": " + object.at(key).dump() + ", but only " +
                          supported.dump() + " is supported");
  };
  const Config config = read_json(path, [&](const Json& json) {
    require(json, "architecture", "resnet18");
    const Json& input = json.at("pretrained_cfg");
    require(input, "interpolation", "bicubic");
    require(input, "crop_mode", "center");
    const auto side = input.at("input_size").at(1).get<std::int64_t>();
    require(input, "input_size", Json::array({Photo::channels, side, side}));
    return Config{side, input.at("crop_pct").get<double>(),
                  input.at("mean").get<std::vector<float>>(),
                  input.at("std").get<std::vector<float>>()};
  });
  if (config.side < 1 || config.side > kLargestSide) {
    reject_file(path, "needs an \"input_size\" from 1 to " + std::to_string(kLargestSide));
  }
  if (config.crop_fraction < kSmallestFraction || config.crop_fraction > 1) {
    reject_file(path, "needs a \"crop_pct\" from 0.1 to 1");
  }
  if (config.mean.size() != Photo::channels || config.deviation.size() != Photo::channels ||
      std::ranges::min(config.deviation) <= 0) {
    reject_file(path, R"(needs three numbers in "mean", and three positive ones in "std")");
  }
  return config;
}

Labels read_labels(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  return read_json(path, [](const Json& json) { return json.at("id2label").get<Labels>(); });
}

}  // namespace classify

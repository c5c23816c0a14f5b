#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace classify {

/// What a model wants of its input.
struct Config {
  std::int64_t side = 0;
  double crop_fraction = 1;
  std::vector<float> mean, deviation;  ///< For each channel, of pixels from 0 to 1.
};

/// Reads timm's config.json. Throws `lt::Error` for a model that this example would get wrong.
Config read_config(const std::filesystem::path& path);

/// The names of the classes, by their numbers in decimal.
using Labels = std::map<std::string, std::string>;

/// Reads the "id2label" of a JSON file. Without the file, there are no names.
Labels read_labels(const std::filesystem::path& path);

}  // namespace classify

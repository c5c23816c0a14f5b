#pragma once

#include <lt/compile.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "config.h"
#include "photo.h"

namespace classify {

struct Guess {
  std::string name;  ///< "class 281", if the model's folder has no name for it.
  float probability = 0;
};

struct Prediction {
  std::vector<float> logits;  ///< Of every class.
  std::vector<Guess> top;     ///< The likeliest first.
};

/// A model, compiled once, with the steps before and after it.
class Classifier {
 public:
  /// `folder` has config.json, model.safetensors and perhaps labels.json. A prediction has `top`
  /// guesses, or one for every class if those are fewer.
  Classifier(const std::filesystem::path& folder, std::int64_t top);

  Prediction operator()(const Photo& photo) const;

 private:
  Config config_;
  Labels labels_;
  lt::Function model_;
};

}  // namespace classify

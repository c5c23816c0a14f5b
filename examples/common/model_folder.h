#pragma once

#include <lt/error.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace common {

/// The folder that scripts/fetch-model fills: in `$LT_MODEL_DIR`, or else in the repository.
inline std::filesystem::path model_folder(const std::string& model) {
  const char* chosen = std::getenv("LT_MODEL_DIR");
  const char* models = chosen != nullptr && *chosen != '\0' ? chosen : REPOSITORY_MODELS;
  return std::filesystem::path(models) / model;
}

/// The end of `--model`'s help text, which says where `model_folder(model)` is.
inline std::string default_model_help(const std::string& model) {
  return "The default, which scripts/fetch-model downloads, is " + model +
         "\nin $LT_MODEL_DIR if set, or else in " REPOSITORY_MODELS;
}

/// Returns `load()`. If a file is missing or damaged, the error also says how to get a model.
template <class Load>
auto with_download_hint(const std::string& example, Load load) {
  try {
    return load();
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::file && error.kind() != lt::ErrorKind::format) throw;
    throw std::runtime_error(std::string(error.what()) + "\nscripts/fetch-model " + example +
                             " [NEW_FOLDER] downloads the default model, and replaces no file.");
  }
}

}  // namespace common

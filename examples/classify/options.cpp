#include "options.h"

#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <stdexcept>

namespace classify {
namespace {

std::int64_t parse_top(const std::string& text) {
  std::int64_t top = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, top).ptr != end || top < 1) {
    throw std::invalid_argument("--top needs a whole number from 1 up, but got '" + text + "'");
  }
  return top;
}

}  // namespace

std::filesystem::path default_model_folder() {
  const char* chosen = std::getenv("LT_MODEL_DIR");
  const char* models = chosen != nullptr && *chosen != '\0' ? chosen : CLASSIFY_DEFAULT_MODELS;
  return std::filesystem::path(models) / "resnet18.a1_in1k";
}

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  bool options_ended = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const std::string name = argument.substr(0, argument.find('='));
    const auto value = [&]() -> std::string {
      if (name != argument) return argument.substr(name.size() + 1);
      return ++i < arguments.size() ? arguments[i] : "";
    };
    if (options_ended || !argument.starts_with('-')) {
      options.photos.push_back(argument);
    } else if (argument == "--") {
      options_ended = true;
    } else if (argument == "--help" || argument == "-h") {
      options.help = true;
    } else if (name == "--model") {
      options.model = value();
    } else if (name == "--top") {
      options.top = parse_top(value());
    } else {
      throw std::invalid_argument("unknown option " + argument +
                                  "; put -- before photos whose names start with a dash");
    }
  }
  if (options.model.empty()) throw std::invalid_argument("--model needs a folder");
  if (options.photos.empty() && !options.help) throw std::invalid_argument("no photo was named");
  return options;
}

std::string usage() {
  return R"(Usage: classify [--model FOLDER] [--top N] [--] PHOTO...

Prints the likeliest ImageNet classes of each photo, using timm/resnet18.a1_in1k. A photo is a
JPEG or PNG file.

  --model FOLDER  where config.json, model.safetensors and labels.json are; scripts/fetch-model
                  downloads them. The default is resnet18.a1_in1k in $LT_MODEL_DIR if set, or
                  else in )" CLASSIFY_DEFAULT_MODELS R"(
  --top N         how many classes to print; the default is 5
  --help          print this text
  --              take the remaining arguments as photos, even if they start with a dash
)";
}

}  // namespace classify

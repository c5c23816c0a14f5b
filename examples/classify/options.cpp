#include "options.h"

#include <stdexcept>

#include "common/arguments.h"
#include "common/model_folder.h"

namespace classify {
namespace {

std::int64_t parse_top(const std::string& text) {
  if (const auto top = common::parse_number<std::int64_t>(text, 1)) return *top;
  throw std::invalid_argument("--top needs a whole number from 1 up, but got '" + text + "'");
}

}  // namespace

std::filesystem::path default_model_folder() { return common::model_folder("resnet18.a1_in1k"); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  for (common::Arguments option(arguments); option.next_option(options.photos);) {
    if (option.asks_for_help()) {
      options.help = true;
    } else if (option.name() == "--model") {
      options.model = option.take_value();
    } else if (option.name() == "--top") {
      options.top = parse_top(option.take_value());
    } else {
      throw std::invalid_argument("unknown option " + option.text() +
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

  --model FOLDER  where config.json, model.safetensors and labels.json are. The default, which
                  scripts/fetch-model downloads, is resnet18.a1_in1k in $LT_MODEL_DIR if set, or
                  else in )" REPOSITORY_MODELS R"(
  --top N         how many classes to print; the default is 5
  --help          print this text
  --              take the remaining arguments as photos, even if they start with a dash
)";
}

}  // namespace classify

#include "options.h"

#include <stdexcept>

#include "common/command_line.h"
#include "common/model_folder.h"

namespace classify {
namespace {

constexpr const char* model_name = "resnet18.a1_in1k";
constexpr const char* description =
    R"(Prints the likeliest ImageNet classes of each photo, using timm/resnet18.a1_in1k. A photo is a
JPEG or PNG file.)";

common::CommandLine command_line(Options& options) {
  common::CommandLine line("classify [--model FOLDER] [--top N] [--] PHOTO...", description,
                           options.help);
  line.text("--model FOLDER", options.model, "a folder",
            "where config.json, model.safetensors and labels.json are.\n" +
                common::default_model_help(model_name));
  line.number("--top N", options.top, "how many classes to print", 1);
  line.positionals(options.photos, "a photo's name");
  return line;
}

}  // namespace

std::filesystem::path default_model_folder() { return common::model_folder(model_name); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  command_line(options).parse(arguments);
  if (options.photos.empty() && !options.help) throw std::invalid_argument("no photo was named");
  return options;
}

std::string usage() {
  Options defaults;
  return command_line(defaults).usage();
}

}  // namespace classify

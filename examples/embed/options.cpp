#include "options.h"

#include "common/command_line.h"
#include "common/model_folder.h"

namespace embed {
namespace {

constexpr const char* model_name = "all-MiniLM-L6-v2";
constexpr const char* description =
    R"(Prints an embedding of each sentence and their cosine similarities, using
sentence-transformers/all-MiniLM-L6-v2. Without sentences, reads one per line from standard
input and skips blank lines. Text must be UTF-8. A sentence is cut to the model's
length, which is 256 tokens for this one.)";

common::CommandLine command_line(Options& options) {
  common::CommandLine line(
      "embed [--model FOLDER] [--device NAME] [--full] [--explain] [--] [SENTENCE...]", description,
      options.help);
  line.text(
      "--model FOLDER", options.model, "a folder",
      "a BERT model as sentence-transformers saves it.\n" + common::default_model_help(model_name));
  line.text("--device NAME", options.device, "a name",
            "where the model runs: cpu (the default), cuda, opencl, opencl:1, or the name of\n"
            "a driver in $LT_DRIVER_PATH");
  line.flag("--full", "print only the embeddings: all the values of one sentence on each line",
            [&] { options.full = true; });
  line.flag("--explain", "print the kernels that the model runs, and embed nothing",
            [&] { options.explain = true; });
  line.positionals(options.sentences, "a sentence");
  return line;
}

}  // namespace

std::filesystem::path default_model_folder() { return common::model_folder(model_name); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  command_line(options).parse(arguments);
  return options;
}

std::string usage() {
  Options defaults;
  return command_line(defaults).usage();
}

}  // namespace embed

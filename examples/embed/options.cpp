#include "options.h"

#include <stdexcept>

#include "common/arguments.h"
#include "common/model_folder.h"

namespace embed {

std::filesystem::path default_model_folder() { return common::model_folder("all-MiniLM-L6-v2"); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  for (common::Arguments option(arguments); option.next_option(options.sentences);) {
    if (option.asks_for_help()) {
      options.help = true;
    } else if (option.text() == "--full") {
      options.full = true;
    } else if (option.text() == "--explain") {
      options.explain = true;
    } else if (option.name() == "--model") {
      options.model = option.take_value();
    } else if (option.name() == "--device") {
      options.device = option.take_value();
    } else {
      throw std::invalid_argument("unknown option " + option.text() +
                                  "; put -- before sentences that start with a dash");
    }
  }
  if (options.model.empty()) throw std::invalid_argument("--model needs a folder");
  if (options.device.empty()) throw std::invalid_argument("--device needs a name");
  return options;
}

std::string usage() {
  return R"(Usage: embed [--model FOLDER] [--device NAME] [--full] [--explain] [--] [SENTENCE...]

Prints an embedding of each sentence and their cosine similarities, using
sentence-transformers/all-MiniLM-L6-v2. Without sentences, reads one per line from standard
input and skips blank lines. Text must be UTF-8. A sentence is cut to the model's
length, which is 256 tokens for this one.

  --model FOLDER  a BERT model as sentence-transformers saves it. The default, which
                  scripts/fetch-model downloads, is all-MiniLM-L6-v2 in $LT_MODEL_DIR if set, or
                  else in )" REPOSITORY_MODELS R"(
  --device NAME   where the model runs: cpu (the default), opencl, opencl:1, or the name of a
                  driver in $LT_DRIVER_PATH
  --full          print only the embeddings: all the values of one sentence on each line
  --explain       print the kernels that the model runs, and embed nothing
  --help          print this text
  --              take the remaining arguments as sentences, even if they start with a dash
)";
}

}  // namespace embed

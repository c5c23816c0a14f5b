#include "options.h"

#include <cstddef>
#include <cstdlib>
#include <stdexcept>

namespace embed {

std::filesystem::path default_model_folder() {
  const char* chosen = std::getenv("LT_MODEL_DIR");
  const char* models = chosen != nullptr && *chosen != '\0' ? chosen : EMBED_DEFAULT_MODELS;
  return std::filesystem::path(models) / "all-MiniLM-L6-v2";
}

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  bool options_ended = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (options_ended || !argument.starts_with('-')) {
      options.sentences.push_back(argument);
    } else if (argument == "--") {
      options_ended = true;
    } else if (argument == "--help" || argument == "-h") {
      options.help = true;
    } else if (argument == "--full") {
      options.full = true;
    } else if (argument == "--explain") {
      options.explain = true;
    } else if (argument == "--model") {
      options.model = ++i < arguments.size() ? arguments[i] : "";
    } else if (argument.starts_with("--model=")) {
      options.model = argument.substr(argument.find('=') + 1);
    } else if (argument == "--device") {
      options.device = ++i < arguments.size() ? arguments[i] : "";
    } else if (argument.starts_with("--device=")) {
      options.device = argument.substr(argument.find('=') + 1);
    } else {
      throw std::invalid_argument("unknown option " + argument +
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
input and skips blank lines. Text must be UTF-8. A sentence is cut to 512 tokens.

  --model FOLDER  where config.json, vocab.txt and model.safetensors are; scripts/fetch-model
                  downloads them. The default is all-MiniLM-L6-v2 in $LT_MODEL_DIR if set, or
                  else in )" EMBED_DEFAULT_MODELS R"(
  --device NAME   where the model runs: cpu (the default), opencl, opencl:1, or the name of a
                  driver in $LT_DRIVER_PATH
  --full          print only the embeddings: all the values of one sentence on each line
  --explain       print the kernels that the model runs, and embed nothing
  --help          print this text
  --              take the remaining arguments as sentences, even if they start with a dash
)";
}

}  // namespace embed

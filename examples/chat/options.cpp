#include "options.h"

#include <map>
#include <vector>

#include "common/command_line.h"
#include "common/model_folder.h"

namespace chat {
namespace {

constexpr const char* model_name = "SmolLM2-135M-Instruct";
constexpr const char* description =
    R"(Prints a Llama-style model's reply to the message, token by token. Without a message, each line of
standard input is one, and the model remembers those before it. Text must be UTF-8.)";

/// Stores the value of a name.
template <class T>
auto one_of(std::optional<T>& target, std::map<std::string, T> values) {
  return [&target, values = std::move(values)](const std::string& name) {
    if (values.contains(name)) target = values.at(name);
    return values.contains(name);
  };
}

common::CommandLine command_line(Options& options, std::vector<std::string>& words) {
  common::CommandLine line("chat [OPTION...] [--] [MESSAGE...]", description, options.help);
  line.text("--model PATH", options.model, "a folder or a file",
            "a folder as transformers saves it, or a GGUF file.\n" +
                common::default_model_help(model_name));
  line.option("--bits N", "4, 5, 6 or 8", "quantise a folder's weights to 4, 5, 6 or 8 bits",
              one_of<int>(options.bits, {{"4", 4}, {"5", 5}, {"6", 6}, {"8", 8}}));
  line.option("--precision NAME", "full, bf16 or int8",
              "full, bf16 or int8; the default is int8 for quantised weights, and else full",
              one_of<lt::Precision>(options.precision, {{"full", lt::Precision::full},
                                                        {"bf16", lt::Precision::bf16},
                                                        {"int8", lt::Precision::int8}}));
  line.text("--system TEXT", options.system, "a message",
            "instructions for the model, in place of its own");
  line.option(
      "--template NAME", "chatml or llama3",
      "chatml or llama3, in place of the model's own chat template",
      one_of<ChatTemplate::Style>(options.style, {{"chatml", ChatTemplate::Style::chatml},
                                                  {"llama3", ChatTemplate::Style::llama3}}));
  line.number("--context N", options.context,
              "the most tokens in the conversation, if the model allows so many", 1);
  line.number("--tokens N", options.tokens, "the most tokens in a reply", 1);
  decoding::add_options(line, options.sampling, options.seed);
  line.flag("--explain", "print the kernels that the model runs, and generate nothing",
            [&] { options.explain = true; });
  line.positionals(words, "a message");
  return line;
}

}  // namespace

Options parse_options(std::span<const std::string> arguments) {
  Options options{common::model_folder(model_name)};
  std::vector<std::string> words;
  command_line(options, words).parse(arguments);
  for (const std::string& word : words)
    options.message = options.message ? *options.message + ' ' + word : word;
  return options;
}

std::string usage() {
  Options defaults;
  std::vector<std::string> words;
  return command_line(defaults, words).usage();
}

}  // namespace chat

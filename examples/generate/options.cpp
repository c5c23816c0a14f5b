#include "options.h"

#include <map>
#include <vector>

#include "common/command_line.h"
#include "common/model_folder.h"
#include "common/text_file.h"

namespace generate {
namespace {

constexpr const char* model_name = "gpt2";
constexpr const char* description =
    R"(Prints the prompt and then, token by token, how GPT-2 continues it. Without a prompt, reads one
from standard input. Text must be UTF-8. The model sees at most 1,024 tokens.)";

common::CommandLine command_line(Options& options, std::vector<std::string>& words) {
  common::CommandLine line("generate [OPTION...] [--] [PROMPT...]", description, options.help);
  line.number("--tokens N", options.tokens, "the most tokens to add", 1);
  decoding::add_options(line, options.sampling, options.seed);
  line.option("--weights TYPE", "f32, bf16 or f16",
              "f32 (the default), or bf16 or f16, which take half the memory",
              [&](const std::string& name) {
                const std::map<std::string, lt::DType> types{
                    {"f32", lt::f32}, {"bf16", lt::bf16}, {"f16", lt::f16}};
                if (types.contains(name)) options.weights = types.at(name);
                return types.contains(name);
              });
  line.text("--model FOLDER", options.model, "a folder",
            "a GPT-2 model as transformers saves it.\n" + common::default_model_help(model_name));
  line.flag("--explain", "print the kernels that the model runs, and generate nothing",
            [&] { options.explain = true; });
  line.positionals(words, "a prompt");
  return line;
}

}  // namespace

std::filesystem::path default_model_folder() { return common::model_folder(model_name); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  std::vector<std::string> words;
  command_line(options, words).parse(arguments);
  for (const std::string& word : words) {
    options.prompt = options.prompt ? *options.prompt + ' ' + word : word;
  }
  return options;
}

std::string read_prompt(std::istream& in) {
  std::string prompt;
  for (const std::string& line : common::read_lines(in, "standard input")) prompt += line + '\n';
  if (!prompt.empty()) prompt.pop_back();
  return prompt;
}

std::string usage() {
  Options defaults;
  std::vector<std::string> words;
  return command_line(defaults, words).usage();
}

}  // namespace generate

#include "options.h"

#include <limits>
#include <stdexcept>
#include <vector>

#include "common/arguments.h"
#include "common/model_folder.h"
#include "common/text_file.h"

namespace generate {
namespace {

std::invalid_argument wrong_value(const std::string& name, const std::string& wanted,
                                  const std::string& value) {
  return std::invalid_argument(name + " needs " + wanted + ", but got '" + value + "'");
}

template <class T>
T number(const std::string& name, const std::string& value, const std::string& wanted, T least,
         T most = std::numeric_limits<T>::max()) {
  if (const auto result = common::parse_number(value, least, most)) return *result;
  throw wrong_value(name, wanted, value);
}

lt::DType weight_type(const std::string& value) {
  if (value == "f32") return lt::f32;
  if (value == "bf16") return lt::bf16;
  if (value == "f16") return lt::f16;
  throw wrong_value("--weights", "f32, bf16 or f16", value);
}

void set(Options& options, const std::string& name, const std::string& value) {
  if (name == "--model") {
    if (value.empty()) throw wrong_value(name, "a folder", value);
    options.model = value;
  } else if (name == "--weights") {
    options.weights = weight_type(value);
  } else if (name == "--tokens") {
    options.tokens = number<std::int64_t>(name, value, "a whole number from 1 up", 1);
  } else if (name == "--temperature") {
    options.sampling.temperature = number<float>(name, value, "a number from 0 up", 0);
  } else if (name == "--top-p") {
    options.sampling.top_p = number<float>(name, value, "a number from 0 to 1", 0, 1);
  } else if (name == "--seed") {
    options.seed = number<std::uint64_t>(name, value, "a whole number from 0 to 2^64 - 1", 0);
  } else {
    throw std::invalid_argument("unknown option " + name +
                                "; put -- before a prompt that starts with a dash");
  }
}

}  // namespace

std::filesystem::path default_model_folder() { return common::model_folder("gpt2"); }

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  options.model = default_model_folder();
  std::vector<std::string> words;
  for (common::Arguments option(arguments); option.next_option(words);) {
    if (option.asks_for_help()) {
      options.help = true;
    } else if (option.text() == "--explain") {
      options.explain = true;
    } else if (option.text() == "--greedy") {
      options.sampling.temperature = 0;
    } else {
      const std::string name = option.name();
      set(options, name, option.take_value());
    }
  }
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
  return R"(Usage: generate [OPTION...] [--] [PROMPT...]

Prints the prompt and then, token by token, how GPT-2 continues it. Without a prompt, reads one
from standard input. Text must be UTF-8. The model sees at most 1,024 tokens.

  --tokens N       the most tokens to add; the default is 64
  --temperature T  the higher, the more surprising the text; the default is 0.8
  --greedy         always take the likeliest token, as --temperature 0 does
  --top-p P        draw among the likeliest tokens that make up this share of the probability;
                   the default is 0.95
  --seed N         the same seed gives the same text; the default is 0
  --weights TYPE   f32 (the default), or bf16 or f16, which take half the memory
  --model FOLDER   a GPT-2 model as transformers saves it. The default, which scripts/fetch-model
                   downloads, is gpt2 in $LT_MODEL_DIR if set, or else in
                   )" REPOSITORY_MODELS R"(
  --explain        print the kernels that the model runs, and generate nothing
  --help           print this text
  --               take the remaining arguments as the prompt, even if they start with a dash
)";
}

}  // namespace generate

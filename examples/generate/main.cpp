// A prompt in, its continuation out. The model is in gpt2.cpp, and ../decoding compiles it.

#include <lt/explain.h>
#include <lt/runtime.h>
#include <unistd.h>

#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/model_folder.h"
#include "common/program.h"
#include "decoding/continuation.h"
#include "gpt2.h"
#include "options.h"
#include "tokenizer/text_stream.h"
#include "tokenizer/tokenizer.h"
#include "weights.h"

namespace {

struct Model {
  tokenizer::Tokenizer tokenizer;
  std::optional<std::int64_t> end_token;
  decoding::Decoder decoder;
};

/// The loaded weights are local to this function, so that the decoder becomes their only owner and
/// can free each matrix once it has prepacked it.
Model load_model(const generate::Options& options) {
  const generate::Weights weights = generate::load_weights(options.model, options.weights);
  lt::release_memory();  // Nothing will reuse the blocks that loading left in the pool.
  const generate::Config& config = weights.config;
  const tokenizer::Tokenizer words(options.model, {.model_size = config.vocabulary});
  return {words, config.end_token ? config.end_token : words.id_of("<|endoftext|>"),
          decoding::Decoder(generate::gpt2(weights), options.sampling)};
}

std::string prompt_of(const generate::Options& options) {
  if (options.prompt) return *options.prompt;
  if (isatty(STDIN_FILENO) != 0) std::cerr << "Type a prompt, then Enter and Ctrl-D.\n";
  return generate::read_prompt(std::cin);
}

void print(std::string_view text) {
  std::cout << text;
  common::flush_output();
}

int run(const generate::Options& options) {
  const Model model = common::with_download_hint("generate", [&] { return load_model(options); });
  if (options.explain) {
    print("The prompt: " + lt::explain(model.decoder.prompt_function()));
    print("\nA decode step: " + lt::explain(model.decoder.step_function()));
    return 0;
  }
  // The prompt is printed with the first generated token, so that a rejected one prints nothing.
  std::string prompt = prompt_of(options);
  decoding::Request request{.prompt = model.tokenizer.encode(prompt, "the prompt"),
                            .max_tokens = options.tokens,
                            .seed = options.seed};
  if (model.end_token) request.end_tokens = {*model.end_token};
  decoding::Cache cache = model.decoder.make_cache();
  tokenizer::TextStream text;
  const auto ending = continue_text(model.decoder, request, cache, [&](std::int64_t token) {
    print(std::exchange(prompt, {}) + text.append(model.tokenizer.bytes_of(token)));
  });
  print(prompt + text.finish() + '\n');
  if (ending == decoding::Ending::full_cache) {
    std::cerr << "generate: stopped early, since the model sees at most "
              << model.decoder.capacity() << " tokens\n";
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("generate", argc, argv, generate::parse_options, generate::usage, run);
}

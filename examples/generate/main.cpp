// A prompt in, its continuation out. The model is in gpt2.cpp, and decoder.cpp compiles it.

#include <lt/error.h>
#include <lt/explain.h>
#include <unistd.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "continuation.h"
#include "decoder.h"
#include "options.h"
#include "text_stream.h"
#include "tokenizer.h"
#include "weights.h"

namespace {

struct Model {
  generate::Tokenizer tokenizer;
  generate::Decoder decoder;
};

Model load_model(const generate::Options& options) {
  try {
    const generate::Weights weights = generate::load_weights(options.model, options.weights);
    return {generate::Tokenizer(options.model, weights.config.vocabulary),
            generate::Decoder(weights, options.sampling)};
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::file && error.kind() != lt::ErrorKind::format) throw;
    throw std::runtime_error(
        std::string(error.what()) +
        "\nscripts/fetch-model generate [FOLDER] downloads or repairs the model.");
  }
}

std::string prompt_of(const generate::Options& options) {
  if (options.prompt) return *options.prompt;
  if (isatty(STDIN_FILENO) != 0) std::cerr << "Type a prompt, then Enter and Ctrl-D.\n";
  return generate::read_prompt(std::cin);
}

void print(std::string_view text) {
  if (!(std::cout << text).flush()) throw std::runtime_error("cannot write to standard output");
}

void run(const generate::Options& options) {
  const Model model = load_model(options);
  if (options.explain) {
    print("The prompt: " + lt::explain(model.decoder.prompt_function()));
    print("\nA decode step: " + lt::explain(model.decoder.step_function()));
    return;
  }
  // It goes out with the first token, so that a refused prompt prints nothing.
  std::string prompt = prompt_of(options);
  const generate::Request request{.prompt = model.tokenizer.encode(prompt),
                                  .max_tokens = options.tokens,
                                  .end_token = model.tokenizer.end_of_text(),
                                  .seed = options.seed};
  generate::TextStream text;
  const auto ending = generate::continue_text(model.decoder, request, [&](std::int64_t token) {
    print(std::exchange(prompt, {}) + text.append(model.tokenizer.bytes_of(token)));
  });
  print(prompt + text.finish() + '\n');
  if (ending == generate::Ending::full_cache) {
    std::cerr << "generate: stopped early, since the model sees at most "
              << model.decoder.capacity() << " tokens\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const generate::Options options = generate::parse_options(arguments);
    if (options.help) {
      print(generate::usage());
    } else {
      run(options);
    }
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "generate: " << error.what() << "\nSee generate --help.\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "generate: " << error.what() << '\n';
    return 1;
  }
}

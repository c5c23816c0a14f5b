// Sentences in, embeddings and their similarities out. The model itself is in bert.cpp.

#include <lt/device.h>
#include <lt/error.h>
#include <lt/explain.h>
#include <lt/runtime.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "encoder.h"
#include "options.h"
#include "report.h"
#include "text_file.h"

namespace {

embed::Encoder load_encoder(const std::filesystem::path& folder, const lt::Device& device) {
  try {
    return embed::Encoder(folder, device);
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::file && error.kind() != lt::ErrorKind::format) throw;
    throw std::runtime_error(
        std::string(error.what()) +
        "\nscripts/fetch-model embed [FOLDER] downloads or repairs the model.");
  }
}

std::vector<std::string> read_sentences() {
  if (isatty(STDIN_FILENO) != 0) std::cerr << "Type a sentence per line, then Ctrl-D.\n";
  std::vector<std::string> lines = embed::read_lines(std::cin, "standard input");
  std::erase(lines, "");
  if (lines.empty()) throw std::invalid_argument("no sentences in the arguments or standard input");
  return lines;
}

void run(const embed::Options& options) {
  const lt::Device device(options.device);
  const embed::Encoder encoder = load_encoder(options.model, device);
  if (options.explain) {
    std::cout << lt::explain(encoder.model());
    return;
  }
  const std::vector<std::string> sentences =
      options.sentences.empty() ? read_sentences() : options.sentences;
  const std::vector<embed::Embedding> embeddings = encoder.encode(sentences);

  for (std::size_t i = 0; i < embeddings.size(); ++i) {
    if (embeddings[i].tokens <= encoder.max_tokens()) continue;
    std::cerr << "embed: sentence " << i + 1 << " has " << embeddings[i].tokens
              << " tokens and was cut to " << encoder.max_tokens() << '\n';
  }
  if (const std::int64_t fallbacks = lt::metrics().fallbacks; fallbacks > 0) {
    std::cerr << "embed: operator calls that fell back from " << device.name()
              << " to the CPU: " << fallbacks << '\n';
  }
  if (options.full) {
    embed::print_values(std::cout, embeddings);
  } else {
    embed::print_report(std::cout, sentences, embeddings);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const embed::Options options = embed::parse_options(arguments);
    if (options.help) {
      std::cout << embed::usage();
    } else {
      run(options);
    }
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "embed: " << error.what() << "\nSee embed --help.\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "embed: " << error.what() << '\n';
    return 1;
  }
}

// Sentences in, embeddings and their similarities out. The model itself is in bert.cpp.

#include <lt/device.h>
#include <lt/explain.h>
#include <lt/runtime.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/model_folder.h"
#include "common/program.h"
#include "common/text_file.h"
#include "encoder.h"
#include "options.h"
#include "report.h"

namespace {

std::vector<std::string> read_sentences() {
  if (isatty(STDIN_FILENO) != 0) std::cerr << "Type a sentence per line, then Ctrl-D.\n";
  std::vector<std::string> lines = common::read_lines(std::cin, "standard input");
  std::erase(lines, "");
  if (lines.empty()) throw std::invalid_argument("no sentences in the arguments or standard input");
  return lines;
}

int run(const embed::Options& options) {
  const lt::Device device(options.device);
  const embed::Encoder encoder =
      common::with_download_hint("embed", [&] { return embed::Encoder(options.model, device); });
  if (options.explain) {
    std::cout << lt::explain(encoder.model());
    return 0;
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
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("embed", argc, argv, embed::parse_options, embed::usage, run);
}

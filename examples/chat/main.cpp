// Messages in, replies out. The model is in llama.cpp, and folder.cpp or gguf.cpp reads it.

#include <lt/explain.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <string>

#include "common/model_folder.h"
#include "common/program.h"
#include "common/text_file.h"
#include "conversation.h"

namespace {

void print(std::string_view text) {
  std::cout << text;
  common::flush_output();
}

void answer(chat::Conversation& conversation, const std::string& message) {
  const decoding::Ending ending = conversation.reply(message, print);
  print("\n");
  if (ending == decoding::Ending::max_tokens)
    std::cerr << "chat: --tokens has cut the reply short\n";
  if (ending == decoding::Ending::full_cache) std::cerr << "chat: the context is full\n";
}

int run(const chat::Options& options) {
  const chat::Assistant assistant =
      common::with_download_hint("chat", [&] { return chat::Assistant::load(options); });
  if (options.explain) {
    print("The prompt: " + lt::explain(assistant.decoder.prompt_function()));
    print("\nA decode step: " + lt::explain(assistant.decoder.step_function()));
    return 0;
  }
  chat::Conversation conversation(assistant, options);
  if (options.message) {
    answer(conversation, *options.message);
    return 0;
  }
  const char* prompt = isatty(STDIN_FILENO) != 0 ? "> " : "";
  for (std::string typed; std::cerr << prompt, std::getline(std::cin, typed);) {
    std::istringstream raw(typed);
    for (const std::string& line : common::read_lines(raw, "the message")) {
      if (!line.empty()) answer(conversation, line);
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("chat", argc, argv, chat::parse_options, chat::usage, run);
}

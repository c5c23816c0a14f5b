#include "conversation.h"

#include <algorithm>
#include <stdexcept>

#include "model.h"
#include "tokenizer/text_stream.h"

namespace chat {
namespace {

Model read_model(const Options& options) {
  if (is_directory(options.model)) return read_folder(options.model, options.bits);
  if (options.model.extension() == ".safetensors")
    throw std::invalid_argument("--model needs the folder of a safetensors file, or a GGUF file");
  Model model = read_gguf(options.model);
  if (options.bits)
    throw std::invalid_argument("--bits is for a folder: a GGUF file keeps its own");
  return model;
}

}  // namespace

// The weights are local to this function, so that the decoder becomes their only owner and can free
// each matrix once it has prepacked it.
Assistant Assistant::load(const Options& options) {
  Model model = read_model(options);
  lt::release_memory();  // Nothing will reuse the blocks that loading left in the pool.
  const Llama& llama = model.llama;
  ChatTemplate format =
      options.style ? ChatTemplate{*options.style} : ChatTemplate::recognized(model.chat_template);
  if (options.system) format.system = options.system;
  const tokenizer::Tokenizer words(options.model, {.model_size = llama.sizes.vocabulary});
  const MessageEncoder messages(format, words);
  model.end_tokens.push_back(messages.closing().front());

  const bool is_quantized = std::holds_alternative<lt::Quantized>(llama.layers.front().up);
  const decoding::Network network = network_of(
      llama, std::min(options.context, llama.sizes.positions),
      options.precision.value_or(is_quantized ? lt::Precision::int8 : lt::Precision::full));
  return {words, messages, model.end_tokens, decoding::Decoder(network, options.sampling)};
}

Conversation::Conversation(const Assistant& assistant, const Options& options)
    : assistant_(&assistant),
      cache_(assistant.decoder.make_cache()),
      next_{assistant.messages.opening(), options.tokens, assistant.end_tokens, options.seed} {}

decoding::Ending Conversation::reply(const std::string& message,
                                     const std::function<void(std::string_view)>& print) {
  decoding::Request request = next_;
  append(request.prompt, assistant_->messages.question(message));
  tokenizer::TextStream text;
  std::int64_t last = 0;
  const decoding::Ending ending =
      continue_text(assistant_->decoder, request, cache_, [&](std::int64_t token) {
        last = token;
        print(text.append(assistant_->words.bytes_of(token)));
      });
  print(text.finish());
  next_.prompt.assign(ending == decoding::Ending::end_token ? 0 : 1, last);
  append(next_.prompt, assistant_->messages.closing());
  ++next_.seed;
  return ending;
}

}  // namespace chat

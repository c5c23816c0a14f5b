// lt's side of the group `chat`. peers/llama_peer.py is the other, and describes the tasks.

#include <lt/lt.h>

#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "conversation.h"
#include "model.h"

namespace {

using Ids = std::vector<std::int64_t>;

constexpr std::int64_t kCapacity = 4096;
constexpr std::int64_t kPrompt = 256;

decoding::Decoder decoder_for(const std::filesystem::path& file) {
  const chat::Model model = chat::read_gguf(file);
  const bool is_bf16 = std::holds_alternative<lt::Tensor>(model.llama.output);
  return decoding::Decoder(
      network_of(model.llama, kCapacity, is_bf16 ? lt::Precision::bf16 : lt::Precision::int8));
}

lt::Tensor mean_surprise(const decoding::Decoder& decoder, decoding::Cache& cache,
                         const Ids& text) {
  double total = 0;
  for (std::size_t i = 1; i < text.size(); ++i)
    total -=
        lt::log_softmax(decoder.append({text[i - 1]}, cache).logits, 0)[text[i]].item<double>();
  return lt::full({1}, total / static_cast<double>(text.size() - 1), lt::f32);
}

void contend(const bench::Row& row) {
  const std::filesystem::path file = row.data;
  const auto text = lt::load_npy(file.parent_path() / "text.npy").to_vector<std::int64_t>();
  const decoding::Decoder decoder = decoder_for(file);
  decoding::Cache cache = decoder.make_cache();
  const bool is_prompt = row.name.ends_with("prompt");
  std::int64_t start = row.name.ends_with("decode") ? 64 : 0;
  if (row.name.ends_with("late")) start = 2048;
  if (start > 0) decoder.append({text.begin(), text.begin() + start}, cache);
  const Ids fresh(text.begin() + start, text.begin() + start + (is_prompt ? kPrompt : 1));
  const auto call = [&] {
    cache.length = start;
    return std::vector{row.name.ends_with("perplexity") ? mean_surprise(decoder, cache, text)
                                                        : decoder.append(fresh, cache).logits};
  };
  bench::report_first_call(LT_VERSION, call, row);
  bench::answer_requests(call);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: lt_chat THREADS (bench/compare runs this)\n";
    return 2;
  }
  lt::set_num_threads(std::stoi(argv[1]));
  bench::for_each_row(contend);
} catch (const std::exception& error) {
  std::cerr << "lt_chat: " << error.what() << '\n';
  return 1;
}

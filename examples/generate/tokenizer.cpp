#include "tokenizer.h"

#include <lt/error.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <functional>
#include <queue>

#include "common/file.h"
#include "common/text_file.h"
#include "pieces.h"

namespace generate {
namespace {

constexpr std::u32string_view end_of_text_marker = U"<|endoftext|>";

lt::Error damaged(const std::filesystem::path& path, const std::string& problem) {
  return {lt::ErrorKind::format,
          path.string() + " " + problem + "; it is cut off, edited or from another model"};
}

/// The character that the files write for each byte: itself if visible, else the next from U+0100.
std::u32string byte_alphabet() {
  std::u32string alphabet;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    alphabet += visible ? byte : spare++;
  }
  return alphabet;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder, std::int64_t size) {
  read_merges(folder / "merges.txt", read_vocabulary(folder / "vocab.json", size));
}

Tokenizer::Vocabulary Tokenizer::read_vocabulary(const std::filesystem::path& path,
                                                 std::int64_t size) {
  const auto json =
      nlohmann::json::parse(common::open_file(path), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw damaged(path, "is not a JSON object");
  if (std::cmp_not_equal(json.size(), size)) {
    throw damaged(path, "has " + std::to_string(json.size()) + " tokens, but the model has " +
                            std::to_string(size));
  }

  const std::u32string alphabet = byte_alphabet();
  Vocabulary vocabulary;
  bytes_.resize(size);
  for (const auto& [spelling, value] : json.items()) {
    const std::int64_t id = value.is_number_unsigned() ? value.get<std::int64_t>() : -1;
    if (spelling.empty() || id < 0 || id >= size || !bytes_[id].empty()) {
      throw damaged(path, "gives \"" + spelling + "\" the id " + value.dump());
    }
    for (const char32_t character : common::decode_utf8(spelling, path.string())) {
      const std::size_t byte = alphabet.find(character);
      if (byte == std::u32string::npos) throw damaged(path, "has the token \"" + spelling + '"');
      bytes_[id] += static_cast<char>(byte);
    }
    vocabulary.emplace(spelling, id);
  }

  const auto required = [&](std::u32string_view token) {
    const std::string spelling = common::encode_utf8(token);
    if (!vocabulary.contains(spelling)) throw damaged(path, "lacks the token \"" + spelling + '"');
    return vocabulary.at(spelling);
  };
  std::ranges::transform(alphabet, byte_tokens_.begin(),
                         [&](const char32_t& character) { return required({&character, 1}); });
  end_of_text_ = required(end_of_text_marker);
  return vocabulary;
}

void Tokenizer::read_merges(const std::filesystem::path& path, const Vocabulary& vocabulary) {
  std::ifstream file = common::open_file(path);
  std::vector<bool> reachable(bytes_.size());
  for (const std::int64_t id : byte_tokens_) reachable[id] = true;
  reachable[end_of_text_] = true;

  std::int64_t number = 0;
  for (const std::string& line : common::read_lines(file, path.string())) {
    ++number;
    if (line.empty() || line.starts_with("#version")) continue;
    const auto id_of = [&](const std::string& spelling) {
      const auto found = vocabulary.find(spelling);
      if (found != vocabulary.end()) return found->second;
      throw damaged(path,
                    "does not join two tokens into a third on line " + std::to_string(number));
    };
    const std::size_t space = line.find(' ');
    const std::string left = line.substr(0, space);
    const std::string right = space == std::string::npos ? "" : line.substr(space + 1);
    const Merge merge{.rank = number, .result = id_of(left + right)};
    merges_.emplace(std::pair(id_of(left), id_of(right)), merge);
    reachable[merge.result] = true;
  }
  // A file cut off between two lines would otherwise give other tokens in silence.
  if (const auto missing = std::count(reachable.begin(), reachable.end(), false); missing > 0) {
    throw damaged(path, "has no merge for " + std::to_string(missing) + " of the tokens");
  }
}

TokenIds Tokenizer::encode(std::string_view text) const {
  const std::u32string characters = common::decode_utf8(text, "the prompt");
  TokenIds ids;
  for (std::u32string_view rest = characters;;) {
    const std::size_t marker = rest.find(end_of_text_marker);
    for (const std::u32string_view piece : split_pieces(rest.substr(0, marker))) {
      append_piece(common::encode_utf8(piece), ids);
    }
    if (marker == std::u32string_view::npos) return ids;
    ids.push_back(end_of_text_);
    rest.remove_prefix(marker + end_of_text_marker.size());
  }
}

/// Merges from a queue, since searching for the best pair each time is quadratic in a long piece.
void Tokenizer::append_piece(std::string_view piece, TokenIds& ids) const {
  // A token stands at the places of its first and last bytes, which lets it find both neighbours.
  TokenIds starting;
  for (const unsigned char byte : piece) starting.push_back(byte_tokens_[byte]);
  TokenIds ending = starting;
  constexpr std::int64_t absorbed = -1;

  const auto next = [&](std::size_t at) { return at + bytes_[starting[at]].size(); };
  const auto merge_at = [&](std::size_t at) -> const Merge* {
    if (starting[at] == absorbed || next(at) == piece.size()) return nullptr;
    const auto found = merges_.find({starting[at], starting[next(at)]});
    return found == merges_.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<std::int64_t, std::size_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> queue;
  const auto offer = [&](std::size_t at) {
    if (const Merge* merge = merge_at(at)) queue.emplace(merge->rank, at);
  };

  for (std::size_t at = 0; at < piece.size(); ++at) offer(at);
  while (!queue.empty()) {
    const auto [rank, at] = queue.top();
    queue.pop();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;  // An earlier merge took one of the two.
    starting[next(at)] = absorbed;
    starting[at] = merge->result;
    ending[next(at) - 1] = merge->result;
    offer(at);
    if (at > 0) offer(at - bytes_[ending[at - 1]].size());
  }
  for (std::size_t at = 0; at < piece.size(); at = next(at)) ids.push_back(starting[at]);
}

}  // namespace generate

#include "vocabulary.h"

#include <algorithm>
#include <fstream>
#include <limits>

#include "common/file.h"
#include "common/text_file.h"

namespace tokenizer {

Vocabulary Vocabulary::from_lines(const std::filesystem::path& path) {
  std::ifstream file = common::open_file(path);
  std::vector<std::string> lines = common::read_lines(file, path.string());
  while (!lines.empty() && lines.back().empty()) lines.pop_back();

  Vocabulary vocabulary;
  for (const std::string& line : lines) {
    if (line.empty()) {
      common::reject_file(path, "is blank on line " + std::to_string(vocabulary.size() + 1) +
                                    ", which would change the id of every token after it");
    }
    vocabulary.add(line, vocabulary.size());
  }
  return vocabulary;
}

Vocabulary Vocabulary::from_json(const common::ConfigFile& ids) {
  Vocabulary vocabulary;
  for (const auto& [token, id] : ids.json().items()) {
    if (!id.is_number_unsigned() || id > std::numeric_limits<int>::max() ||
        vocabulary.token_of(id.get<std::int64_t>()) != nullptr) {
      ids.reject("gives \"" + token + "\" the id " + id.dump() + ", which is taken or is no id");
    }
    vocabulary.add(token, id.get<std::int64_t>());
  }
  return vocabulary;
}

std::optional<std::int64_t> Vocabulary::id_of(const std::string& token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

const std::string* Vocabulary::token_of(std::int64_t id) const {
  const auto found = tokens_.find(id);
  return found == tokens_.end() ? nullptr : &found->second;
}

void Vocabulary::add(const std::string& token, std::int64_t id) {
  ids_[token] = id;
  tokens_[id] = token;
  size_ = std::max(size_, id + 1);
  longest_token_ = std::max(longest_token_, token.size());
}

}  // namespace tokenizer

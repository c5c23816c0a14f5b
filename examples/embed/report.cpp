#include "report.h"

#include <lt/lt.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <ostream>
#include <span>

#include "common/text_file.h"

namespace embed {
namespace {

constexpr std::size_t values_shown = 5;
constexpr std::size_t characters_shown = 40;
constexpr std::size_t largest_table = 10;
constexpr int number_width = 5;
constexpr int value_width = 8;

/// The start of a sentence, on one line and in quotes.
std::string excerpt(const std::string& sentence) {
  std::u32string text = common::decode_utf8(sentence, "a sentence");
  if (text.size() > characters_shown) text = text.substr(0, characters_shown - 3) + U"...";
  std::ranges::replace_if(text, [](char32_t c) { return c < ' '; }, U' ');
  return '"' + common::encode_utf8(text) + '"';
}

lt::Tensor as_matrix(const std::vector<Embedding>& embeddings) {
  std::vector<float> values;
  for (const Embedding& embedding : embeddings) {
    values.insert(values.end(), embedding.values.begin(), embedding.values.end());
  }
  return lt::tensor(values, {embeddings.size(), embeddings.front().values.size()});
}

/// Calls `visit(i, row)` with the similarities of each sentence to all. They are computed a block
/// of rows at a time, so that memory does not grow with the square of the number of sentences.
template <class Visit>
void for_each_similarity_row(const std::vector<Embedding>& embeddings, Visit visit) {
  constexpr std::int64_t block_rows = 256;
  const lt::Tensor all = lt::normalize(as_matrix(embeddings));
  lt::eval(all);
  std::size_t i = 0;
  for (const lt::Tensor& block : all.split(block_rows)) {
    // Between unit vectors, the dot product is the cosine.
    std::vector<float> rows = lt::linear(block, all).to_vector<float>();
    for (std::size_t at = 0; at < rows.size(); at += embeddings.size()) {
      visit(i++, std::span(rows).subspan(at, embeddings.size()));
    }
  }
}

void print_starts(std::ostream& out, const std::vector<std::string>& sentences,
                  const std::vector<Embedding>& embeddings) {
  const std::size_t width = embeddings.front().values.size();
  const std::size_t shown = std::min(values_shown, width);
  out << "Embeddings (the first " << shown << " of " << width << " values)\n";
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    out << std::setw(number_width) << i + 1;
    for (const float value : std::span(embeddings[i].values).first(shown)) {
      out << std::setw(value_width) << value;
    }
    out << "  " << excerpt(sentences[i]) << '\n';
  }
}

void print_table(std::ostream& out, const std::vector<std::string>& sentences,
                 const std::vector<Embedding>& embeddings) {
  out << "\nCosine similarities\n" << std::setw(number_width) << "";
  for (std::size_t i = 0; i < sentences.size(); ++i) out << std::setw(value_width) << i + 1;
  out << '\n';
  for_each_similarity_row(embeddings, [&](std::size_t i, std::span<float> row) {
    out << std::setw(number_width) << i + 1;
    for (const float similarity : row) out << std::setw(value_width) << similarity;
    out << "  " << excerpt(sentences[i]) << '\n';
  });
}

void print_neighbours(std::ostream& out, const std::vector<std::string>& sentences,
                      const std::vector<Embedding>& embeddings) {
  out << "\nThe closest to each sentence, with their cosine similarity\n";
  for_each_similarity_row(embeddings, [&](std::size_t i, std::span<float> row) {
    row[i] = -std::numeric_limits<float>::infinity();
    const std::size_t closest = std::ranges::max_element(row) - row.begin();
    out << std::setw(number_width) << i + 1 << ' ' << std::setw(number_width) << closest + 1
        << std::setw(value_width) << row[closest] << "  " << excerpt(sentences[i]) << " ~ "
        << excerpt(sentences[closest]) << '\n';
  });
}

}  // namespace

void print_report(std::ostream& out, const std::vector<std::string>& sentences,
                  const std::vector<Embedding>& embeddings) {
  if (sentences.empty()) return;
  out << std::fixed << std::setprecision(4);
  print_starts(out, sentences, embeddings);
  if (sentences.size() > largest_table) {
    print_neighbours(out, sentences, embeddings);
  } else if (sentences.size() > 1) {
    print_table(out, sentences, embeddings);
  }
}

void print_values(std::ostream& out, const std::vector<Embedding>& embeddings) {
  out << std::defaultfloat << std::setprecision(std::numeric_limits<float>::max_digits10);
  for (const Embedding& embedding : embeddings) {
    const char* separator = "";
    for (const float value : embedding.values) {
      out << separator << value;
      separator = " ";
    }
    out << '\n';
  }
}

}  // namespace embed

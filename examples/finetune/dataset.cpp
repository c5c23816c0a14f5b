#include "dataset.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>

#include "common/file.h"
#include "common/text_file.h"

namespace finetune {
namespace {

using Row = std::vector<std::string>;

struct Table {
  std::vector<Row> rows;  ///< The last is empty, unless a quote has ended the reading in it.
  bool is_whole = false;
};

Table parse(const std::string& text, char delimiter) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  Table table{{{}}};
  const auto field = [](void* bytes, std::size_t size, void* rows) {
    static_cast<std::vector<Row>*>(rows)->back().push_back(
        size == 0 ? "" : std::string(static_cast<char*>(bytes), size));
  };
  const auto row = [](int /*ending*/, void* rows) {
    static_cast<std::vector<Row>*>(rows)->emplace_back();
  };
  table.is_whole =
      csv_parse(&parser, text.data(), text.size(), field, row, &table.rows) == text.size() &&
      csv_fini(&parser, field, row, &table.rows) == 0;
  return table;
}

/// Without the blanks at its ends.
std::string trimmed(const std::string& cell) {
  constexpr std::u32string_view kBlanks = U" \t\n\u00A0\u200B\u202F\u3000";
  const std::u32string text = common::decode_utf8(cell, "a cell");
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::u32string::npos) return "";
  return common::encode_utf8(text.substr(first, text.find_last_not_of(kBlanks) + 1 - first));
}

std::string lowered(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::optional<std::size_t> column_in(const Row& header, const std::string& name) {
  const auto found = std::ranges::find(
      header, lowered(name), [](const std::string& cell) { return lowered(trimmed(cell)); });
  return found != header.end() ? std::optional(found - header.begin()) : std::nullopt;
}

/// With its cells trimmed, and without the empty ones at its end.
Row cleaned(Row row) {
  std::ranges::transform(row, row.begin(), trimmed);
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

void reject_row(const std::filesystem::path& path, std::size_t row, const std::string& problem) {
  common::reject_file(path, "row " + std::to_string(row + 1) + " " + problem);
}

void require_whole(const Table& table, const std::filesystem::path& path) {
  if (table.is_whole) return;
  reject_row(path, table.rows.size() - 1,
             R"(has a stray or unclosed quote: put the cell in quotes, and write " as "" in it)");
}

Examples examples_below(const Table& table, std::size_t header, std::size_t text, std::size_t label,
                        const std::filesystem::path& path) {
  require_whole(table, path);
  const Row headings = cleaned(table.rows[header]);
  Examples examples;
  for (std::size_t i = header + 1; i < table.rows.size(); ++i) {
    const Row row = cleaned(table.rows[i]);
    if (row.empty() || row == headings) continue;
    // An unquoted delimiter makes one cell more, even if that is empty.
    if (row.size() > headings.size() ||
        (table.rows[i].size() > table.rows[header].size() && label + 1 < headings.size()))
      reject_row(path, i, "has more cells than the header: put a text with a delimiter in quotes");
    const auto cell = [&](std::size_t column) { return column < row.size() ? row[column] : ""; };
    if (cell(text).empty() || cell(label).empty())
      reject_row(path, i, cell(text).empty() ? "has no text" : "has no label");
    examples.push_back({cell(text), cell(label)});
  }
  return examples;
}

}  // namespace

Examples read_csv(const std::filesystem::path& path, const Columns& columns) {
  std::ifstream file = common::open_file(path);
  std::string text;  // Without the byte-order marks of files that were appended to the first.
  for (const std::string& line : common::read_lines(file, path.string()))
    text.append(line, line.starts_with("\uFEFF") ? 3 : 0).push_back('\n');
  Table furthest;
  for (const char delimiter : {',', ';', '\t'}) {
    Table table = parse(text, delimiter);
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
      const auto texts = column_in(table.rows[i], columns.text);
      const auto labels = column_in(table.rows[i], columns.label);
      if (texts && labels) return examples_below(table, i, *texts, *labels, path);
    }
    if (table.rows.size() > furthest.rows.size()) furthest = std::move(table);
  }
  require_whole(furthest, path);
  common::reject_file(path, "no row has the headings '" + columns.text + "' and '" + columns.label +
                                "'; --text-column and --label-column name others");
}

std::vector<std::string> labels_of(const Examples& examples) {
  std::set<std::string> labels;
  for (const Example& example : examples) labels.insert(example.label);
  return {labels.begin(), labels.end()};
}

Split split(Examples examples, std::uint32_t seed) {
  std::ranges::shuffle(examples, std::mt19937(seed));
  std::map<std::string, int> seen;
  Split parts;
  for (Example& example : examples) {
    const bool is_held_out = ++seen[example.label] % 5 == 0;
    (is_held_out ? parts.held_out : parts.training).push_back(std::move(example));
  }
  return parts;
}

}  // namespace finetune

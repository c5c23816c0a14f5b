#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace finetune {

struct Example {
  std::string text, label;
  bool operator==(const Example&) const = default;
};
using Examples = std::vector<Example>;

/// The names of two columns, in any case.
struct Columns {
  std::string text = "text";
  std::string label = "label";
};

/// Reads UTF-8 CSV with commas, semicolons or tabs. The header is the first row that has both
/// columns. Empty rows are skipped, and any other without a text or a label is an error.
Examples read_csv(const std::filesystem::path& path, const Columns& columns = {});

/// Messages to a shop, by what they are about. They are model-written and model-labelled.
Examples sample();

/// The distinct labels, in order.
std::vector<std::string> labels_of(const Examples& examples);

struct Split {
  Examples training, held_out;
};
/// Holds out a fifth of each label's examples, rounded down.
Split split(Examples examples, std::uint32_t seed);

}  // namespace finetune

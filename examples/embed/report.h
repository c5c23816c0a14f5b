#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "encoder.h"

namespace embed {

/// For people: the start of each embedding, and then the similarities. Where a table of all pairs
/// would not fit a screen, it gives each sentence's closest neighbour.
void print_report(std::ostream& out, const std::vector<std::string>& sentences,
                  const std::vector<Embedding>& embeddings);

/// For programs: an embedding per line, with enough digits to read back every bit.
void print_values(std::ostream& out, const std::vector<Embedding>& embeddings);

}  // namespace embed

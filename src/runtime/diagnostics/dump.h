#pragma once

#include <filesystem>
#include <string_view>

#include "passes/passes.h"
#include "record/site.h"

namespace lt::runtime {

/// Writes the graph into a folder of its own under `LT_DUMP`, and makes `options` do the same after
/// each pass, unless an equal graph has been written before. Throws if a file cannot be written.
void dump_passes(const ir::Graph& graph, const record::Sites& sites, passes::Options& options);

/// The error begins with `variable`, which has asked for the file.
void write_file(std::string_view variable, const std::filesystem::path& path,
                std::string_view text);

}  // namespace lt::runtime

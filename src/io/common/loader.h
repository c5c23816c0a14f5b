#pragma once

#include <lt/io.h>

#include <cstdint>
#include <filesystem>
#include <utility>

#include "io/common/entry.h"
#include "io/common/error_context.h"
#include "io/common/header_budget.h"
#include "io/common/source.h"

namespace lt::io {

/// Turns the checked entries of any format into tensors, and collects the result of a load. A
/// reader calls `reserve` for every entry before it reads the first, so that a file over the limit
/// is refused before any tensor is allocated.
class Loader {
 public:
  Loader(const std::filesystem::path& path, const LoadOptions& options, ErrorContext context);

  const ErrorContext& context() const { return context_; }
  HeaderBudget& budget() { return budget_; }

  /// Counts the entry's bytes against `LoadOptions::max_bytes`, and throws if they exceed it.
  void reserve(const Entry& entry);
  /// Copies or maps one tensor. Throws if lt does not support its type.
  Tensor read(Source& source, const Entry& entry) const;

  /// Reads one tensor into the result. For an unsupported type, it records only the name and type.
  void add(Source& source, const Entry& entry);
  /// Keys that are there already keep their values.
  void add_metadata(TextMap metadata);
  const TextMap& metadata() const { return result_.metadata_; }
  NamedTensors result() && { return std::move(result_); }

 private:
  LoadOptions options_;
  ErrorContext context_;
  HeaderBudget budget_;
  std::uint64_t reserved_bytes_ = 0;
  NamedTensors result_;
};

}  // namespace lt::io

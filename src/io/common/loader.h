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

/// Turns checked entries into tensors. Every entry is announced before the first is read, so that a
/// file that is going to be refused has cost no memory.
class Loader {
 public:
  Loader(const std::filesystem::path& path, const LoadOptions& options, ErrorContext context);

  const ErrorContext& context() const { return context_; }
  HeaderBudget& budget() { return budget_; }

  void reserve(const Entry& entry);
  /// Throws for a type that we lack.
  Tensor read(Source& source, const Entry& entry) const;

  /// Reads into the result.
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

#pragma once

#include <zip.h>

#include <cstdint>
#include <exception>
#include <string>

#include "io/common/header_budget.h"
#include "io/disk/input_file.h"
#include "io/disk/output_file.h"

namespace lt::io {

/// A libzip archive over one of our files. libzip never sees a path, so that reading and writing
/// fail with our errors, and saving is as atomic as for the other formats.
class ZipArchive {
 public:
  /// Reads the directory, unless that would take more than `budget` has left.
  ZipArchive(InputFile& input, const HeaderBudget& budget);
  explicit ZipArchive(OutputFile& output);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive();

  zip_t* get() const { return archive_; }
  /// Writes the members that have been added.
  void close();

  /// Returns libzip's message for `error`. If the real cause was an exception from our file, or a
  /// lack of memory, it throws that instead.
  std::string explain(zip_error_t* error) const;
  /// Throws for the archive's latest error.
  [[noreturn]] void fail() const { fail(zip_get_error(archive_)); }

 private:
  void open(int flags);
  [[noreturn]] void fail(zip_error_t* error) const;
  zip_int64_t handle_command(void* data, zip_uint64_t length, zip_source_cmd_t command);

  InputFile* input_ = nullptr;
  OutputFile* output_ = nullptr;
  /// Set while the directory is being read.
  const HeaderBudget* budget_ = nullptr;
  std::uint64_t directory_bytes_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  /// An exception from the file, held here because it must not unwind through libzip's C code.
  std::exception_ptr thrown_;
  zip_error_t source_error_{};
  zip_t* archive_ = nullptr;
};

}  // namespace lt::io

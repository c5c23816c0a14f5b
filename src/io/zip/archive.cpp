#include "io/zip/archive.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <span>

namespace lt::io {
namespace {

/// libzip keeps the whole central directory in memory. In the worst case, an empty extra field, 4
/// bytes of the file take 48 there.
constexpr std::uint64_t memory_per_directory_byte = 12;

std::uint64_t number_at(const std::string& bytes, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, &bytes[offset], sizeof(number));
  return number;
}

/// Checks the number of members that an archive claims, because libzip allocates a table of that
/// size before it reads the first. Only a zip64 record can claim more than 65,535. libzip finds
/// that record through a locator near the end of the file, and may try each one that it sees there.
void check_claimed_members(InputFile& file, const HeaderBudget& budget) {
  constexpr std::uint64_t searched_bytes = 66'000;
  constexpr std::size_t locator_bytes = 20;
  constexpr std::size_t record_bytes = 56;
  constexpr std::uint64_t least_bytes_per_member = 46;
  if (file.size() < record_bytes) return;
  const std::uint64_t length = std::min(file.size(), searched_bytes);
  const std::string tail = file.read_text(file.size() - length, length);
  for (std::size_t at = tail.find("PK\6\7"); at <= tail.size() - locator_bytes;
       at = tail.find("PK\6\7", at + 1)) {
    const std::uint64_t offset = number_at(tail, at + 8);
    if (offset > file.size() - record_bytes) continue;
    const std::string record = file.read_text(offset, record_bytes);
    if (!record.starts_with("PK\6\6")) continue;
    const std::uint64_t members = number_at(record, 32);
    if (members > file.size() / least_bytes_per_member) {
      file.fail_damaged("it claims " + std::to_string(members) + " members, which it cannot hold");
    }
    budget.require(members * least_bytes_per_member * memory_per_directory_byte, file);
  }
}

}  // namespace

ZipArchive::ZipArchive(InputFile& input, const HeaderBudget& budget)
    : input_(&input), budget_(&budget), size_(input.size()) {
  check_claimed_members(input, budget);
  open(ZIP_RDONLY);
  budget_ = nullptr;
}

ZipArchive::ZipArchive(OutputFile& output) : output_(&output) { open(ZIP_CREATE | ZIP_TRUNCATE); }

ZipArchive::~ZipArchive() {
  if (archive_ != nullptr) zip_discard(archive_);
}

void ZipArchive::open(int flags) {
  const auto callback = [](void* self, void* data, zip_uint64_t length,
                           zip_source_cmd_t command) -> zip_int64_t {
    auto& archive = *static_cast<ZipArchive*>(self);
    try {
      return archive.handle_command(data, length, command);
    } catch (...) {
      archive.thrown_ = std::current_exception();
      zip_error_set(&archive.source_error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  };
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> finish(&error, zip_error_fini);
  zip_source_t* source = zip_source_function_create(callback, this, &error);
  if (source == nullptr) throw std::bad_alloc();
  archive_ = zip_open_from_source(source, flags, &error);
  if (archive_ != nullptr) return;
  zip_source_free(source);
  fail(&error);
}

void ZipArchive::close() {
  if (zip_close(archive_) != 0) fail();
  archive_ = nullptr;
  if (thrown_) std::rethrow_exception(thrown_);
}

std::string ZipArchive::explain(zip_error_t* error) const {
  if (thrown_) std::rethrow_exception(thrown_);
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  return zip_error_strerror(error);
}

void ZipArchive::fail(zip_error_t* error) const {
  const std::string reason = explain(error);
  if (output_ != nullptr) output_->fail("cannot be written: " + reason);
  // Later versions of libzip report a truncated archive with a code of its own, 35.
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_NOZIP || code == 35) {
    input_->fail_truncated("lacks the directory that ends a zip archive");
  }
  input_->fail_damaged("it cannot be read as a zip archive: " + reason);
}

zip_int64_t ZipArchive::handle_command(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return input_ != nullptr ? ZIP_SOURCE_SUPPORTS_SEEKABLE : ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: {
      auto* info = static_cast<zip_stat_t*>(data);
      info->size = size_;
      info->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_READ:
      length = std::min(length, size_ - position_);
      if (budget_ != nullptr) {
        directory_bytes_ += length;
        budget_->require(directory_bytes_ * memory_per_directory_byte, *input_);
      }
      if (length != 0) input_->read(position_, std::span(static_cast<std::byte*>(data), length));
      position_ += length;
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_WRITE:
      output_->write_at(position_, std::span(static_cast<const std::byte*>(data), length));
      position_ += length;
      size_ = std::max(size_, position_);
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE: {
      const zip_int64_t target =
          zip_source_seek_compute_offset(position_, size_, data, length, &source_error_);
      if (target < 0) return -1;
      position_ = target;
      return 0;
    }
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(position_);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&source_error_, data, length);
    default: return 0;  // Opening, committing and rolling back are up to the file's owner.
  }
}

}  // namespace lt::io

#include "io/zip_archive.h"

#include <algorithm>
#include <memory>
#include <new>
#include <span>

namespace lt::io {

ZipArchive::ZipArchive(InputFile& input) : input_(&input), size_(input.size()) { open(ZIP_RDONLY); }

ZipArchive::ZipArchive(OutputFile& output) : output_(&output) { open(ZIP_CREATE | ZIP_TRUNCATE); }

ZipArchive::~ZipArchive() {
  if (archive_ != nullptr) zip_discard(archive_);
}

void ZipArchive::open(int flags) {
  const auto callback = [](void* self, void* data, zip_uint64_t length,
                           zip_source_cmd_t command) -> zip_int64_t {
    auto& archive = *static_cast<ZipArchive*>(self);
    try {
      return archive.serve(data, length, command);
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
  // Later versions of libzip have a code of their own for this, which is 35.
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_NOZIP || code == 35) {
    input_->cut_off("lacks the directory that ends a zip archive");
  }
  input_->damaged("it cannot be read as a zip archive: " + reason);
}

zip_int64_t ZipArchive::serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return input_ != nullptr ? ZIP_SOURCE_SUPPORTS_SEEKABLE : ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: {
      auto* facts = static_cast<zip_stat_t*>(data);
      facts->size = size_;
      facts->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_READ:
      length = std::min(length, size_ - position_);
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

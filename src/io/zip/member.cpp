#include "io/zip/member.h"

#include <algorithm>
#include <array>

#include "io/common/quote.h"

namespace lt::io {

ZipMember::ZipMember(const InputFile& file, const ZipArchive& archive, std::uint64_t index)
    : file_(&file), archive_(&archive) {
  if (zip_stat_index(archive.get(), index, 0, &info_) != 0) archive.fail();
  // Left to guess, libzip takes a name with a control character for code page 437.
  const char* raw = zip_get_name(archive.get(), index, ZIP_FL_ENC_RAW);
  if (raw == nullptr || info_.name == nullptr) archive.fail();
  name_ = is_utf8(raw) ? raw : info_.name;
}

void ZipMember::check() const {
  if (info_.encryption_method != ZIP_EM_NONE) fail(ErrorKind::format, "is encrypted");
  const bool stored = !is_compressed();
  if (!stored && info_.comp_method != ZIP_CM_DEFLATE) {
    fail(ErrorKind::format, "is compressed by method " + std::to_string(info_.comp_method) +
                                ", but lt reads only stored and deflated members, as NumPy writes");
  }
  // At best, deflate spends two bits on a run of 258 bytes.
  constexpr std::uint64_t best_ratio = 1032;
  if (stored ? size() != stored_size() : size() / best_ratio > stored_size()) {
    fail_damaged("it claims " + std::to_string(size()) + " bytes, which its " +
                 std::to_string(stored_size()) + " bytes in the archive cannot hold");
  }
}

void ZipMember::read(std::uint64_t offset, std::span<std::byte> out) {
  if (!stream_) stream_.reset(zip_fopen_index(archive_->get(), info_.index, 0));
  if (!stream_) fail_damaged(archive_->explain(zip_get_error(archive_->get())));

  std::array<std::byte, 4096> skipped{};
  while (position_ < offset) {
    read_next(
        std::span(skipped).first(std::min<std::uint64_t>(skipped.size(), offset - position_)));
  }
  read_next(out);
  if (position_ == size() && read_some(skipped) != 0) {
    fail_damaged("it is longer than the " + std::to_string(size()) + " bytes that it claims");
  }
}

std::size_t ZipMember::read_some(std::span<std::byte> out) {
  // zlib counts in 32 bits.
  const std::size_t wanted = std::min(out.size(), std::size_t{1} << 20);
  const zip_int64_t count = zip_fread(stream_.get(), out.data(), wanted);
  if (count < 0) fail_damaged(archive_->explain(zip_file_get_error(stream_.get())));
  position_ += count;
  return count;
}

void ZipMember::read_next(std::span<std::byte> out) {
  while (!out.empty()) {
    const std::size_t count = read_some(out);
    if (count == 0) {
      fail_damaged("it ends after " + std::to_string(position_) + " of the " +
                   std::to_string(size()) + " bytes that it claims");
    }
    out = out.subspan(count);
  }
}

Error ZipMember::error(ErrorKind kind, std::string_view problem) const {
  return file_->error(kind, "has a member " + quote(name_) + " that " + std::string(problem));
}

}  // namespace lt::io

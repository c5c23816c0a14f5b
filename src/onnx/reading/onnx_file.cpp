#include "onnx/reading/onnx_file.h"

#include <lt/ops/create.h>

#include <sys/mman.h>
#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include "io/common/format.h"
#include "io/common/quote.h"

namespace lt::onnx {
namespace {

namespace fs = std::filesystem;

/// Protocol buffers end there. Larger models keep their tensors in other files.
constexpr std::uint64_t kMostFileBytes = std::uint64_t{1} << 31;
/// The mapped pages are released whenever this many more bytes of tensors have been read.
constexpr std::uint64_t kReleaseStep = 4 << 20;

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// The host is little-endian, so an integer's first bytes are its low ones.
void write_listed(const TensorMessage& message, DType dtype, std::span<std::byte> to) {
  const std::size_t width = size_of(dtype);
  for (std::size_t i = 0; i < to.size() / width; ++i) {
    if (dtype == f32) {
      const auto value = static_cast<float>(message.reals[i]);
      std::memcpy(&to[i * width], &value, width);
    } else {
      std::memcpy(&to[i * width],
                  dtype == f64 ? static_cast<const void*>(&message.reals[i]) : &message.integers[i],
                  width);
    }
  }
}

/// Gives a byte to each of the narrow integers that lie packed at the start, lowest bits first.
void widen_in_place(std::span<std::byte> bytes, int bits, bool is_signed) {
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    const int field = (std::to_integer<int>(bytes[i * bits / 8]) >> (i * bits % 8)) % (1 << bits);
    bytes[i] = static_cast<std::byte>((field ^ sign) - sign);
  }
}

}  // namespace

std::optional<DType> dtype_for(std::int64_t type) {
  switch (type) {
    case 1: return f32;
    case 2:
    case 21:
    case 25: return u8;
    case 3:
    case 22:
    case 26: return i8;
    case 5: return i16;
    case 6: return i32;
    case 7: return i64;
    case 9: return boolean;
    case 10: return f16;
    case 11: return f64;
    case 16: return bf16;
    default: return {};
  }
}

int narrow_bits_of(std::int64_t type) {
  if (type == 21 || type == 22) return 4;
  return type == 25 || type == 26 ? 2 : 0;
}

std::string type_name(std::int64_t type) {
  if (const std::optional<DType> dtype = dtype_for(type); dtype && narrow_bits_of(type) == 0)
    return std::string(to_string(*dtype));
  static const std::map<std::int64_t, std::string_view> others = {{0, "undefined"},
                                                                  {4, "uint16"},
                                                                  {8, "string"},
                                                                  {12, "uint32"},
                                                                  {13, "uint64"},
                                                                  {14, "complex64"},
                                                                  {15, "complex128"},
                                                                  {17, "float8e4m3fn"},
                                                                  {18, "float8e4m3fnuz"},
                                                                  {19, "float8e5m2"},
                                                                  {20, "float8e5m2fnuz"},
                                                                  {21, "uint4"},
                                                                  {22, "int4"},
                                                                  {23, "float4e2m1"},
                                                                  {24, "float8e8m0"},
                                                                  {25, "uint2"},
                                                                  {26, "int2"}};
  const auto found = others.find(type);
  return found != others.end() ? std::string(found->second) : "number " + std::to_string(type);
}

OnnxFile::OnnxFile(const fs::path& path, std::uint64_t max_bytes, io::ErrorContext context)
    : context_(context), file_(path, context), max_bytes_(max_bytes) {
  if (file_.size() == 0) file_.fail(ErrorKind::format, "is empty");
  if (file_.size() > kMostFileBytes)
    file_.fail(ErrorKind::format,
               "is over the 2 GiB that an ONNX file can have; export the model with external data");
  mapping_ = file_.mapping();
  if (!mapping_) copy_ = file_.read_text(0, file_.size());
  bytes_ = {mapping_ ? reinterpret_cast<const char*>(mapping_.get()) : copy_.data(), file_.size()};
}

void OnnxFile::fail(const TensorMessage& message, const std::string& problem) const {
  file_.fail_damaged("the tensor " + io::quote(message.name) + " " + problem);
}

Tensor OnnxFile::read(const TensorMessage& message) {
  const DType dtype = dtype_for(message.type).value_or(u8);
  if (std::ssize(message.sizes) > max_rank)
    fail(message, "has a rank over " + std::to_string(max_rank));
  // Like the library's own limit, this one leaves out sizes of 0.
  auto bound = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t size : message.sizes) {
    if (size < 0 || __builtin_mul_overflow(bound, std::max<std::int64_t>(size, 1), &bound))
      fail(message, "has the impossible shape " + to_string(Shape(message.sizes)));
  }
  const std::uint64_t bytes = std::ranges::count(message.sizes, 0) != 0 ? 0 : bound;
  const int bits = narrow_bits_of(message.type);
  const std::uint64_t stored = bits == 0 ? bytes : (bytes + (8 / bits) - 1) / (8 / bits);

  io::InputFile& file = message.is_external ? external_file(message) : file_;
  std::uint64_t offset = message.raw ? message.raw->data() - bytes_.data() : 0;
  std::uint64_t given =
      (dtype == f32 || dtype == f64 ? message.reals.size() : message.integers.size()) *
      size_of(dtype);
  if (message.raw) given = message.raw->size();
  if (message.is_external) {
    offset = external_number(message, message.offset, 0);
    given = external_number(message, message.length, stored);
  }
  if (given != stored)
    fail(message, "needs " + std::to_string(stored) + " bytes, but has " + std::to_string(given));
  if (message.is_external && (offset > file.size() || stored > file.size() - offset))
    file.fail_truncated("the tensor " + io::quote(message.name) + " needs " +
                        std::to_string(stored) + " from " + std::to_string(offset) + " on");
  if (bytes > max_bytes_ - bytes_read_)
    file_.fail(ErrorKind::bound, "holds at least " + std::to_string(bytes_read_ + bytes) +
                                     " bytes of tensors, over the max_bytes of " +
                                     std::to_string(max_bytes_));
  bytes_read_ += bytes;

  // Reading past the mapping keeps the file's pages out of the process's resident memory. But
  // parsing maps up to megabytes around each name, so those are given back as the tensors grow.
  if (mapping_ && bytes_read_ / kReleaseStep != (bytes_read_ - bytes) / kReleaseStep)
    madvise(const_cast<std::byte*>(mapping_.get()), bytes_.size(),
            MADV_DONTNEED);  // NOLINT(*-const-cast)
  const auto fill = [&](std::span<std::byte> to) {
    message.raw || message.is_external ? file.read(offset, to.first(stored))
                                       : write_listed(message, dtype, to.first(stored));
    if (bits != 0) widen_in_place(to, bits, dtype == i8);
  };
  return filled_by(fill, dtype, message.sizes, context_.where);
}

io::InputFile& OnnxFile::external_file(const TensorMessage& message) {
  if (external_ && external_location_ == message.location) return *external_;
  const std::string subject =
      "keeps the tensor " + io::quote(message.name) + " in " + io::quote(message.location);
  const fs::path folder = fs::absolute(file_.path()).parent_path();
  const fs::path relative = fs::path(message.location).lexically_normal();
  const auto resolved = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored);
  };
  const fs::path target = resolved(folder / relative);
  // In Hugging Face's cache, the model and its data are both links into one other folder.
  const bool is_beside_model = is_within(target, resolved(folder)) ||
                               target.parent_path() == resolved(file_.path()).parent_path();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." || !is_beside_model)
    file_.fail(ErrorKind::format, subject + ", which is outside the model's folder");
  if (!io::entry_exists(folder / relative))
    file_.fail(ErrorKind::file, subject + ", which is missing: it must lie beside the model");
  external_.emplace(folder / relative, context_);
  external_location_ = message.location;
  if (external_->start().starts_with("version https://git-lfs"))
    io::refuse_format(*external_, "external data");
  return *external_;
}

std::uint64_t OnnxFile::external_number(const TensorMessage& message, std::string_view text,
                                        std::uint64_t otherwise) const {
  if (text.empty()) return otherwise;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    fail(message, "has the offset or length " + io::quote(text));
  return number;
}

}  // namespace lt::onnx

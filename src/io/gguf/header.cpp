// A file is "GGUF", a version, the counts of tensors and of metadata, the metadata, a description
// of each tensor, padding to the alignment, and then the elements.

#include "io/gguf/header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "io/common/format.h"
#include "io/common/quote.h"

namespace lt::io {
namespace {

constexpr std::uint32_t kMostDimensions = 16;
constexpr std::int64_t kDefaultAlignment = 32;

/// In the order of their numbers in the file.
enum class ValueType : std::uint8_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  flag,
  text,
  array,
  u64,
  i64,
  f64
};

/// Reads fields one after the other. The header does not give its own length.
class Reader {
 public:
  Reader(InputFile& file, HeaderBudget& budget) : file_(&file), budget_(&budget) {}

  std::uint64_t position() const { return position_; }

  template <class T>
  T number() {
    std::array<char, sizeof(T)> bytes{};
    take(sizeof(T)).copy(bytes.data(), bytes.size());
    return std::bit_cast<T>(bytes);
  }

  /// A number of items that each take at least `stored` bytes in the file, and `held` in memory.
  std::uint64_t count(std::uint64_t stored, std::uint64_t held) {
    const auto items = number<std::uint64_t>();
    require(std::min(items, file_->size()) * stored);
    budget_->charge(items * held, *file_);
    return items;
  }

  std::string text() { return std::string(take(count(1, 1))); }

  Gguf::Value value(const std::string& key) {
    ValueType type = value_type(key);
    if (type == ValueType::text) return text();
    if (type == ValueType::flag) return number<std::uint8_t>() != 0;
    if (type != ValueType::array) {
      const Gguf::Value one = numbers(type, 1);
      if (const auto* reals = std::get_if<std::vector<double>>(&one)) return reals->front();
      return std::get<std::vector<std::int64_t>>(one).front();
    }
    type = value_type(key);
    if (type == ValueType::array)
      file_->fail(ErrorKind::format, "has nested arrays in " + quote(key) + ", which lt lacks");
    if (type != ValueType::text) return numbers(type, count(1, sizeof(double)));
    std::vector<std::string> texts(count(sizeof(std::uint64_t), sizeof(std::string)));
    for (std::string& item : texts) item = text();
    return texts;
  }

 private:
  void require(std::uint64_t bytes) const {
    if (bytes > file_->size() - position_) file_->fail_truncated("its header goes on");
    if (position_ + bytes > max_header_bytes)
      file_->fail(ErrorKind::format, "has a header over the limit of 100 MB");
  }

  /// The bytes last until the next call.
  std::string_view take(std::uint64_t bytes) {
    constexpr std::uint64_t kReadAhead = 1 << 16;
    require(bytes);
    if (position_ + bytes > buffered_from_ + buffer_.size()) {
      buffered_from_ = position_;
      buffer_ = file_->read_text(position_,
                                 std::min(std::max(bytes, kReadAhead), file_->size() - position_));
    }
    const std::uint64_t first = std::exchange(position_, position_ + bytes) - buffered_from_;
    return std::string_view(buffer_).substr(first, bytes);
  }

  ValueType value_type(const std::string& key) {
    const auto id = number<std::uint32_t>();
    if (id > static_cast<std::uint32_t>(ValueType::f64))
      file_->fail_damaged(quote(key) + " has the unknown type " + std::to_string(id));
    return static_cast<ValueType>(id);
  }

  template <class T>
  Gguf::Value numbers_of(std::uint64_t items) {
    require(items * sizeof(T));
    std::vector<T> stored(items);
    for (T& item : stored) item = number<T>();
    if constexpr (std::is_integral_v<T>) {
      if (std::ranges::all_of(stored, [](T x) { return std::in_range<std::int64_t>(x); }))
        return std::vector<std::int64_t>(stored.begin(), stored.end());
    }
    return std::vector<double>(stored.begin(), stored.end());
  }

  Gguf::Value numbers(ValueType type, std::uint64_t items) {
    switch (type) {
      case ValueType::i8: return numbers_of<std::int8_t>(items);
      case ValueType::u16: return numbers_of<std::uint16_t>(items);
      case ValueType::i16: return numbers_of<std::int16_t>(items);
      case ValueType::u32: return numbers_of<std::uint32_t>(items);
      case ValueType::i32: return numbers_of<std::int32_t>(items);
      case ValueType::u64: return numbers_of<std::uint64_t>(items);
      case ValueType::i64: return numbers_of<std::int64_t>(items);
      case ValueType::f32: return numbers_of<float>(items);
      case ValueType::f64: return numbers_of<double>(items);
      default: return numbers_of<std::uint8_t>(items);
    }
  }

  InputFile* file_;
  HeaderBudget* budget_;
  std::uint64_t position_ = 0, buffered_from_ = 0;
  std::string buffer_;
};

void check_version(std::uint32_t version, const Source& file) {
  if (version == 2 || version == 3) return;
  if (version != 0 && version % 0x10000 == 0)
    file.fail(ErrorKind::format, "is a big-endian GGUF file; convert it to little-endian");
  file.fail(ErrorKind::format,
            "has version " + std::to_string(version) + " of GGUF, but lt reads 2 and 3");
}

/// Its range of bytes still counts from the start of the elements.
GgufTensor read_tensor(Reader& reader, const Source& file) {
  Entry entry{.name = reader.text()};
  const auto refuse = [&](const std::string& problem) {
    file.fail_damaged("the tensor " + quote(entry.name) + " " + problem);
  };
  const auto rank = reader.number<std::uint32_t>();
  if (rank > kMostDimensions)
    refuse("has " + std::to_string(rank) + " dimensions, over the limit of 16");
  entry.sizes.resize(rank);
  for (std::uint32_t i = rank; i-- > 0;) entry.sizes[i] = reader.number<std::int64_t>();
  if (std::ranges::any_of(entry.sizes, [](std::int64_t size) { return size < 0; }) ||
      !byte_count(entry.sizes, 64))
    refuse("is too large");
  const std::uint64_t elements = byte_count(entry.sizes, 8).value_or(0);

  const auto id = reader.number<std::uint32_t>();
  const GgufType* type = find_gguf_type(id);
  entry.type_name = type != nullptr ? std::string(type->name) : "type " + std::to_string(id);
  entry.begin = entry.end = reader.number<std::uint64_t>();
  if (entry.begin > INT64_MAX / 2) refuse("begins beyond any file");
  if (type == nullptr) return {std::move(entry)};

  entry.dtype = type->dtype;
  if (type->dtype) entry.end += elements * size_of(*type->dtype);
  if (const BlockFormat* blocks = type->blocks) {
    if (rank == 0 || entry.sizes.back() % blocks->elements != 0)
      refuse("has rows that are not whole blocks of " + entry.type_name);
    entry.end += elements / blocks->elements * blocks->bytes;
  }
  return {std::move(entry), type->blocks};
}

std::uint64_t alignment_of(const Gguf::Metadata& metadata, const Source& file) {
  const auto found = metadata.find("general.alignment");
  if (found == metadata.end()) return kDefaultAlignment;
  const auto* alignment = std::get_if<std::int64_t>(&found->second);
  if (alignment == nullptr || *alignment < 1 || !std::in_range<std::uint32_t>(*alignment))
    file.fail_damaged("general.alignment must be a positive integer of 32 bits");
  return *alignment;
}

void place_tensors(GgufHeader& header, std::uint64_t start, const Source& file) {
  std::vector<const Entry*> filled;
  for (auto& [name, tensor] : header.tensors) {
    Entry& entry = tensor.entry;
    entry.begin += start;
    entry.end += start;
    if (entry.bytes() > 0) filled.push_back(&entry);
    if (entry.end > file.size())
      file.fail_truncated("the tensor " + quote(name) + " needs " + std::to_string(entry.end));
  }
  std::ranges::sort(filled, {}, &Entry::begin);
  for (std::size_t i = 1; i < filled.size(); ++i) {
    if (filled[i]->begin < filled[i - 1]->end)
      file.fail_damaged("the tensors " + quote(filled[i - 1]->name) + " and " +
                        quote(filled[i]->name) + " overlap");
  }
}

}  // namespace

GgufHeader read_gguf_header(InputFile& file, HeaderBudget& budget) {
  if (!file.start().starts_with("GGUF")) refuse_format(file, "a GGUF file");
  Reader reader(file, budget);
  reader.number<std::uint32_t>();
  check_version(reader.number<std::uint32_t>(), file);
  // The shortest description of a tensor, and the shortest pair.
  const std::uint64_t tensors = reader.count(24, 0);
  const std::uint64_t pairs = reader.count(13, 0);

  GgufHeader header;
  for (std::uint64_t i = 0; i < pairs; ++i) {
    const std::string key = reader.text();
    budget.charge(key, {}, file);
    if (!header.metadata.emplace(key, reader.value(key)).second)
      file.fail_damaged("the key " + quote(key) + " comes twice");
  }
  for (std::uint64_t i = 0; i < tensors; ++i) {
    GgufTensor tensor = read_tensor(reader, file);
    budget.charge(tensor.entry, file);
    const std::string name = tensor.entry.name;
    if (!header.tensors.emplace(name, std::move(tensor)).second)
      file.fail_damaged("the tensor " + quote(name) + " comes twice");
  }
  const std::uint64_t alignment = alignment_of(header.metadata, file);
  place_tensors(header, (reader.position() + alignment - 1) / alignment * alignment, file);
  return header;
}

}  // namespace lt::io

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "kernels/memory.h"
#include "kernels/rows/for_each_row.h"

namespace lt::kernels {
namespace {

/// Below this, comparing beats counting.
constexpr std::size_t kRadixFrom = 256;

struct Entry {
  std::uint64_t key;
  std::int64_t position;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

/// An unsigned number of the same width that orders as the element does.
template <class T>
auto key_of(T value) {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Key kSign = Key{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return static_cast<Key>(~Key{0});
    const auto bits = std::bit_cast<Key>(value + 0);  // The two zeros are equal.
    return static_cast<Key>((bits & kSign) != 0 ? ~bits : bits | kSign);
  } else {
    return static_cast<Key>(std::bit_cast<Key>(value) ^ kSign);
  }
}

/// A byte at a time from the lowest, passing over bytes that all keys share. Returns the span that
/// holds the result.
std::span<Entry> radix_sort(std::span<Entry> entries, std::span<Entry> spare) {
  std::uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.key ^ entries.front().key;
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if (((differing >> shift) & 0xFFU) == 0) continue;
    std::array<std::size_t, 256> starts{};
    for (const Entry& entry : entries) ++starts[(entry.key >> shift) & 0xFFU];
    std::size_t total = 0;
    for (std::size_t& start : starts) total += std::exchange(start, total);
    for (const Entry& entry : entries) spare[starts[(entry.key >> shift) & 0xFFU]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

void write_order(std::span<Entry> entries, std::span<Entry> spare, std::span<std::int64_t> out) {
  if (out.size() * 16 < entries.size()) {
    std::partial_sort(entries.begin(), entries.begin() + std::ssize(out), entries.end());
  } else if (entries.size() < kRadixFrom) {
    std::sort(entries.begin(), entries.end());  // NOLINT(modernize-use-ranges): only `<` exists.
  } else {
    entries = radix_sort(entries, spare);
  }
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = entries[i].position;
}

}  // namespace

double argsort_working_bytes(double length) { return 2 * length * sizeof(Entry); }

void argsort(const Rows& rows, std::int64_t count, bool descending, std::int64_t* out,
             int threads) {
  const auto length = static_cast<std::size_t>(rows.sizes.back());
  const std::int64_t stride = rows.x.strides.back();
  for_each_row(rows, 20, threads, [&]<class T>(const T* in, std::int64_t row) {
    // A thread keeps its scratch memory for good, so a long row takes its own.
    const std::size_t bytes = 2 * length * sizeof(Entry);
    const Block own = length > 32768 ? Block(bytes) : Block();
    auto* entries = reinterpret_cast<Entry*>(
        own.size() != 0 ? own.data() : thread_scratch(ScratchUse::loop, bytes));
    for (std::int64_t i = 0; std::cmp_less(i, length); ++i) {
      const auto key = key_of(in[i * stride]);
      entries[i] = {descending ? ~key : key, i};
    }
    write_order({entries, length}, {entries + length, length},
                {out + (row * count), static_cast<std::size_t>(count)});
  });
}

}  // namespace lt::kernels

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "kernels/rows/for_each_row.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

/// Below this length, a comparison sort is faster than a radix sort.
constexpr std::size_t kRadixFrom = 256;

struct Entry {
  std::uint64_t key;
  std::int64_t position;
};

constexpr auto comes_before = [](const Entry& a, const Entry& b) {
  return a.key != b.key ? a.key < b.key : a.position < b.position;
};

/// An unsigned number of the same width that orders as the element does.
template <class T>
auto key_of(T value) {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Key kSign = Key{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return static_cast<Key>(~Key{0});
    const auto bits = std::bit_cast<Key>(value + 0);  // The two zeros are equal.
    const Key negative = bits >> ((8 * sizeof(T)) - 1);
    return static_cast<Key>(bits ^ (-negative | kSign));
  } else {
    return static_cast<Key>(std::bit_cast<Key>(value) ^ kSign);
  }
}

/// An LSD radix sort on bytes, which skips the bytes that all keys share. Returns whichever span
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
    for (std::int64_t i = 0; i < std::ssize(entries); ++i) {
      poll_stop(i);
      spare[starts[(entries[i].key >> shift) & 0xFFU]++] = entries[i];
    }
    std::swap(entries, spare);
  }
  return entries;
}

/// One row, as entries whose keys rise in the order that is wanted.
template <class T>
struct Keys {
  Entry operator[](std::int64_t i) const {
    const auto key = key_of(value(i));
    return {descending ? ~key : key, i};
  }
  T value(std::int64_t i) const { return first[i * stride]; }

  const T* first;
  std::int64_t stride, length;
  bool descending;
};

/// Selects the `best.size()` entries that sort first with a heap, and leaves them sorted in `best`.
template <class T>
void top_k(const Keys<T> row, std::span<Entry> best) {
  for (std::int64_t i = 0; i < std::ssize(best); ++i) best[i] = row[i];
  std::ranges::make_heap(best, comes_before);
  T worst = row.value(best.front().position);
  for (std::int64_t i = std::ssize(best); i < row.length; ++i) {
    poll_stop(i);
    // Comparing values is cheaper than computing keys, and rejects most entries unless one is NaN.
    if (row.descending ? row.value(i) <= worst : row.value(i) >= worst) continue;
    if (row[i].key >= best.front().key) continue;
    std::ranges::pop_heap(best, comes_before);
    best.back() = row[i];
    std::ranges::push_heap(best, comes_before);
    worst = row.value(best.front().position);
  }
  for (std::int64_t left = std::ssize(best); left > 1; --left) {
    poll_stop(left);
    std::ranges::pop_heap(best.first(left), comes_before);
  }
}

}  // namespace

double argsort_working_bytes(double length) { return 2 * length * sizeof(Entry); }

void argsort(const Rows& rows, std::int64_t count, bool descending, std::int64_t* out,
             int threads) {
  if (count == 0) return;
  const std::int64_t length = rows.sizes.back();
  const std::int64_t stride = rows.x.strides.back();
  const bool few = count * 16 < length;
  for_each_row(rows, few ? 2 : 20, threads, [=]<class T>(Row<T> row) {
    const Keys<T> keys{row.first, stride, length, descending};
    // A thread never frees its scratch memory, so a long row allocates a block of its own.
    const std::size_t size = few ? count : length;
    const std::size_t bytes = 2 * size * sizeof(Entry);
    const Block own = size > 32768 ? Block(bytes) : Block();
    std::span entries(reinterpret_cast<Entry*>(
                          own.size() != 0 ? own.data() : thread_scratch(ScratchUse::loop, bytes)),
                      size);
    if (few) {
      top_k(keys, entries);
    } else {
      for (std::int64_t i = 0; i < length; ++i) {
        poll_stop(i);
        entries[i] = keys[i];
      }
      if (size < kRadixFrom) {
        std::ranges::sort(entries, comes_before);
      } else {
        entries = radix_sort(entries, {entries.data() + size, size});
      }
    }
    std::ranges::transform(entries.first(count), out + (row.number * count), &Entry::position);
  });
}

}  // namespace lt::kernels

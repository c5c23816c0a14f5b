#include "kernels/select/vector_loops.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/select/vector_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t kWord = 64;

/// A bit for each of 64 flags.
HWY_INLINE std::uint64_t word_of(const std::uint8_t* flags) {
  const hn::CappedTag<std::uint8_t, kWord> d;
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < kWord; i += hn::Lanes(d)) {
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(d, hn::Ne(hn::LoadU(d, flags + i), hn::Zero(d)), bits.data());
    word |= std::bit_cast<std::uint64_t>(bits) << i;
  }
  return word;
}

std::int64_t target_count_run(const Dense& mask) {
  const auto* flags = static_cast<const std::uint8_t*>(mask.data);
  std::int64_t count = 0;
  std::int64_t i = 0;
  for (; i + kWord <= mask.size; i += kWord) count += std::popcount(word_of(flags + i));
  for (; i < mask.size; ++i) count += flags[i];
  return count;
}

/// Writes `first` plus the positions of the set bits. It may overwrite up to 64 elements of `out`.
HWY_INLINE void compact_word(std::uint64_t word, std::int64_t first, std::int64_t* out) {
  // A fixed number of steps for a sparse word leaves no branch to mispredict.
  constexpr int kSparse = 8;
  if (std::popcount(word) <= kSparse) {
    for (int i = 0; i < kSparse; ++i, word &= word - 1) out[i] = first + std::countr_zero(word);
    return;
  }
  const hn::CappedTag<std::int64_t, 8> d;
  const std::size_t lanes = hn::Lanes(d);
  auto positions = hn::Add(hn::Iota(d, 0), hn::Set(d, first));
  for (std::size_t i = 0; i < kWord; i += lanes) {
    const auto bits = std::bit_cast<std::array<std::uint8_t, 8>>((word >> i) & ((1U << lanes) - 1));
    const auto chosen = hn::LoadMaskBits(d, bits.data());
    hn::StoreU(hn::Compress(positions, chosen), d, out);
    out += hn::CountTrue(d, chosen);
    positions = hn::Add(positions, hn::Set(d, static_cast<std::int64_t>(lanes)));
  }
}

void target_compact_run(const Dense& mask, std::int64_t first, std::span<std::int64_t> out) {
  const auto* flags = static_cast<const std::uint8_t*>(mask.data);
  std::int64_t* next = out.data();
  const std::int64_t* end = next + out.size();
  std::int64_t i = 0;
  for (; i + kWord <= mask.size && next < end; i += kWord) {
    std::uint64_t word = word_of(flags + i);
    if (word == 0) continue;
    if (end - next >= kWord) {
      compact_word(word, first + i, next);
      next += std::popcount(word);
      continue;
    }
    for (; word != 0 && next < end; word &= word - 1) *next++ = first + i + std::countr_zero(word);
  }
  for (; i < mask.size && next < end; ++i) {
    if (flags[i] != 0) *next++ = first + i;
  }
}

template <class T>
HWY_INLINE Extremes extremes_as(std::span<const T> x) {
  T lowest = x[0];
  T highest = x[0];
  for (const T value : x) {
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
  }
  return {lowest, highest};
}

Extremes target_extremes_of_run(const Dense& x) {
  return x.dtype == i32 ? extremes_as(x.as<std::int32_t>()) : extremes_as(x.as<std::int64_t>());
}

template <class T>
HWY_INLINE T smaller(T a, T b) {
  return b < a ? b : a;
}
template <class T>
HWY_INLINE T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
HWY_INLINE bool last_overlaps_as(const BoxColumns<T>& boxes, T threshold) {
  const T* x1 = boxes.data;
  const T* y1 = x1 + boxes.stride;
  const T* x2 = y1 + boxes.stride;
  const T* y2 = x2 + boxes.stride;
  const T* area = y2 + boxes.stride;
  const std::int64_t last = boxes.count - 1;
  for (std::int64_t block = 0; block < last; block += kWord) {
    const std::int64_t end = std::min(block + kWord, last);
    int found = 0;
    for (std::int64_t i = block; i < end; ++i) {
      const T width = larger(T{0}, smaller(x2[i], x2[last]) - larger(x1[i], x1[last]));
      const T height = larger(T{0}, smaller(y2[i], y2[last]) - larger(y1[i], y1[last]));
      const T shared = width * height;
      found |= static_cast<int>(shared / (area[i] + area[last] - shared) > threshold);
    }
    if (found != 0) return true;
  }
  return false;
}

bool target_overlaps_f32(const BoxColumns<float>& boxes, float threshold) {
  return last_overlaps_as(boxes, threshold);
}
bool target_overlaps_f64(const BoxColumns<double>& boxes, double threshold) {
  return last_overlaps_as(boxes, threshold);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_count_run);
HWY_EXPORT(target_compact_run);
HWY_EXPORT(target_extremes_of_run);
HWY_EXPORT(target_overlaps_f32);
HWY_EXPORT(target_overlaps_f64);

std::int64_t count_run(const Dense& mask) { return HWY_DYNAMIC_DISPATCH(target_count_run)(mask); }

void compact_run(const Dense& mask, std::int64_t first, std::span<std::int64_t> out) {
  HWY_DYNAMIC_DISPATCH(target_compact_run)(mask, first, out);
}

Extremes extremes_of_run(const Dense& x) { return HWY_DYNAMIC_DISPATCH(target_extremes_of_run)(x); }

bool last_overlaps(const BoxColumns<float>& boxes, float threshold) {
  return HWY_DYNAMIC_DISPATCH(target_overlaps_f32)(boxes, threshold);
}

bool last_overlaps(const BoxColumns<double>& boxes, double threshold) {
  return HWY_DYNAMIC_DISPATCH(target_overlaps_f64)(boxes, threshold);
}

}  // namespace lt::kernels
#endif

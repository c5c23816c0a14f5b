#include "kernels/scatter/scatter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "base/half.h"
#include "kernels/scatter/batches.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

using ir::Combine;

template <class T>
T combined(Combine combine, T a, T b) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, T, std::uint64_t>;  // Wraps.
  switch (combine) {
    case Combine::add: return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    case Combine::multiply: return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    // In this order they are one instruction and a branch that is never mispredicted.
    case Combine::minimum: {
      const T least = a < b ? a : b;
      return std::isnan(a) ? a : least;
    }
    default: {
      const T greatest = a > b ? a : b;
      return std::isnan(a) ? a : greatest;
    }
  }
}

/// Sets each element of the batch's runs to `Merge` of itself and its term.
template <class T, T (*Merge)(T, T)>
void merge_batch(Runs runs, const RunBatch& batch, const void* source, void* target) {
  const std::int64_t* starts = &runs.starts[batch.first];
  const T* terms = static_cast<const T*>(source) + (batch.first * runs.length) + batch.part.begin;
  T* places = static_cast<T*>(target) + batch.part.begin;
  if (runs.length == 1) {
    for (const std::uint16_t i : batch.picks)
      places[starts[i]] = Merge(places[starts[i]], terms[i]);
    return;
  }
  const std::int64_t count = batch.part.size();
  for (const std::uint16_t i : batch.picks) {
    const T* __restrict from = terms + (i * runs.length);
    T* __restrict to = places + starts[i];
    for (std::int64_t j = 0; j < count; ++j) to[j] = Merge(to[j], from[j]);
  }
}

using MergeBatch = void (*)(Runs, const RunBatch&, const void*, void*);

template <class T>
T replaced(T /*old*/, T term) {
  return term;
}

template <Combine How, class T>
T merged(T a, T b) {
  return combined(How, a, b);
}

template <Combine How, auto Widen, auto Narrow>
std::uint16_t merged_halves(std::uint16_t a, std::uint16_t b) {
  return Narrow(combined(How, Widen(a), Widen(b)));
}

/// Sums and products wrap alike with and without a sign, so they take `Unsigned`.
template <class T, class Unsigned = T>
MergeBatch merger(Combine combine) {
  switch (combine) {
    case Combine::add: return merge_batch<Unsigned, merged<Combine::add>>;
    case Combine::multiply: return merge_batch<Unsigned, merged<Combine::multiply>>;
    case Combine::minimum: return merge_batch<T, merged<Combine::minimum>>;
    default: return merge_batch<T, merged<Combine::maximum>>;
  }
}

template <auto Widen, auto Narrow>
MergeBatch extreme_of_halves(Combine combine) {
  return combine == Combine::minimum
             ? merge_batch<std::uint16_t, merged_halves<Combine::minimum, Widen, Narrow>>
             : merge_batch<std::uint16_t, merged_halves<Combine::maximum, Widen, Narrow>>;
}

MergeBatch merger(DType dtype, Combine combine) {
  if (combine == Combine::replace) {
    switch (size_of(dtype)) {
      case 1: return merge_batch<std::uint8_t, replaced>;
      case 2: return merge_batch<std::uint16_t, replaced>;
      case 4: return merge_batch<std::uint32_t, replaced>;
      default: return merge_batch<std::uint64_t, replaced>;
    }
  }
  switch (dtype) {
    // A sum of booleans is their maximum.
    case boolean: return merger<std::uint8_t>(combine == Combine::add ? Combine::maximum : combine);
    case u8: return merger<std::uint8_t>(combine);
    case i8: return merger<std::int8_t, std::uint8_t>(combine);
    case i16: return merger<std::int16_t>(combine);
    case i32: return merger<std::int32_t>(combine);
    case i64: return merger<std::int64_t>(combine);
    case f16: return extreme_of_halves<f16_to_float, float_to_f16>(combine);
    case bf16: return extreme_of_halves<bf16_to_float, float_to_bf16>(combine);
    case f32: return merger<float>(combine);
    default: return merger<double>(combine);
  }
}

/// Running totals for each run, in memory that follows their number and not the target's size: a
/// hash table with linear probing, or a plain array where the runs lie close together.
class Totals {
 public:
  /// No table has more slots than this for each run.
  static constexpr std::int64_t kMostSlotsEach = 4;

  explicit Totals(Runs runs) : length_(runs.length) {
    const auto [lowest, highest] = std::ranges::minmax(runs.starts);
    lowest_ = lowest;
    std::int64_t count = highest - lowest + length_;
    if (count > kMostSlotsEach * runs.count() * length_) {
      const std::size_t slots = std::bit_ceil(2 * runs.starts.size());
      key_block_ = Block(slots * sizeof(std::int64_t));
      keys_ = {key_block_.data<std::int64_t>(), slots};
      std::ranges::fill(keys_, kFree);
      for (std::int64_t i = 0; i < runs.count(); ++i) {
        poll_stop(i);
        keys_[slot_of(runs.starts[i])] = runs.starts[i];
      }
      count = std::ssize(keys_) * length_;
    }
    totals_ = Block(count * sizeof(float));
  }

  float* of_run(std::int64_t start) const {
    return totals_.data<float>() + (keys_.empty() ? start - lowest_ : slot_of(start) * length_);
  }

 private:
  static constexpr std::int64_t kFree = -1;

  std::int64_t slot_of(std::int64_t start) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
    std::size_t slot = (start * kGoldenRatio) >> (64 - std::countr_zero(keys_.size()));
    while (keys_[slot] != start && keys_[slot] != kFree) slot = (slot + 1) & (keys_.size() - 1);
    return static_cast<std::int64_t>(slot);
  }

  std::int64_t length_, lowest_;
  Block totals_, key_block_;
  std::span<std::int64_t> keys_;
};

template <auto Widen, auto Narrow>
void accumulate_halves(Combine combine, Runs runs, const void* source, void* target, int threads) {
  const Totals totals(runs);
  const auto for_each = [&](const auto& visit) {
    for_each_batch(runs, sizeof(std::uint16_t), threads, [&](const RunBatch& batch) {
      for (const std::uint16_t pick : batch.picks) {
        const std::int64_t i = batch.first + pick;
        float* total = totals.of_run(runs.starts[i]);
        auto* place = static_cast<std::uint16_t*>(target) + runs.starts[i];
        const auto* term = static_cast<const std::uint16_t*>(source) + (i * runs.length);
        for (std::int64_t j = batch.part.begin; j < batch.part.end; ++j)
          visit(total[j], place[j], term[j]);
      }
    });
  };
  for_each([](float& total, auto& place, auto /*term*/) { total = Widen(place); });
  for_each([combine](float& total, auto& /*place*/, auto term) {
    total = combine == Combine::add ? total + Widen(term) : total * Widen(term);
  });
  for_each([](float& total, auto& place, auto /*term*/) { place = Narrow(total); });
}

template <class T>
void gather_elements(Runs runs, const void* source, void* out) {
  std::ranges::transform(runs.starts, static_cast<T*>(out),
                         [&](std::int64_t at) { return static_cast<const T*>(source)[at]; });
}

}  // namespace

void scatter(DType dtype, Combine combine, Runs runs, const void* source, void* target,
             int threads) {
  if (runs.count() == 0 || runs.length == 0) return;
  if (accumulates_wider(dtype, combine)) {
    const auto accumulate = dtype == f16 ? accumulate_halves<f16_to_float, float_to_f16>
                                         : accumulate_halves<bf16_to_float, float_to_bf16>;
    return accumulate(combine, runs, source, target, threads);
  }
  const MergeBatch merge = merger(dtype, combine);
  for_each_batch(runs, size_of(dtype), threads,
                 [&](const RunBatch& batch) { merge(runs, batch, source, target); });
}

double scatter_working_bytes(double elements) {
  return elements * Totals::kMostSlotsEach * (sizeof(std::int64_t) + sizeof(float));
}

void gather(DType dtype, Runs runs, const void* source, void* out) {
  const std::size_t size = size_of(dtype);
  if (runs.length != 1) {
    for (std::int64_t i = 0; i < runs.count(); ++i) {
      std::memcpy(static_cast<std::byte*>(out) + (i * runs.length * size),
                  static_cast<const std::byte*>(source) + (runs.starts[i] * size),
                  runs.length * size);
    }
    return;
  }
  switch (size) {
    case 1: return gather_elements<std::uint8_t>(runs, source, out);
    case 2: return gather_elements<std::uint16_t>(runs, source, out);
    case 4: return gather_elements<std::uint32_t>(runs, source, out);
    default: return gather_elements<std::uint64_t>(runs, source, out);
  }
}

}  // namespace lt::kernels

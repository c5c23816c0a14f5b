#include "runtime/lazy/size_history.h"

#include <algorithm>

namespace lt::runtime {
namespace {

/// Fewer different sizes may be the layers of a model, and say little about how sizes are related.
constexpr std::size_t kLeastSamples = 4;
constexpr std::size_t kMostSamples = 12;
constexpr int kMostFailures = 8;
/// Past this, the history starts afresh.
constexpr std::size_t kMostNumbers = 1 << 19;
/// What a family weighs in numbers.
constexpr std::size_t kFamilyWeight = 64;

}  // namespace

std::optional<SizeHistory::Match> SizeHistory::pattern_for(FamilyId id, const ir::Graph& recorded,
                                                           const SizeSample& sample) {
  const std::scoped_lock lock(mutex_);
  if (numbers_ > kMostNumbers) {
    families_.clear();
    numbers_ = 0;
  }
  const auto [entry, is_new] = families_.try_emplace(id);
  Family& family = entry->second;
  if (is_new) numbers_ += kFamilyWeight;
  if (family.failures >= kMostFailures) return {};
  const auto match = [&]() -> std::optional<Match> {
    std::optional<std::vector<std::int64_t>> slots = family.pattern->match(sample.numbers);
    if (!slots) return {};
    return Match{family.pattern, std::move(*slots)};
  };
  if (family.pattern) {
    if (std::optional<Match> found = match()) return found;
  }
  add_sample(family, sample.numbers);
  if (family.samples.size() < kLeastSamples) return {};
  family.pattern = std::make_shared<const SizePattern>(recorded, sample.rests, family.samples);
  return match();
}

void SizeHistory::add_sample(Family& family, const SizeNumbers& numbers) {
  std::erase_if(family.samples, [&](const SizeNumbers& other) {
    return other == numbers || other.size() != numbers.size();
  });
  if (family.samples.size() == kMostSamples) family.samples.erase(family.samples.begin());
  family.samples.push_back(numbers);
  numbers_ += numbers.size();
}

void SizeHistory::note_outcome(FamilyId id, bool has_saved_compile) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = families_.find(id); found != families_.end()) {
    int& failures = found->second.failures;
    failures = std::max(failures + (has_saved_compile ? -1 : 1), 0);
  }
}

void SizeHistory::clear() {
  const std::scoped_lock lock(mutex_);
  families_.clear();
  numbers_ = 0;
}

}  // namespace lt::runtime

#include "record/graphs/snapshot.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/ensure.h"
#include "ir/primitives/structural.h"
#include "record/cell.h"
#include "record/measure.h"

namespace lt::record {
namespace {

using Entry = Snapshot::Entry;

/// Calls `visit` with what `Reach::evaluation` adds for a pending value.
template <class Visit>
void for_each_companion(const ir::Operation& operation, std::span<const ValueRef> inputs,
                        const Visit& visit) {
  for_each_symbolic(operation, [&](const Dim& size) { for_each_pending_measure(size, visit); });
  if (operation.op != prim::result) return;
  for (const ValueRef& sibling : inputs[0]->derived()) {
    if (sibling->state() == Value::State::pending &&
        sibling->operation().as<ir::Result>().cost <= operation.as<ir::Result>().cost)
      visit(sibling);
  }
}

/// Everything reachable, in no useful order. If another evaluation has taken a buffer from under
/// this one, that value is put in `taken` and the result is useless.
std::vector<Entry> explore(std::span<const ValueRef> wanted, Snapshot::Reach reach, TraceId since,
                           std::vector<int>& roots, ValueRef& taken) {
  std::vector<Entry> found;
  std::unordered_map<const Value*, int> positions;
  const auto position_of = [&](const ValueRef& value) {
    const auto [entry, fresh] = positions.emplace(value.get(), static_cast<int>(found.size()));
    if (fresh) found.push_back({value});
    return entry->second;
  };
  roots.clear();
  std::ranges::transform(wanted, std::back_inserter(roots), position_of);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i].is_outside = found[i].value->trace() < since;
    if (found[i].is_outside) continue;
    Value::Contents contents = found[i].value->contents();
    if (contents.state == Value::State::lost) fail_lost();
    if (contents.state > Value::State::ready) {
      taken = found[i].value;
      break;
    }
    std::vector<int> inputs(contents.inputs.size());
    std::ranges::transform(contents.inputs, inputs.begin(), position_of);
    if (reach == Snapshot::Reach::evaluation && contents.state == Value::State::pending &&
        !contents.is_dropped) {
      for_each_companion(found[i].value->operation(), contents.inputs,
                         [&](const ValueRef& value) { roots.push_back(position_of(value)); });
    }
    found[i].inputs = std::move(inputs);
    found[i].buffer = std::move(contents.buffer);
    found[i].fallback = contents.fallback;
    found[i].is_dropped = contents.is_dropped;
  }
  return found;
}

}  // namespace

Snapshot::Snapshot(std::span<const ValueRef> wanted, Reach reach, TraceId since) {
  std::vector<Entry> found;
  for (ValueRef earlier;;) {
    ValueRef taken;
    found = explore(wanted, reach, since, roots, taken);
    if (!taken) break;
    ensure(taken != earlier, "a buffer was overwritten while something still needed it");
    taken->wait_for_claim();
    earlier = taken->state() == Value::State::replaced ? std::move(taken) : nullptr;
  }

  std::vector<int> pending;
  for (int i = 0; i < std::ssize(found); ++i) {
    if (!found[i].buffer && !found[i].is_outside) pending.push_back(i);
  }
  std::ranges::sort(pending, {}, [&](int i) { return std::pair(found[i].value->sequence(), i); });
  std::vector<int> moved(found.size(), -1);
  entries.reserve(found.size());
  const auto place = [&](int& i) {
    if (moved[i] < 0) {
      moved[i] = static_cast<int>(entries.size());
      entries.push_back(std::move(found[i]));
    }
    i = moved[i];
  };
  for (int i : pending) {
    std::ranges::for_each(found[i].inputs, place);
    place(i);
  }
  std::ranges::for_each(roots, place);
}

}  // namespace lt::record

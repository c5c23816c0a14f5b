#include "runtime/insight/findings.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "runtime/insight/compile_history.h"
#include "runtime/insight/text.h"
#include "runtime/settings.h"

namespace lt::runtime {
namespace {

/// Fewer are not yet a loop.
constexpr std::int64_t kEvaluationsThatMatter = 10;

struct Ledger {
  struct Fallen {
    std::int64_t count = 0;
    std::string reason;
  };

  std::mutex mutex;
  std::map<Place, CompileHistory> compiles;
  std::map<Place, std::int64_t> evaluations;
  std::map<Place, Fallen> fallbacks;
};

Ledger& ledger() {
  static Ledger& instance = *new Ledger();  // Never destroyed: it is read while the process exits.
  return instance;
}

/// `eval` says what is meant, a function must have its arguments, and a write to external memory
/// must land.
bool is_deliberate(std::string_view operation) {
  return operation == "eval" || operation == "Function" || operation == "compile" ||
         operation == "share" || operation.ends_with('_');
}

std::string evaluation_text(const Place& place, std::int64_t count) {
  const std::string start =
      place.operation + " forced an evaluation " + std::to_string(count) + " times";
  constexpr std::array kReaders = {"item", "to_vector", "operator<<", "span", "bytes", "allclose"};
  if (std::ranges::count(kReaders, place.operation) != 0)
    return start +
           ". In a loop, that is one on every iteration: keep the value in a tensor, and read it "
           "afterwards.";
  return start +
         ": it needed a size as a number, or too much was pending. Pass on dim() or shape(), and "
         "call eval where it suits you.";
}

}  // namespace

void note_compile(const ir::Graph& graph, const Sites& sites, Clock::time_point start) {
  const Clock::time_point end = Clock::now();
  ++counters().compiles;
  counters().compile_nanoseconds += std::chrono::nanoseconds(end - start).count();
  if (is_profiling()) profile_compile(current_site(), start, end);
  const std::scoped_lock lock(ledger().mutex);
  ledger().compiles[Place(current_site())].add(graph, sites,
                                               std::chrono::duration<double>(end - start).count());
}

void note_evaluation(const Site& site) {
  if (is_deliberate(site.operation)) return;
  const Place place(site);
  const std::scoped_lock lock(ledger().mutex);
  ++ledger().evaluations[place];
}

void note_fallback(const Site& site, const std::string& reason) {
  const Place place(site);
  const std::scoped_lock lock(ledger().mutex);
  Ledger::Fallen& fallen = ledger().fallbacks[place];
  fallen.reason = reason;
  ++fallen.count;
}

std::vector<Finding> findings() {
  const InsideLibrary inside;
  std::array<std::vector<Finding>, 3> by_kind;
  const auto add = [&](Finding::Kind kind, const Place& place, std::int64_t count,
                       std::string text) {
    by_kind[static_cast<int>(kind)].push_back(
        {kind, place.operation, place.file, place.line, count, std::move(text)});
  };
  const std::scoped_lock lock(ledger().mutex);
  for (const auto& [place, history] : ledger().compiles) {
    if (std::optional<Finding> found = history.finding(place))
      by_kind[0].push_back(std::move(*found));
  }
  for (const auto& [place, count] : ledger().evaluations) {
    if (count >= kEvaluationsThatMatter)
      add(Finding::Kind::evaluations, place, count, evaluation_text(place, count));
  }
  for (const auto& [place, fallen] : ledger().fallbacks) {
    add(Finding::Kind::fallbacks, place, fallen.count,
        place.operation + " ran on the CPU " + counted(fallen.count, "time") + ", because " +
            printable(fallen.reason) + ". lt::examine lists the transfers that this costs.");
  }
  std::size_t most = 0;
  for (std::vector<Finding>& list : by_kind) {
    std::ranges::sort(list, [](const Finding& a, const Finding& b) {
      return std::tie(b.count, a.file, a.line) < std::tie(a.count, b.file, b.line);
    });
    most = std::max(most, list.size());
  }
  std::vector<Finding> all;
  for (std::size_t rank = 0; rank < most; ++rank) {
    for (std::vector<Finding>& list : by_kind) {
      if (rank < list.size()) all.push_back(std::move(list[rank]));
    }
  }
  return all;
}

}  // namespace lt::runtime

#include "runtime/diagnostics/findings.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "runtime/diagnostics/compile_history.h"
#include "runtime/diagnostics/text.h"
#include "runtime/process/settings.h"

namespace lt::runtime {
namespace {

/// Fewer are not yet a loop.
constexpr std::int64_t kEvaluationsThatMatter = 10;

struct Statistics {
  struct Fallen {
    std::int64_t count = 0;
    std::string reason;
  };

  std::mutex mutex;
  std::map<Place, CompileHistory> compiles;
  std::map<Place, std::int64_t> evaluations;
  std::map<Place, Fallen> fallbacks;
};

Statistics& statistics() {
  static Statistics& instance =
      *new Statistics();  // Never destroyed: it is read while the process exits.
  return instance;
}

/// `eval` says what is meant, a function must have its arguments, and a write to external memory
/// must take effect at once.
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

void note_compile(const ir::Graph& graph, const record::Sites& sites, Clock::time_point start) {
  const Clock::time_point end = Clock::now();
  ++counters().compiles;
  counters().compile_nanoseconds += std::chrono::nanoseconds(end - start).count();
  if (is_profiling()) profile_compile(record::current_site(), start, end);
  const std::scoped_lock lock(statistics().mutex);
  statistics().compiles[Place(record::current_site())].add(
      graph, sites, std::chrono::duration<double>(end - start).count());
}

void note_evaluation(const record::Site& site) {
  if (is_deliberate(site.operation)) return;
  const Place place(site);
  const std::scoped_lock lock(statistics().mutex);
  ++statistics().evaluations[place];
}

void note_fallback(const record::Site& site, const std::string& reason) {
  const Place place(site);
  const std::scoped_lock lock(statistics().mutex);
  Statistics::Fallen& fallen = statistics().fallbacks[place];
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
  const std::scoped_lock lock(statistics().mutex);
  for (const auto& [place, history] : statistics().compiles) {
    if (std::optional<Finding> found = history.finding(place))
      by_kind[0].push_back(std::move(*found));
  }
  for (const auto& [place, count] : statistics().evaluations) {
    if (count >= kEvaluationsThatMatter)
      add(Finding::Kind::evaluations, place, count, evaluation_text(place, count));
  }
  for (const auto& [place, fallen] : statistics().fallbacks) {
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

#include "runtime/diagnostics/profile.h"

#include <lt/explain.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

#include "runtime/diagnostics/text.h"

namespace lt {
namespace runtime {
namespace {

constexpr std::size_t kMostEvents = 250'000;
/// Lazy code with ever new shapes has ever new kernels. Past this, their results are not told
/// apart.
constexpr std::size_t kMostKernels = 10'000;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

/// Guards every profile, and the list of those that run.
std::mutex mutex;

std::vector<Profile*>& running() {
  static auto& profiles = *new std::vector<Profile*>();  // The host may evaluate while it exits.
  return profiles;
}

}  // namespace

class Profile {
 public:
  /// A name, a scope, a result and source lines.
  using Label = std::array<std::string, 4>;

  void add_event(Label label, const ir::Work& work, Clock::time_point start,
                 Clock::time_point end) {
    if (events_.size() == kMostEvents) return;
    const Label* shared = &*labels_.insert(std::move(label)).first;
    events_.push_back({shared, gettid(), seconds(start - start_), seconds(end - start), work});
  }

  void add_step(const Caption& caption, const ir::Work& work, Clock::time_point start,
                Clock::time_point end) {
    add_event({caption.operators, caption.scope, caption.result, caption.source}, work, start, end);
    Label key = {caption.operators, without_numbers(caption.scope), caption.result, caption.source};
    if (kernels_.size() >= kMostKernels && !kernels_.contains(key)) key[2] = "others";
    KernelProfile& total =
        kernels_.try_emplace(key, KernelProfile{key[1], key[0], key[2], key[3]}).first->second;
    ++total.launches;
    total.seconds += seconds(end - start);
    total.bytes += work.bytes;
    total.flops += work.flops;
  }

  std::vector<KernelProfile> kernels() const {
    std::vector<KernelProfile> all;
    all.reserve(kernels_.size());
    for (const auto& entry : kernels_) all.push_back(entry.second);
    std::ranges::sort(all, std::greater(), &KernelProfile::seconds);
    return all;
  }

  std::string chrome_trace() const {
    std::string text = R"({"displayTimeUnit": "ns", "traceEvents": [)";
    for (const Event& event : events_) {
      const auto& [name, scope, result, source] = *event.label;
      text += &event == events_.data() ? "\n" : ",\n";
      text += R"({"ph": "X", "cat": "lt", "name": )" + in_quotes(name) + R"(, "pid": )" +
              std::to_string(getpid()) + R"(, "tid": )" + std::to_string(event.thread) +
              R"(, "ts": )" + fixed(std::max(event.start, 0.0) * 1e6, 3) + R"(, "dur": )" +
              fixed((event.length + std::min(event.start, 0.0)) * 1e6, 3) +
              R"(, "args": {"scope": )" + in_quotes(scope) + R"(, "result": )" + in_quotes(result) +
              R"(, "source": )" + in_quotes(source) + R"(, "bytes": )" +
              fixed(event.work.bytes, 0) + R"(, "flops": )" + fixed(event.work.flops, 0) + "}}";
    }
    return text + "\n]}\n";
  }

 private:
  struct Event {
    const Label* label;
    pid_t thread;
    double start, length;  ///< In seconds. The first may have begun before the profile did.
    ir::Work work;
  };

  Clock::time_point start_ = Clock::now();
  std::set<Label> labels_;
  std::vector<Event> events_;
  std::map<Label, KernelProfile> kernels_;
};

void profile_step(const Caption& caption, const ir::Work& work, Clock::time_point start,
                  Clock::time_point end) {
  const std::scoped_lock lock(mutex);
  for (Profile* profile : running()) profile->add_step(caption, work, start, end);
}

void profile_compile(const record::Site& site, Clock::time_point start, Clock::time_point end) {
  const std::scoped_lock lock(mutex);
  for (Profile* profile : running())
    profile->add_event({"compile", "", "", place_text(site)}, {}, start, end);
}

}  // namespace runtime

Profiler::Profiler() : profile_(std::make_shared<runtime::Profile>()) {
  const runtime::InsideLibrary inside;
  const std::scoped_lock lock(runtime::mutex);
  runtime::running().push_back(profile_.get());
  runtime::any_profiler_runs = true;
}

Profiler::~Profiler() { stop(); }

void Profiler::stop() {
  const runtime::InsideLibrary inside(std::nothrow);
  if (!runtime::InsideLibrary::is_usable()) return;
  const std::scoped_lock lock(runtime::mutex);
  std::erase(runtime::running(), profile_.get());
  runtime::any_profiler_runs = !runtime::running().empty();
}

std::vector<KernelProfile> Profiler::kernels() const {
  const runtime::InsideLibrary inside;
  const std::scoped_lock lock(runtime::mutex);
  return profile_->kernels();
}

std::string Profiler::table() const {
  const std::vector<KernelProfile> all = kernels();
  if (all.empty()) return "No kernel has run.\n";
  double total = 0;
  for (const KernelProfile& kernel : all) total += kernel.seconds;
  std::vector<runtime::Row> rows = {
      {"time", "share", "launches", "GB/s", "GFLOP/s", "scope", "operators", "result", "source"}};
  for (const KernelProfile& kernel : all) {
    const auto rate = [&](double amount) {
      return amount > 0 && kernel.seconds > 0 ? runtime::fixed(amount / kernel.seconds * 1e-9, 1)
                                              : "-";
    };
    rows.push_back({runtime::seconds_text(kernel.seconds),
                    runtime::fixed(total > 0 ? 100 * kernel.seconds / total : 0, 1) + "%",
                    std::to_string(kernel.launches), rate(kernel.bytes), rate(kernel.flops),
                    kernel.scope, kernel.operators, kernel.result, kernel.source});
  }
  return runtime::table_text(rows, "rrrrrllll");
}

std::string Profiler::chrome_trace() const {
  const runtime::InsideLibrary inside;
  const std::scoped_lock lock(runtime::mutex);
  return profile_->chrome_trace();
}

}  // namespace lt

// A report as text, JSON and Prometheus metrics.

#include <lt/report.h>

#include <array>
#include <map>
#include <ostream>

#include "runtime/diagnostics/findings.h"
#include "runtime/diagnostics/text.h"

namespace lt {
namespace {

using runtime::in_quotes;

constexpr std::size_t kMostShown = 10;

struct Counter {
  enum class Unit : std::uint8_t { events, seconds, bytes };

  std::string name;
  std::string meaning;
  Unit unit;
  double value;

  std::string number() const { return runtime::fixed(value, unit == Unit::seconds ? 6 : 0); }
};

std::vector<Counter> counters_of(const Metrics& m) {
  using enum Counter::Unit;
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  return {{"compiles", "compiles", events, real(m.compiles)},
          {"compile_seconds", "time spent compiling", seconds, m.compile_seconds},
          {"cache_hits", "plan cache hits", events, real(m.cache_hits)},
          {"kernel_launches", "kernel launches", events, real(m.kernel_launches)},
          {"transfers", "transfers", events, real(m.transfers)},
          {"host_syncs", "host synchronisations", events, real(m.host_syncs)},
          {"fallbacks", "fallbacks to the CPU", events, real(m.fallbacks)},
          {"live_bytes", "live memory", bytes, real(m.live_bytes)},
          {"peak_bytes", "peak memory", bytes, real(m.peak_bytes)},
          {"pooled_bytes", "freed memory kept for reuse", bytes, real(m.pooled_bytes)},
          {"device_bytes", "live memory on other devices", bytes, real(m.device_bytes)}};
}

std::string_view name_of(Finding::Kind kind) {
  static constexpr std::array kNames = {"compiles", "evaluations", "fallbacks"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string described(const std::string& metric, const std::string& meaning, const char* type) {
  return "# HELP " + metric + " " + meaning + "\n# TYPE " + metric + " " + type + "\n";
}

}  // namespace

Report report() { return {runtime::findings(), metrics()}; }

std::string to_string(const Report& report) {
  std::string text = report.findings.empty() ? "lt has found nothing amiss.\n" : "";
  for (std::size_t i = 0; i < std::min(report.findings.size(), kMostShown); ++i) {
    const Finding& finding = report.findings[i];
    text += runtime::place_text(finding.file, finding.line) + ": " + finding.text + '\n';
  }
  if (report.findings.size() > kMostShown)
    text += "lt::report() has " + std::to_string(report.findings.size() - kMostShown) + " more.\n";
  std::vector<runtime::Row> rows = {{"", ""}};
  for (const Counter& counter : counters_of(report.metrics)) {
    std::string value = counter.number();
    if (counter.unit == Counter::Unit::bytes) value = runtime::bytes_text(counter.value);
    if (counter.unit == Counter::Unit::seconds) value = runtime::seconds_text(counter.value);
    rows.push_back({counter.meaning, value});
  }
  return text + runtime::table_text(rows, "lr");
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  return out << to_string(report);
}

std::string to_json(const Report& report) {
  std::string text = R"({"findings": [)";
  for (const Finding& finding : report.findings) {
    text += &finding == report.findings.data() ? "" : ", ";
    text += R"({"kind": )" + in_quotes(name_of(finding.kind)) + R"(, "operation": )" +
            in_quotes(finding.operation) + R"(, "file": )" + in_quotes(finding.file) +
            R"(, "line": )" + std::to_string(finding.line) + R"(, "count": )" +
            std::to_string(finding.count) + R"(, "text": )" + in_quotes(finding.text) + "}";
  }
  text += "]";
  for (const Counter& counter : counters_of(report.metrics))
    text += ", " + in_quotes(counter.name) + ": " + counter.number();
  return text + "}\n";
}

std::string to_prometheus(const Report& report) {
  std::string text;
  for (const Counter& counter : counters_of(report.metrics)) {
    const bool gauge = counter.unit == Counter::Unit::bytes;
    const std::string metric = "lt_" + counter.name + (gauge ? "" : "_total");
    text += described(metric, counter.meaning, gauge ? "gauge" : "counter");
    text += metric + " " + counter.number() + '\n';
  }
  // Two graphs may blame one line, but a series must appear only once.
  std::map<std::string, std::int64_t> series;
  for (const Finding& finding : report.findings) {
    series["lt_findings{kind=" + in_quotes(name_of(finding.kind)) +
           ",operation=" + in_quotes(finding.operation) + ",file=" + in_quotes(finding.file) +
           ",line=" + in_quotes(std::to_string(finding.line)) + "}"] += finding.count;
  }
  if (!series.empty())
    text += described("lt_findings", "how often a line has cost more than it must", "gauge");
  for (const auto& [name, count] : series) text += name + " " + std::to_string(count) + '\n';
  return text;
}

}  // namespace lt

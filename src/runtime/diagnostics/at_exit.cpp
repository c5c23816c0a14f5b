#include "runtime/diagnostics/at_exit.h"

#include <lt/explain.h>
#include <lt/report.h>

#include <atomic>
#include <cstdio>

#include "runtime/diagnostics/dump.h"
#include "runtime/process/settings.h"

namespace lt::runtime {
namespace {

struct WholeProfile {
  std::filesystem::path file;  ///< Absolute, since the host may change its working directory.
  Profiler profiler;
};
std::atomic<const WholeProfile*> whole_profile{nullptr};

/// It is made before `main`, so a program that evaluates nothing gets its report too.
const struct Printer {
  Printer() = default;
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  ~Printer() {
    try {
      if (switches().report) std::fputs(to_string(report()).c_str(), stderr);
      if (const WholeProfile* whole = whole_profile) {
        std::fputs(whole->profiler.table().c_str(), stderr);
        write_file("LT_PROFILE", whole->file, whole->profiler.chrome_trace());
      }
    } catch (const std::exception& error) {
      std::fprintf(stderr, "lt: %s\n", error.what());
    }
  }
} printer;

}  // namespace

void prepare_exit_output() {
  const std::string& file = switches().profile_file;
  if (file.empty()) return;
  [[maybe_unused]] static const bool started = [&] {
    write_file("LT_PROFILE", file, "");
    whole_profile = new WholeProfile{std::filesystem::absolute(file), {}};
    return true;
  }();
}

}  // namespace lt::runtime

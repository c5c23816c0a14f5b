#include "kernels/linalg/open_lapack.h"

#include <dlfcn.h>
#include <lt/error.h>
#include <unistd.h>
#include <algorithm>

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace lt::kernels {
namespace {

constexpr const char* kCoreVariable = "OPENBLAS_CORETYPE";

/// Puts that variable in the environment for a while. Unlike `setenv`, it frees and changes nothing
/// that another thread may be reading.
class CoreChoice {
 public:
  explicit CoreChoice(const char* assignment) : before_(environ) {
    for (char** entry = before_; entry != nullptr && *entry != nullptr; ++entry)
      entries_.push_back(*entry);
    entries_.insert(entries_.end(), {const_cast<char*>(assignment), nullptr});
    static auto& kept = *new std::vector<std::vector<char*>>();  // A reader may still be in one.
    std::atomic_ref(environ).store(kept.emplace_back(entries_).data());
  }
  CoreChoice(const CoreChoice&) = delete;
  CoreChoice& operator=(const CoreChoice&) = delete;

  /// What the host has changed meanwhile stays.
  ~CoreChoice() {
    if (is_untouched()) {
      std::atomic_ref(environ).store(before_);
    } else {
      unsetenv(kCoreVariable);
    }
  }

 private:
  /// A shorter list differs at its end, so nothing past that is read.
  bool is_untouched() const {
    return environ != nullptr &&
           std::mismatch(entries_.begin(), entries_.end(), environ).first == entries_.end();
  }

  char** before_;
  std::vector<char*> entries_;
};

void* open_any() {
  std::string reason;
  // Some systems build LAPACKE into OpenBLAS.
  for (const char* name : {"liblapacke.so.3", "liblapacke.so", "libopenblas.so.0"}) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return handle;
    if (reason.empty()) reason = dlerror();
  }
  throw_missing_lapack(reason);
}

/// What would make OpenBLAS take this processor's kernels, or null.
const char* choice_of_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq"))
    return "OPENBLAS_CORETYPE=SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return "OPENBLAS_CORETYPE=Haswell";
#endif
  return nullptr;
}

/// OpenBLAS takes its oldest kernels, at half the speed, for a processor that it does not know.
bool has_fallen_back(void* handle) {
  const auto core = reinterpret_cast<const char* (*)()>(dlsym(handle, "openblas_get_corename"));
  return core != nullptr && std::string_view(core()) == "Prescott" &&
         std::getenv(kCoreVariable) == nullptr;
}

}  // namespace

void* open_lapack() {
  void* handle = open_any();
  const char* choice = choice_of_kernels();
  if (choice == nullptr || !has_fallen_back(handle)) return handle;
  // It chooses only as it is loaded. If the host holds it too, it stays as it is.
  dlclose(handle);
  const CoreChoice chosen(choice);
  return open_any();
}

void throw_missing_lapack(const std::string& reason) {
  throw Error(ErrorKind::file,
              "this needs LAPACKE (on Debian, liblapacke and libopenblas0): " + reason);
}

}  // namespace lt::kernels

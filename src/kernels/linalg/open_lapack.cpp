#include "kernels/linalg/open_lapack.h"

#include <dlfcn.h>
#include <lt/error.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace lt::kernels {
namespace {

/// Adds a variable to the environment for a while. Unlike `setenv`, it frees and changes nothing
/// that another thread may be reading.
class ExtraVariable {
 public:
  explicit ExtraVariable(const char* assignment) : before_(environ) {
    static auto& kept = *new std::vector<std::vector<char*>>();  // A reader may still be in one.
    std::vector<char*>& entries = kept.emplace_back();
    for (char** entry = before_; entry != nullptr && *entry != nullptr; ++entry)
      entries.push_back(*entry);
    entries.insert(entries.end(), {const_cast<char*>(assignment), nullptr});
    during_ = entries.data();
    std::atomic_ref(environ).store(during_);
  }
  ExtraVariable(const ExtraVariable&) = delete;
  ExtraVariable& operator=(const ExtraVariable&) = delete;
  /// If the host has set a variable meanwhile, its environment stays.
  ~ExtraVariable() { std::atomic_ref(environ).compare_exchange_strong(during_, before_); }

 private:
  char** before_;
  char** during_ = nullptr;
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
         std::getenv("OPENBLAS_CORETYPE") == nullptr;
}

}  // namespace

void* open_lapack() {
  void* handle = open_any();
  const char* choice = choice_of_kernels();
  if (choice == nullptr || !has_fallen_back(handle)) return handle;
  // It chooses only as it is loaded. If the host holds it too, it stays as it is.
  dlclose(handle);
  const ExtraVariable chosen(choice);
  return open_any();
}

void throw_missing_lapack(const std::string& reason) {
  throw Error(ErrorKind::file,
              "this needs LAPACKE (on Debian, liblapacke and libopenblas0): " + reason);
}

}  // namespace lt::kernels

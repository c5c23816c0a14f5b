#include "kernels/linalg/open_lapack.h"

#include <dlfcn.h>
#include <lt/error.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/system/address_space.h"

namespace lt::kernels {
namespace {

/// OpenBLAS's BUFFER_SIZE on x86-64, where it is largest, and room for the pages around it.
constexpr std::size_t kBufferBytes = std::size_t{129} << 20;

/// Puts variables in the environment for a while, ahead of any of the same name. Unlike `setenv`,
/// it frees and changes nothing that another thread may be reading.
class TemporaryVariables {
 public:
  explicit TemporaryVariables(std::vector<const char*> assignments)
      : assignments_(std::move(assignments)), before_(environ) {
    for (const char* assignment : assignments_) entries_.push_back(const_cast<char*>(assignment));
    for (char** entry = before_; entry != nullptr && *entry != nullptr; ++entry)
      entries_.push_back(*entry);
    entries_.push_back(nullptr);
    static auto& kept = *new std::vector<std::vector<char*>>();  // A reader may still be in one.
    if (kept.empty() || kept.back() != entries_) kept.push_back(entries_);
    std::atomic_ref(environ).store(kept.back().data());
  }
  TemporaryVariables(const TemporaryVariables&) = delete;
  TemporaryVariables& operator=(const TemporaryVariables&) = delete;

  /// Removes the variables again, but keeps any changes that the host has made meanwhile.
  ~TemporaryVariables() {
    if (environ == nullptr) return;
    // A shorter list differs at its end, so nothing past that is read.
    if (std::mismatch(entries_.begin(), entries_.end(), environ).first == entries_.end()) {
      std::atomic_ref(environ).store(before_);
      return;
    }
    char** kept = environ;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (std::ranges::count(assignments_, *entry) == 0) *kept++ = *entry;
    }
    *kept = nullptr;
  }

 private:
  std::vector<const char*> assignments_;
  char** before_;
  std::vector<char*> entries_;
};

void* open_any(const std::vector<const char*>& assignments) {
  const TemporaryVariables variables(assignments);
  std::string reason;
  // Some systems build LAPACKE into OpenBLAS.
  for (const char* name : {"liblapacke.so.3", "liblapacke.so", "libopenblas.so.0"}) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return handle;
    if (reason.empty()) reason = dlerror();
  }
  throw_missing_lapack(reason);
}

/// Returns the environment setting that selects OpenBLAS's kernels for this processor, or null.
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

/// Whether OpenBLAS has failed to recognise the processor. It then uses its oldest kernels, at half
/// the speed.
bool has_fallen_back(void* handle) {
  const auto core = reinterpret_cast<const char* (*)()>(dlsym(handle, "openblas_get_corename"));
  return core != nullptr && std::string_view(core()) == "Prescott" &&
         std::getenv("OPENBLAS_CORETYPE") == nullptr;
}

}  // namespace

void* open_lapack(bool single_threaded) {
  // OpenBLAS reads these only as it is loaded. If the host holds it already, it stays as it is.
  std::vector<const char*> assignments;
  if (single_threaded) assignments.push_back("OPENBLAS_NUM_THREADS=1");
  // Its OpenMP build maps a buffer for each of OpenMP's threads at once. The library itself takes
  // less than one more, and the first caller another.
  if (!has_room_for_blas_buffers(std::thread::hardware_concurrency() + 2)) {
    if (!has_room_for_blas_buffers(2)) throw_no_room_for_lapack();
    assignments = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"};
  }
  void* handle = open_any(assignments);
  const char* choice = choice_of_kernels();
  if (choice == nullptr || !has_fallen_back(handle)) return handle;
  dlclose(handle);
  assignments.push_back(choice);
  return open_any(assignments);
}

bool has_room_for_blas_buffers(std::size_t count) {
  return static_cast<double>(count * kBufferBytes) <= spare_address_space();
}

void throw_no_room_for_lapack() {
  throw Error(ErrorKind::memory, "LAPACK needs up to " + std::to_string((3 * kBufferBytes) >> 20) +
                                     " MiB of address space, and the process has too little left");
}

void throw_missing_lapack(const std::string& reason) {
  throw Error(ErrorKind::file,
              "this needs LAPACKE (on Debian, liblapacke and libopenblas0): " + reason);
}

}  // namespace lt::kernels

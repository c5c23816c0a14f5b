#pragma once

// A stand-in for NVIDIA's driver, NVRTC and cuBLASLt, so that the CUDA plug-in runs without a GPU.
// It compiles each kernel with the real NVRTC for sm_80 and sm_90, and then once more for the host,
// where it runs it. It shows that the plug-in keeps the rules of the API as its manual gives them,
// and says nothing about a real driver, or about speed.
//
// It is as strict as it can be. A stream does its work only when something waits for it, fresh
// memory holds NaN, and the host cannot read through a device's address.

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace lt::emulator {

struct Counters {
  std::int64_t compiles;
  std::int64_t kernel_launches;  ///< Those outside any graph.
  std::int64_t graph_launches;
  std::int64_t products;  ///< That cuBLASLt has run.
};

/// For a test, which finds this by its name.
extern "C" Counters* lt_emulator_counters();

/// Prints the rule that the caller has broken, and aborts.
void require(bool holds, const char* rule);

/// A function of the real library at that path.
void* real_symbol(const char* library, const char* name);

/// Where the host has these bytes of the device's memory, which must be allocated.
void* on_host(CUdeviceptr address, std::size_t bytes);
/// Queues work on a stream, or adds it to the graph that the stream captures.
CUresult enqueue(CUstream stream, std::function<void()> work);

/// Compiles CUDA C++ into an image for `Kernel`. It is empty if that fails.
std::string compile_for_host(const std::string& text);

/// The kernel `run` of an image.
class Kernel {
 public:
  explicit Kernel(const void* image);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  int parameter_count() const;
  int most_threads() const;
  /// One at a time.
  void run(unsigned blocks, unsigned threads, std::span<const std::uint64_t> arguments) const;

 private:
  void* library_;
};

}  // namespace lt::emulator

/// The function of that name in the real library whose path is the macro `library`.
#define LT_REAL(library, function) \
  reinterpret_cast<decltype(&::function)>(lt::emulator::real_symbol(library, #function))

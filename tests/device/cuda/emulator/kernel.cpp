// Runs CUDA C++ on the host. The threads of a block take turns on one of the host's, and each has a
// stack of its own only from when it waits at a barrier.

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <vector>

#include "device/cuda/emulator/emulator.h"

namespace lt::emulator {
namespace {

/// What NVRTC has built in, without the headers that would make each compile ten times as long.
constexpr std::string_view kBuiltIn = R"(
struct Host { unsigned thread, block; void (*barrier)(); void* (*on_host)(unsigned long long); };
static Host* host;
struct Index { unsigned x; };
#define threadIdx Index{host->thread}
#define blockIdx Index{host->block}
#define __syncthreads() host->barrier()
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(n)
#define __shared__ static
#define __align__(n) __attribute__((aligned(n)))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __umul64hi(a, b) ((unsigned long long)((unsigned __int128)(a) * (b) >> 64))
// The only assembly is the two conversions of f16, from x to y.
static inline void convert(float& y, unsigned short x) { y = __builtin_bit_cast(_Float16, x); }
static inline void convert(unsigned short& y, float x) { y = __builtin_bit_cast(unsigned short, (_Float16)x); }
#define asm(...) convert(y, x)
static inline unsigned atomicExch(unsigned* p, unsigned x) { const unsigned old = *p; *p = x; return old; }
static inline unsigned atomicAdd(unsigned* p, unsigned x) { return atomicExch(p, *p + x); }
static inline unsigned atomicMax(unsigned* p, unsigned x) { return atomicExch(p, *p > x ? *p : x); }
static inline unsigned atomicCAS(unsigned* p, unsigned old, unsigned x) { return atomicExch(p, *p == old ? x : *p); }
#define BOTH(name, parameters, arguments)                                                    \
  namespace single { using T = float; static inline auto name parameters { return __builtin_##name##f arguments; } } \
  namespace twice { using T = double; static inline auto name parameters { return __builtin_##name arguments; } }    \
  using single::name; using twice::name;
#define ONE(name) BOTH(name, (T x), (x))
#define TWO(name) BOTH(name, (T x, T y), (x, y))
ONE(fabs) ONE(sqrt) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(exp) ONE(log) ONE(tanh) ONE(erf)
ONE(exp2) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh)
ONE(cosh) ONE(erfc) ONE(ilogb) TWO(fmod) TWO(atan2) TWO(pow)
BOTH(fma, (T x, T y, T z), (x, y, z)) BOTH(ldexp, (T x, int y), (x, y))
)";

constexpr std::string_view kEntry = R"(
template <class T> struct Argument { static T of(unsigned long long word) { return word; } };
template <class T> struct Argument<T*> { static T* of(unsigned long long word) { return (T*)word; } };
template <class... A> constexpr int count_of(void (*)(A...)) { return sizeof...(A); }
template <class... A> struct Call { Call(A... all) { run(all...); } };
template <class... A> void call(void (*)(A...), const unsigned long long* word) {
  Call<A...>{Argument<A>::of(*word++)...};
}
template <class T> void place(T, unsigned long long&) {}
template <class T> void place(T*, unsigned long long& word) { word = (unsigned long long)host->on_host(word); }
template <class... A> void place_all(void (*)(A...), unsigned long long* word) { (place(A(), *word++), ...); }
extern "C" {
int parameter_count = count_of(run), most_threads = GROUP_SIZE;
void prepare(Host* own, unsigned long long* words) { host = own; place_all(run, words); }
void run_thread(const unsigned long long* words) { call(run, words); }
}
)";

/// As in the text above.
struct Host {
  unsigned thread;
  unsigned block;
  void (*barrier)();
  void* (*on_host)(std::uint64_t);
};

class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents = {})
      : path_(std::filesystem::temp_directory_path() / "lt-kernel-XXXXXX") {
    require(close(mkstemp(path_.data())) == 0, "the folder for temporary files is writable");
    std::ofstream(path_, std::ios::binary) << contents;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The threads of the block that is running.
struct Block {
  struct Fiber {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(std::size_t{64} << 10U);
    unsigned thread = 0;
    bool is_waiting = false;
  };

  static Block& instance() {
    static Block& block = *new Block();
    return block;
  }

  static void take_threads() {
    Block& self = instance();
    while (self.next < self.size) {
      self.host.thread = self.current->thread = self.next++;
      self.run_thread(self.words);
    }
  }

  static void barrier() {
    const Block& self = instance();
    self.current->is_waiting = true;
    swapcontext(&self.current->context, &self.scheduler);
  }

  void resume(Fiber& fiber) {
    current = &fiber;
    host.thread = fiber.thread;
    fiber.is_waiting = false;
    swapcontext(&scheduler, &fiber.context);
  }

  void run() {
    std::size_t used = 0;
    for (next = 0; next < size; ++used) {
      Fiber& fiber = used < fibers.size() ? fibers[used] : fibers.emplace_back();
      getcontext(&fiber.context);
      fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
      fiber.context.uc_link = &scheduler;
      makecontext(&fiber.context, take_threads, 0);
      resume(fiber);
    }
    while (true) {
      std::size_t waiting = 0;
      for (std::size_t i = 0; i < used; ++i) waiting += fibers[i].is_waiting ? 1 : 0;
      if (waiting == 0) return;
      require(waiting == size, "all threads of a block reach each barrier");
      for (std::size_t i = 0; i < used; ++i) resume(fibers[i]);
    }
  }

  Host host{0, 0, barrier,
            [](std::uint64_t word) { return word == 0 ? nullptr : on_host(word, 1); }};
  void (*run_thread)(const std::uint64_t*) = nullptr;
  const std::uint64_t* words = nullptr;
  unsigned size = 0;
  unsigned next = 0;
  ucontext_t scheduler{};
  std::deque<Fiber> fibers;
  Fiber* current = nullptr;
};

}  // namespace

// An image is the size of a shared library, and then that.
std::string compile_for_host(const std::string& text) {
  const TemporaryFile source(std::string(kBuiltIn).append(text).append(kEntry));
  const TemporaryFile library;
  const std::string command =
      "'" LT_HOST_COMPILER
      "' -std=c++17 -w -pipe -fPIC -fno-exceptions -ffp-contract=off -shared "
      "-nostdlib -x c++ '" +
      source.path() + "' -lgcc -o '" + library.path() + "'";
  // NOLINTNEXTLINE(bugprone-command-processor): it has no text but the paths above.
  if (std::system(command.c_str()) != 0) return {};
  std::ostringstream bytes;
  bytes << std::ifstream(library.path(), std::ios::binary).rdbuf();
  const std::size_t size = bytes.view().size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(bytes.view());
}

Kernel::Kernel(const void* image) {
  std::size_t size = 0;
  std::memcpy(&size, image, sizeof size);
  const TemporaryFile file({static_cast<const char*>(image) + sizeof size, size});
  library_ = dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
  require(library_ != nullptr, "a module is what NVRTC has given");
}

Kernel::~Kernel() { dlclose(library_); }

int Kernel::parameter_count() const {
  return *static_cast<int*>(dlsym(library_, "parameter_count"));
}
int Kernel::most_threads() const { return *static_cast<int*>(dlsym(library_, "most_threads")); }

void Kernel::run(unsigned blocks, unsigned threads,
                 std::span<const std::uint64_t> arguments) const {
  Block& block = Block::instance();
  std::vector words(arguments.begin(), arguments.end());
  reinterpret_cast<void (*)(Host*, std::uint64_t*)>(dlsym(library_, "prepare"))(&block.host,
                                                                                words.data());
  block.run_thread = reinterpret_cast<decltype(block.run_thread)>(dlsym(library_, "run_thread"));
  block.words = words.data();
  block.size = threads;
  for (block.host.block = 0; block.host.block < blocks; ++block.host.block) block.run();
}

}  // namespace lt::emulator

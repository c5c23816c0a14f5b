#include "kernels/jit/jit.h"

#ifdef __x86_64__
#include <sys/mman.h>
#include <xbyak/xbyak_util.h>

#include <cstring>

#include "kernels/jit/generator.h"
#include "kernels/jit/perf_map.h"

namespace lt::kernels {
namespace {

/// The widest engine that both the choice and the processor allow.
EngineChoice usable(EngineChoice choice) {
  static const EngineChoice widest = [] {
    using Xbyak::util::Cpu;
    const Cpu cpu;
    if (!cpu.has(Cpu::tAVX2 | Cpu::tFMA | Cpu::tF16C)) return EngineChoice::portable;
    const bool avx512 =
        cpu.has(Cpu::tAVX512F | Cpu::tAVX512DQ | Cpu::tAVX512VL | Cpu::tAVX512BW | Cpu::tBMI2);
    return avx512 ? EngineChoice::jit_widest : EngineChoice::jit_avx2;
  }();
  return std::min(choice, widest);
}

/// Code in pages of its own, which are never writable and executable at once.
class MachineCode final : public Engine {
 public:
  MachineCode(const Assembler& code, int scratch_bytes)
      : size_(code.getSize()),
        pages_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        scratch_bytes_(scratch_bytes) {
    if (pages_ == MAP_FAILED) return;
    std::memcpy(pages_, code.getCode(), size_);
    executable_ = mprotect(pages_, size_, PROT_READ | PROT_EXEC) == 0;
  }
  ~MachineCode() override {
    if (pages_ != MAP_FAILED && !listed_) munmap(pages_, size_);
  }

  bool executable() const { return executable_; }
  /// Lists the code in the map for `perf`. An entry cannot be removed, so the pages are then never
  /// freed, which keeps other code from getting their address.
  void list_as(std::string_view name) {
    add_to_perf_map(pages_, size_, name);
    listed_ = true;
  }
  std::size_t scratch_bytes() const override { return scratch_bytes_; }
  void run(Frame& frame) const override { reinterpret_cast<void (*)(Frame*)>(pages_)(&frame); }

 private:
  std::size_t size_;
  void* pages_;
  std::size_t scratch_bytes_;
  bool executable_ = false;
  bool listed_ = false;
};

}  // namespace

std::unique_ptr<Engine> compile_jit(const Schedule& schedule, EngineChoice choice, Traffic traffic,
                                    std::string_view name) {
  choice = usable(choice);
  if (choice == EngineChoice::portable ||
      !Generator::supports(schedule, choice == EngineChoice::jit_widest))
    return nullptr;
  Assembler code(choice == EngineChoice::jit_widest, Generator::is_wide(schedule));
  const Generator generator(schedule, traffic, code);
  code.ready();
  auto engine = std::make_unique<MachineCode>(code, generator.scratch_bytes());
  if (!engine->executable()) return nullptr;
  if (!name.empty()) engine->list_as(name);
  return engine;
}

bool jit_has_scale(EngineChoice choice) { return usable(choice) == EngineChoice::jit_widest; }

}  // namespace lt::kernels

#else

namespace lt::kernels {

std::unique_ptr<Engine> compile_jit(const Schedule& /*schedule*/, EngineChoice /*choice*/,
                                    Traffic /*traffic*/, std::string_view /*name*/) {
  return nullptr;
}

bool jit_has_scale(EngineChoice /*choice*/) { return false; }

}  // namespace lt::kernels

#endif

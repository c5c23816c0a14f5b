#include "device/cpu/cpu_driver.h"

#include <algorithm>
#include <array>

#include "device/cpu/cpu_kernel.h"
#include "device/cpu/host_buffer.h"
#include "device/cpu/kernel_table.h"
#include "device/cpu/prepacking.h"
#include "kernels/system/machine.h"

namespace lt::device {
namespace {

class CpuDriver final : public Driver {
 public:
  explicit CpuDriver(EngineChoice engine) : engine_(engine) {
    abilities_.has_kernel_for = [](ir::Op op) { return find_kernel(op) != nullptr; };
    abilities_.objection_to_kernel = cpu_objection;
  }

  const ir::Abilities& abilities() const override { return abilities_; }

  std::unique_ptr<Executable> compile(const ir::Kernel& kernel) const override {
    return compile_for_cpu(kernel, engine_);
  }

  BufferRef allocate(std::size_t bytes) const override {
    return std::make_shared<HostBuffer>(bytes);
  }
  BufferRef borrow(std::shared_ptr<std::byte> memory, std::size_t /*bytes*/,
                   Ownership ownership) const override {
    return std::make_shared<HostBuffer>(std::move(memory), ownership);
  }
  void upload(std::span<const std::byte> from, Buffer& to) const override {
    std::ranges::copy(from, on_host(to).data());
  }
  void download(const Buffer& from, const Region& region, std::span<std::byte> to) const override {
    copy_region(on_host(from).data(), region, to.data());
  }
  void copy(const Buffer& from, const Region& region, Buffer& to) const override {
    copy_region(on_host(from).data(), region, on_host(to).data());
  }
  void gather(const Buffer& from, DType type, const Buffer& positions, std::int64_t count,
              Buffer& to) const override {
    const auto* first = reinterpret_cast<const std::int64_t*>(positions.host_data());
    kernels::gather(type, {{first, first + count}}, from.host_data(), to.host_data());
  }

  void synchronize() const override {}

  BufferRef prepare_constant(BufferRef constant, std::int64_t bytes,
                             std::span<const ConstantUse> uses) const override {
    return prepacked_if_possible(std::move(constant), bytes, uses);
  }

  BufferRef restore_constant(BufferRef prepared) const override {
    const BufferRef unpacked = on_host(*prepared).unpacked();
    return unpacked ? unpacked : prepared;
  }

 private:
  EngineChoice engine_;
  ir::Abilities abilities_;
};

}  // namespace

const Driver& cpu_driver(EngineChoice engine) {
  // Never destroyed: a static object of the host may use tensors while the process exits.
  static const auto& drivers = *new std::array<CpuDriver, 3>{CpuDriver(EngineChoice::portable),
                                                             CpuDriver(EngineChoice::jit_avx2),
                                                             CpuDriver(EngineChoice::jit_widest)};
  return drivers[static_cast<std::size_t>(engine)];
}

int cpu_cores() { return kernels::machine().cores; }

}  // namespace lt::device

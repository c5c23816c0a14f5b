#include "device/cpu/cpu_driver.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "device/cpu/cpu_kernel.h"
#include "device/cpu/host_buffer.h"
#include "kernels/machine.h"

namespace lt::device {
namespace {

using kernels::EngineChoice;

template <std::size_t Bytes>
void copy_strided(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + (i * Bytes), from + (i * stride * Bytes), Bytes);
}

void copy_run(const std::byte* from, std::int64_t stride, std::int64_t count, std::size_t bytes,
              std::byte* to) {
  if (stride == 1) return static_cast<void>(std::memcpy(to, from, count * bytes));
  switch (bytes) {
    case 1: return copy_strided<1>(from, stride, count, to);
    case 2: return copy_strided<2>(from, stride, count, to);
    case 4: return copy_strided<4>(from, stride, count, to);
    default: return copy_strided<8>(from, stride, count, to);
  }
}

void copy_region(const std::byte* from, const Region& region, std::byte* to) {
  if (std::ranges::count(region.sizes, 0) != 0) return;
  const std::int64_t length = region.sizes.empty() ? 1 : region.sizes.back();
  const std::int64_t stride = region.sizes.empty() ? 1 : region.strides.back();
  std::vector<std::int64_t> position(std::max<std::size_t>(region.sizes.size(), 1) - 1);
  std::int64_t offset = region.offset;
  while (true) {
    copy_run(from + (offset * region.element_bytes), stride, length, region.element_bytes, to);
    to += length * region.element_bytes;
    std::size_t axis = position.size();
    for (; axis > 0 && position[axis - 1] + 1 == region.sizes[axis - 1]; --axis) {
      offset -= std::exchange(position[axis - 1], 0) * region.strides[axis - 1];
    }
    if (axis == 0) return;
    ++position[axis - 1];
    offset += region.strides[axis - 1];
  }
}

class CpuDriver final : public Driver {
 public:
  explicit CpuDriver(EngineChoice engine) : engine_(engine) {}

  std::string_view name() const override { return "cpu"; }
  bool takes(ir::Op /*op*/, DType /*dtype*/) const override { return true; }
  std::unique_ptr<Executable> compile(const ir::Kernel& kernel) const override {
    return compile_for_cpu(kernel, engine_);
  }

  BufferRef allocate(std::size_t bytes) const override {
    return std::make_shared<HostBuffer>(bytes);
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

 private:
  EngineChoice engine_;
};

}  // namespace

const Driver& cpu_driver(CpuEngine engine) {
  // Never destroyed: a static object of the host may use tensors while the process exits.
  static const auto& drivers = *new std::array<CpuDriver, 3>{CpuDriver(EngineChoice::portable),
                                                             CpuDriver(EngineChoice::jit_avx2),
                                                             CpuDriver(EngineChoice::jit_widest)};
  return drivers[static_cast<std::size_t>(engine)];
}

int cpu_cores() { return kernels::machine().cores; }

CpuMemory cpu_memory() {
  const kernels::MemoryUse use = kernels::memory_use();
  return {use.live_bytes, use.peak_bytes};
}

}  // namespace lt::device

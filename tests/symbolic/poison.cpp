#include "symbolic/poison.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "kernels/system/memory.h"

namespace lt::test::symbolic {
namespace {

constexpr std::size_t kLargestPoisonedBlock = std::size_t{32} << 10U;

class PoisoningDriver final : public device::Driver {
 public:
  explicit PoisoningDriver(const device::Driver& inner) : inner_(inner) {}

  device::BufferRef allocate(std::size_t bytes) const override {
    device::BufferRef buffer = inner_.allocate(bytes);
    const kernels::Block pattern(bytes);
    poison({pattern.data(), bytes});
    inner_.upload({pattern.data(), bytes}, *buffer);
    return buffer;
  }

  const ir::Abilities& abilities() const override { return inner_.abilities(); }
  void synchronize() const override { inner_.synchronize(); }
  std::unique_ptr<device::Executable> compile(const ir::Kernel& kernel) const override {
    return inner_.compile(kernel);
  }
  device::BufferRef borrow(std::shared_ptr<std::byte> memory, std::size_t bytes,
                           device::Ownership ownership) const override {
    return inner_.borrow(std::move(memory), bytes, ownership);
  }
  void upload(std::span<const std::byte> from, device::Buffer& to) const override {
    inner_.upload(from, to);
  }
  void download(const device::Buffer& from, const device::Region& region,
                std::span<std::byte> to) const override {
    inner_.download(from, region, to);
  }
  void copy(const device::Buffer& from, const device::Region& region,
            device::Buffer& to) const override {
    inner_.copy(from, region, to);
  }
  void gather(const device::Buffer& from, DType type, const device::Buffer& positions,
              std::int64_t count, device::Buffer& to) const override {
    inner_.gather(from, type, positions, count, to);
  }

 private:
  const device::Driver& inner_;
};

}  // namespace

void poison(std::span<std::byte> bytes) {
  // All ones would be NaN too, but also -1, which is a valid index.
  static const std::vector<std::uint16_t> pattern(kLargestPoisonedBlock / 2, 0x7FFF);
  for (std::size_t done = 0; done < bytes.size(); done += kLargestPoisonedBlock) {
    std::memcpy(bytes.data() + done, pattern.data(),
                std::min(bytes.size() - done, kLargestPoisonedBlock));
  }
}

runtime::Target poisoned_target() {
  // Never destroyed: the plan cache keeps its address.
  static const auto& driver = *new PoisoningDriver(*runtime::current_target().driver);
  return {&driver, runtime::current_target().optimize};
}

void poison_pool() {
  // The pool has eight sizes between powers of two, and hands out the block freed last.
  for (std::size_t bytes = 64; bytes <= kLargestPoisonedBlock;
       bytes += std::max<std::size_t>(std::bit_floor(bytes) / 8, 64)) {
    const kernels::Block first(bytes);
    const kernels::Block second(bytes);
    poison({first.data(), bytes});
    poison({second.data(), bytes});
  }
  for (const auto use : {kernels::ScratchUse::loop, kernels::ScratchUse::product})
    poison({kernels::thread_scratch(use, kLargestPoisonedBlock), kLargestPoisonedBlock});
}

}  // namespace lt::test::symbolic

#include "device/cpu/cpu_kernel.h"

#include <algorithm>
#include <array>

#include "device/cpu/host_buffer.h"
#include "device/cpu/kernel_table.h"
#include "kernels/loop/loop_kernel.h"
#include "kernels/system/standard_floats.h"

namespace lt::device {
namespace {

class CpuKernel final : public Executable {
 public:
  CpuKernel(const ir::Kernel& kernel, kernels::EngineChoice engine)
      : kernel_(kernel), entry_(kernel.primitive ? find_kernel(kernel.primitive) : nullptr) {
    if (kernel.loop.size() > 0)
      loop_ = std::make_unique<kernels::LoopKernel>(kernel.loop.c_form(), engine, kernel.name);
    kernel_.loop = {};
  }

  lt_status launch(const Launch& launch) const override {
    [[maybe_unused]] const kernels::StandardFloats floats;
    std::array<std::byte*, 16> few;
    std::vector<std::byte*> many(launch.buffers.size() > few.size() ? launch.buffers.size() : 0);
    const std::span<std::byte*> pointers =
        many.empty() ? std::span(few.data(), launch.buffers.size()) : many;
    std::ranges::transform(launch.buffers, pointers.begin(), [](const Binding& binding) {
      return on_host(*binding.buffer).data() + binding.offset;
    });
    if (entry_ == nullptr) return loop_->run({pointers, launch.arguments}, launch.threads);
    return run_primitive({&kernel_, launch.arguments, pointers, launch.threads, launch.buffers});
  }

  double working_bytes(std::span<const std::int64_t> arguments, int threads) const override {
    if (entry_ == nullptr) return loop_->working_bytes(arguments);
    return entry_->working_bytes != nullptr ? entry_->working_bytes({&kernel_, arguments, threads})
                                            : 0;
  }

 private:
  lt_status run_primitive(LargeLaunch launch) const {
    kernels::SharedStatus status;
    const auto epilogue = [&](const kernels::Tile& tile) {
      status.report(loop_->run_part({launch.pointers, launch.arguments},
                                    {tile.row_begin, tile.row_end},
                                    {tile.column_begin, tile.column_end}));
    };
    if (loop_) launch.epilogue = epilogue;
    std::optional<std::int64_t> failure;
    launch.failure = &failure;
    entry_->run(launch);
    // The primitive's own check is the step's first.
    return failure ? lt_status{0, *failure} : status.first();
  }

  ir::Kernel kernel_;
  const KernelEntry* entry_;  ///< Null for a loop alone.
  std::unique_ptr<const kernels::LoopKernel> loop_;
};

}  // namespace

std::unique_ptr<Executable> compile_for_cpu(const ir::Kernel& kernel,
                                            kernels::EngineChoice engine) {
  return std::make_unique<CpuKernel>(kernel, engine);
}

}  // namespace lt::device

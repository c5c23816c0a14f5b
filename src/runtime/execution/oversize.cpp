#include "runtime/execution/oversize.h"

#include <algorithm>
#include <limits>

#include "record/devices.h"
#include "runtime/diagnostics/findings.h"

namespace lt::runtime {

bool is_oversized(const ir::Step& step, std::span<const std::int64_t> slots) {
  return std::ranges::any_of(step.oversize->sizes, [&](const Dim& size) {
    return ir::evaluate(size, slots) > std::numeric_limits<std::int32_t>::max();
  });
}

lt_status run_oversized(const Program& program, const ir::Step& step, Run& run) {
  const record::Site& site = run.site(step.origin);
  const device::Driver& home = program.driver(step.device);
  const std::string reason =
      "the 32-bit indices of " + home.abilities().name + " do not reach all of a tensor";
  if (run.is_strict) fail_strictly(site, reason);
  ++counters().fallbacks;
  note_fallback(site, reason);

  const auto number = [&](const Dim& size) { return ir::evaluate(size, run.slots); };
  const auto bytes = [&](const ir::Access& access) {
    return number(program.plan().buffer_bytes[access.buffer]);
  };
  std::vector<device::BufferRef> copies;
  std::vector<device::Binding> bindings;
  for (const ir::Access& access : step.accesses) {
    // Even a written buffer may have elements that the kernel leaves as they are.
    copies.push_back(record::copy_to(ir::kCpu, *run.storage[access.buffer].buffer,
                                     device::Region::of_bytes(0, bytes(access))));
    bindings.push_back({copies.back().get()});
  }
  std::vector<std::int64_t> arguments(step.oversize->arguments.size());
  std::ranges::transform(step.oversize->arguments, arguments.begin(), number);

  lt_status status{};
  site.blame([&] {
    // Compiling takes no time beside a kernel of this size.
    status = program.driver(ir::kCpu)
                 .compile(step.oversize->kernel)
                 ->launch({bindings, arguments, run.threads});
    for (std::size_t i = 0; i < copies.size() && status.check == LT_NONE; ++i) {
      const ir::Access& access = step.accesses[i];
      if (!access.written) continue;
      home.upload({copies[i]->host_data(), static_cast<std::size_t>(bytes(access))},
                  *run.storage[access.buffer].buffer);
      ++counters().transfers;
    }
    home.synchronize();
  });
  return status;
}

}  // namespace lt::runtime

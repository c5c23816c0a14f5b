#include "runtime/program.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "device/registry.h"
#include "passes/passes.h"

namespace lt::runtime {

ir::Plan plan_for(const ir::Graph& graph, const Target& target) {
  ir::Abilities cpu = target.driver->abilities();
  if (!target.optimize) {
    cpu.objection = [](ir::Op op, DType /*type*/, DType /*operand*/) {
      return op == ir::Op::attention ? "the reference is its definition" : "";
    };
  }
  return passes::lower(graph, {target.optimize, [&](ir::DeviceId id) -> const ir::Abilities& {
                                 return id == ir::kCpu ? cpu : device::accelerator(id).abilities();
                               }});
}

std::vector<const ir::Fallback*> fallen_calls(const ir::Plan& plan, const Sites& sites) {
  std::vector<const ir::Fallback*> calls;
  std::set<std::tuple<std::uint64_t, std::string_view, std::uint32_t>> seen;
  for (const ir::Fallback& fallback : plan.fallbacks) {
    const Site& site = sites(fallback.origin);
    if (seen.emplace(site.serial, site.operation, site.where.line()).second)
      calls.push_back(&fallback);
  }
  return calls;
}

void require_no_fallback(const ir::Plan& plan, const Sites& sites) {
  if (plan.fallbacks.empty()) return;
  const ir::Fallback& first = plan.fallbacks.front();
  sites(first.origin)
      .fail(ErrorKind::device, "strict mode forbids a fallback to the CPU, but " + first.reason);
}

Program::Program(ir::Plan plan, const Target& target)
    : cpu_(target.driver), plan_(std::move(plan)) {
  std::map<std::pair<ir::DeviceId, std::vector<std::int64_t>>,
           std::shared_ptr<const device::Executable>>
      distinct;
  std::vector<std::size_t> measures;
  std::int64_t checks = 0;
  for (ir::Step& step : plan_.steps) {
    if (step.action == ir::Step::Action::measure) measures.push_back(steps_.size());
    steps_.push_back({nullptr, std::exchange(checks, checks + std::ssize(step.checks))});
    if (step.action != ir::Step::Action::launch) continue;
    auto& kernel = distinct[{step.device, fingerprint(step.kernel)}];
    if (!kernel) current_site().blame([&] { kernel = driver(step.device).compile(step.kernel); });
    steps_.back().kernel = kernel;
    step.kernel = {};
  }
  for (std::size_t i = 0; i < plan_.checks.size(); ++i) {
    std::vector<std::size_t>* due = &first_size_checks_;
    for (const std::size_t s : measures) {
      for_each_size(plan_.checks[i], [&](const Dim& size) {
        if (ir::mentions(size, plan_.steps[s].measured)) due = &steps_[s].size_checks;
      });
    }
    due->push_back(i);
  }
}

const device::Driver& Program::driver(ir::DeviceId id) const {
  return id == ir::kCpu ? *cpu_ : device::accelerator(id);
}

double Program::most_bytes(int threads) const {
  const auto bytes = [&](ir::BufferId id) {
    return static_cast<double>(plan_.buffer_bytes[id].max());
  };
  double live = 0;
  // A parameter that cannot be claimed is copied.
  for (const ir::BufferId id : plan_.overwritten) live += bytes(id);
  double most = live;
  for (std::size_t s = 0; s < plan_.steps.size(); ++s) {
    const ir::Step& step = plan_.steps[s];
    for (const ir::BufferId id : step.allocate) live += bytes(id);
    std::vector<std::int64_t> arguments(step.arguments.size());
    std::ranges::transform(step.arguments, arguments.begin(), [](const Dim& a) { return a.max(); });
    most = std::max(
        most, live + (steps_[s].kernel ? steps_[s].kernel->working_bytes(arguments, threads) : 0));
    for (const ir::BufferId id : step.release) live -= bytes(id);
  }
  return most;
}

}  // namespace lt::runtime

#include "runtime/program.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "device/registry.h"
#include "passes/passes.h"
#include "runtime/insight/at_exit.h"
#include "runtime/insight/caption.h"
#include "runtime/insight/dump.h"
#include "runtime/insight/findings.h"

namespace lt::runtime {
namespace {

std::size_t find_first_infallible_step(const ir::Plan& plan) {
  std::size_t first = 0;
  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    const ir::Step& step = plan.steps[s];
    // Such a check is read when the last step has been queued.
    if (step.device != ir::kCpu && !step.checks.empty()) return plan.steps.size();
    const ir::Kernel& kernel = step.kernel;
    const bool is_light =
        !kernel.large ||
        (kernel.large == ir::Op::scatter &&
         !accumulates_wider(kernel.dtype, static_cast<ir::Combine>(kernel.option)));
    if (!is_light || !step.checks.empty()) first = s + 1;
  }
  return first;
}

}  // namespace

ir::Plan plan_for(const ir::Graph& graph, const Target& target, const Sites& sites) {
  prepare_exit_output();
  ir::Abilities cpu = target.driver->abilities();
  if (!target.optimize) {
    cpu.objection = [](ir::Op op, DType /*type*/, DType /*operand*/) {
      return op == ir::Op::attention ? "the reference is its definition" : "";
    };
  }
  passes::Options options{target.optimize, [&](ir::DeviceId id) -> const ir::Abilities& {
                            return id == ir::kCpu ? cpu : device::accelerator(id).abilities();
                          }};
  if (!switches().dump_folder.empty()) dump_passes(graph, sites, options);
  return passes::lower(graph, options);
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

void count_fallbacks(const ir::Plan& plan, const Sites& sites) {
  if (plan.fallbacks.empty()) return;
  for (const ir::Fallback* call : fallen_calls(plan, sites)) {
    ++counters().fallbacks;
    note_fallback(sites(call->origin), call->reason);
  }
}

void require_no_fallback(const ir::Plan& plan, const Sites& sites) {
  if (plan.fallbacks.empty()) return;
  const ir::Fallback& first = plan.fallbacks.front();
  sites(first.origin)
      .fail(ErrorKind::device, "strict mode forbids a fallback to the CPU, but " + first.reason);
}

Program::Program(ir::Plan plan, const Target& target, const Sites& sites)
    : cpu_(target.driver),
      plan_(std::move(plan)),
      first_infallible_step_(find_first_infallible_step(plan_)) {
  std::map<std::pair<ir::DeviceId, std::vector<std::int64_t>>, Step> distinct;
  std::vector<std::size_t> measures;
  std::int64_t checks = 0;
  for (ir::Step& step : plan_.steps) {
    if (step.action == ir::Step::Action::measure) measures.push_back(steps_.size());
    // In `perf`, equal kernels from different lines stay apart.
    if (switches().perf_map) step.kernel.name = symbol_name(step, sites);
    std::vector<std::int64_t> key = fingerprint(step.kernel);
    key.insert(key.end(), step.kernel.name.begin(), step.kernel.name.end());
    Step& shared = distinct[{step.device, std::move(key)}];
    if (!shared.source) shared.source = std::make_shared<const ir::Kernel>(step.kernel);
    if (!shared.kernel && step.action == ir::Step::Action::launch)
      current_site().blame([&] { shared.kernel = driver(step.device).compile(step.kernel); });
    step.kernel = {};
    most_accesses_ = std::max(most_accesses_, step.accesses.size());
    most_arguments_ = std::max(most_arguments_, step.arguments.size());
    steps_.push_back(shared);
    steps_.back().first_check = std::exchange(checks, checks + std::ssize(step.checks));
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
  // A parameter that cannot be claimed is copied, and the undo log may come to hold a copy too.
  for (const ir::BufferId id : plan_.overwritten) live += bytes(id);
  double most = live;
  for (std::size_t s = 0; s < plan_.steps.size(); ++s) {
    const ir::Step& step = plan_.steps[s];
    for (const ir::BufferId id : step.allocate) live += bytes(id);
    if (const std::optional<ir::Footprint>& saved = step.footprint) {
      live += static_cast<double>(ir::product(saved->layout.sizes).max()) *
              static_cast<double>(size_of(saved->dtype) + (saved->positions ? size_of(i64) : 0));
    }
    std::vector<std::int64_t> arguments(step.arguments.size());
    std::ranges::transform(step.arguments, arguments.begin(), [](const Dim& a) { return a.max(); });
    most = std::max(
        most, live + (steps_[s].kernel ? steps_[s].kernel->working_bytes(arguments, threads) : 0));
    for (const ir::BufferId id : step.release) live -= bytes(id);
  }
  return most;
}

}  // namespace lt::runtime

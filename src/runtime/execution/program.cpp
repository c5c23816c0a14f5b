#include "runtime/execution/program.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "device/registry.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/products.h"
#include "passes/passes.h"
#include "runtime/diagnostics/at_exit.h"
#include "runtime/diagnostics/caption.h"
#include "runtime/diagnostics/dump.h"
#include "runtime/diagnostics/findings.h"

namespace lt::runtime {
namespace {

std::size_t find_first_infallible_step(const ir::Plan& plan) {
  std::size_t first = 0;
  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    const ir::Step& step = plan.steps[s];
    // Such a check is read when the last step has been queued.
    if (step.device != ir::kCpu && !step.checks.empty()) return plan.steps.size();
    const ir::Kernel& kernel = *step.kernel;
    const bool is_light =
        !step.oversize &&
        (!kernel.primitive ||
         (kernel.primitive == prim::scatter &&
          !accumulates_wider(kernel.dtype, kernel.attributes.as<ir::Scatter>().combine)));
    if (!is_light || !step.checks.empty()) first = s + 1;
  }
  return first;
}

/// Of the part of a loop's state for which the step has no result, since nobody reads it.
double unread_state_bytes(const ir::Step& step) {
  if (step.bodies.empty()) return 0;
  const ir::Plan& body = *step.bodies.back();
  const std::vector<ir::KernelResult>& results = step.kernel->results;
  double bytes = 0;
  for (std::int64_t i = 0; i < step.kernel->attributes.as<ir::ControlFlow>().state; ++i) {
    if (i >= std::ssize(results) || results[i].buffer == LT_NONE)
      bytes += static_cast<double>(body.buffer_bytes[body.outputs[i]].max());
  }
  return bytes;
}

std::shared_ptr<const ir::Kernel> with_name(ir::Kernel kernel, std::string name) {
  kernel.name = std::move(name);
  return std::make_shared<const ir::Kernel>(std::move(kernel));
}

/// Compiles equal kernels once, and lets their steps share one description.
class DistinctKernels {
 public:
  std::shared_ptr<const device::Executable> compile(ir::Step& step, const device::Driver& driver) {
    std::vector<Compiled>& alike = by_fingerprint_[{step.device, fingerprint(*step.kernel)}];
    for (const auto& [kernel, executable] : alike) {
      if (!kernel->attributes.equals(step.kernel->attributes)) continue;
      step.kernel = kernel;
      return executable;
    }
    record::current_site().blame(
        [&] { alike.push_back({step.kernel, driver.compile(*step.kernel)}); });
    return alike.back().executable;
  }

 private:
  struct Compiled {
    std::shared_ptr<const ir::Kernel> kernel;
    std::shared_ptr<const device::Executable> executable;
  };

  std::map<std::pair<ir::DeviceId, std::vector<std::int64_t>>, std::vector<Compiled>>
      by_fingerprint_;
};

}  // namespace

ir::Plan plan_for(ir::Graph graph, const Target& target, const record::Sites& sites,
                  Purpose purpose) {
  prepare_exit_output();
  ir::Abilities cpu = target.driver->abilities();
  if (!target.optimize) {
    // The references for these are their definitions.
    cpu.has_kernel_for = [all = cpu.has_kernel_for](ir::Op op) {
      return op != prim::attention && op->kind != ir::OpKind::composite && all(op);
    };
  }
  passes::Options options{target.optimize,
                          [&](ir::DeviceId id) -> const ir::Abilities& {
                            return id == ir::kCpu ? cpu : device::accelerator(id).abilities();
                          },
                          purpose == Purpose::function};
  if (!switches().dump_folder.empty()) dump_passes(graph, sites, options);
  return passes::lower(std::move(graph), options);
}

std::vector<const ir::Fallback*> fallen_calls(const ir::Plan& plan, const record::Sites& sites) {
  std::vector<const ir::Fallback*> calls;
  std::set<std::tuple<std::uint64_t, std::string_view, std::uint32_t>> seen;
  for (const ir::Fallback& fallback : plan.fallbacks) {
    const record::Site& site = sites(fallback.origin);
    if (seen.emplace(site.serial, site.operation, site.where.line()).second)
      calls.push_back(&fallback);
  }
  return calls;
}

void count_fallbacks(const ir::Plan& plan, const record::Sites& sites) {
  if (plan.fallbacks.empty()) return;
  for (const ir::Fallback* call : fallen_calls(plan, sites)) {
    ++counters().fallbacks;
    note_fallback(sites(call->origin), call->reason);
  }
}

void fail_strictly(const record::Site& site, const std::string& reason) {
  site.fail(ErrorKind::device, "strict mode forbids a fallback to the CPU, but " + reason);
}

void require_no_fallback(const ir::Plan& plan, const record::Sites& sites) {
  if (!plan.fallbacks.empty())
    fail_strictly(sites(plan.fallbacks[0].origin), plan.fallbacks[0].reason);
}

Program::Program(std::shared_ptr<ir::Plan> plan, const Target& target, const record::Sites& sites)
    : cpu_(target.driver),
      plan_(std::move(plan)),
      first_infallible_step_(find_first_infallible_step(*plan_)) {
  DistinctKernels distinct;
  std::vector<std::size_t> defining;
  std::int64_t checks = 0;
  steps_.reserve(plan_->steps.size());
  for (ir::Step& step : plan_->steps) {
    if (!step.defined_slot.is_constant()) defining.push_back(steps_.size());
    Step& compiled = steps_.emplace_back();
    // In `perf`, equal kernels from different lines stay apart.
    if (switches().perf_map) step.kernel = with_name(*step.kernel, symbol_name(step, sites));
    if (step.action == ir::Action::launch)
      compiled.kernel = distinct.compile(step, driver(step.device));
    for (const std::shared_ptr<ir::Plan>& body : step.bodies)
      compiled.bodies.emplace_back(body, target, sites);
    communicates_ = communicates_ || step.action == ir::Action::collective ||
                    std::ranges::any_of(compiled.bodies, &Program::communicates);
    compiled.first_check = std::exchange(checks, checks + std::ssize(step.checks));
    most_accesses_ = std::max(most_accesses_, step.accesses.size());
    most_arguments_ = std::max(most_arguments_, step.arguments.size());
  }

  for (std::size_t i = 0; i < plan_->checks.size(); ++i) {
    std::vector<std::size_t>* due = &first_size_checks_;
    for (const std::size_t s : defining) {
      for_each_size(plan_->checks[i], [&](const Dim& size) {
        if (ir::mentions(size, plan_->steps[s].defined_slot)) due = &steps_[s].size_checks;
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
    return static_cast<double>(plan_->buffer_bytes[id].max());
  };
  double live = 0;
  // A parameter that cannot be claimed is copied, and the undo log may come to hold a copy too.
  for (const ir::BufferId id : plan_->overwritten) live += bytes(id);
  double most = live;
  for (std::size_t s = 0; s < plan_->steps.size(); ++s) {
    const ir::Step& step = plan_->steps[s];
    for (const ir::BufferId id : step.allocate) live += bytes(id);
    // A collective may keep its buffers until the run ends.
    for (const ir::Access& access : step.accesses)
      live += step.action == ir::Action::collective ? bytes(access.buffer) : 0;
    for (const ir::Footprint& saved : step.footprints) {
      live += static_cast<double>(ir::product(saved.layout.sizes).max()) *
              static_cast<double>(size_of(saved.dtype) + (saved.positions ? size_of(i64) : 0));
    }
    std::vector<std::int64_t> arguments(step.arguments.size());
    std::ranges::transform(step.arguments, arguments.begin(), [](const Dim& a) { return a.max(); });
    double working = steps_[s].kernel ? steps_[s].kernel->working_bytes(arguments, threads) : 0;
    // The step's results stand for a loop's old state, while its body makes the new one.
    for (const Program& body : steps_[s].bodies)
      working = std::max(working, body.most_bytes(threads));
    most = std::max(most, live + working + unread_state_bytes(step));
    for (const ir::BufferId id : step.release) live -= bytes(id);
  }
  return most;
}

}  // namespace lt::runtime

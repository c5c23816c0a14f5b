#include "runtime/program.h"

#include <algorithm>
#include <map>
#include <string>

#include "passes/passes.h"
#include "runtime/measure.h"

namespace lt::runtime {
namespace {

void check_sizes(const ir::Plan& plan, std::span<const std::size_t> due, std::size_t steps_done,
                 const Run& run) {
  for (std::size_t i = 0; i < due.size(); ++i) {
    if (due[i] != steps_done) continue;
    ir::SizeCheck check = plan.checks[i];
    for_each_size(check, [&](Dim& size) { size = ir::evaluate(size, run.slots); });
    if (check.verdict() == true) continue;
    run.site(check.origin)
        .fail(check.kind, std::string(check.expectation) + ", but got " + check.offenders());
  }
}

[[noreturn]] void report(const ir::DataCheck& check, std::int64_t value, const Run& run) {
  using Kind = ir::DataCheck::Kind;
  const Site& site = run.site(check.origin);
  const std::string got = std::to_string(value);
  switch (check.kind) {
    case Kind::divisor: site.fail(ErrorKind::value, "an integer is divided by zero");
    case Kind::weights:
      site.fail(ErrorKind::value,
                "the weights must be finite and not negative, with enough of each row above 0");
    case Kind::count:
      site.fail(ErrorKind::value, "the integers must not be negative, but got " + got);
    case Kind::singular:
      site.fail(ErrorKind::value, "the matrix at batch index " + got + " is singular");
    case Kind::indefinite:
      site.fail(ErrorKind::value, "the matrix at batch index " + got + " is not positive definite");
    default:
      site.fail(ErrorKind::index, "an index must be in [0, " +
                                      std::to_string(ir::evaluate(check.limit, run.slots)) +
                                      "), but got " + got);
  }
}

}  // namespace

Program::Program(const ir::Graph& graph, const Target& target) : driver_(target.driver) {
  const passes::Takes takes = [&](ir::Op op, DType dtype) {
    return driver_->takes(op, dtype) && (target.optimize || op != ir::Op::attention);
  };
  plan_ = passes::lower(graph, {target.optimize, takes});
  std::map<std::vector<std::int64_t>, std::shared_ptr<const device::Executable>> distinct;
  checked_after_.resize(plan_.checks.size());
  for (ir::Step& step : plan_.steps) {
    if (!step.measured.is_constant()) {
      kernels_.emplace_back();
      for (std::size_t i = 0; i < plan_.checks.size(); ++i) {
        for_each_size(plan_.checks[i], [&](const Dim& size) {
          if (ir::mentions(size, step.measured)) checked_after_[i] = kernels_.size();
        });
      }
      continue;
    }
    auto& kernel = distinct[fingerprint(step.kernel)];
    if (!kernel) kernel = driver_->compile(step.kernel);
    kernels_.push_back(kernel);
    step.kernel = {};
  }
}

void Program::prepare_buffers(const ir::Step& step, Run& run,
                              std::vector<ir::BufferId>& unclaimed) const {
  const auto bytes = [&](ir::BufferId id) {
    return ir::evaluate(plan_.buffer_bytes[id], run.slots);
  };
  for (const ir::BufferId id : step.allocate) run.storage[id] = {driver_->allocate(bytes(id))};
  for (const ir::Access& access : step.accesses) {
    Storage& storage = run.storage[access.buffer];
    if (access.starts_as != ir::kNoBuffer) {
      const Storage& from = run.storage[access.starts_as];
      driver_->copy(*from.buffer, device::Region::of_bytes(from.offset, bytes(access.buffer)),
                    *storage.buffer);
    }
    if (!access.written || std::erase(unclaimed, access.buffer) == 0) continue;
    if (run.claim(access.buffer)) {
      storage.buffer->prepare_overwrite();
    } else {
      storage = {copy_of(*driver_, storage, bytes(access.buffer))};
    }
  }
}

void Program::measure(const ir::Step& step, Run& run) const {
  const Storage& from = run.storage[step.accesses.back().buffer];
  std::int64_t size = 0;
  driver_->download(*from.buffer, device::Region::of_bytes(from.offset, sizeof size),
                    std::as_writable_bytes(std::span(&size, 1)));
  ++counters().host_syncs;
  check_measured(run.site(step.origin), size, {step.measured.min(), step.measured.max()});
  run.slots[ir::as_factor(step.measured)->id] = size;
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
    most =
        std::max(most, live + (kernels_[s] ? kernels_[s]->working_bytes(arguments, threads) : 0));
    for (const ir::BufferId id : step.release) live -= bytes(id);
  }
  return most;
}

void Program::execute(Run& run) const {
  check_sizes(plan_, checked_after_, 0, run);
  run.storage.resize(plan_.buffer_bytes.size());
  std::vector<ir::BufferId> unclaimed = plan_.overwritten;
  std::vector<device::Binding> bindings;
  std::vector<std::int64_t> arguments;
  bindings.reserve(8);
  for (std::size_t s = 0; s < plan_.steps.size(); ++s) {
    const ir::Step& step = plan_.steps[s];
    lt_status status{LT_NONE, 0};
    try {
      prepare_buffers(step, run, unclaimed);
      bindings.clear();
      for (const ir::Access& access : step.accesses) {
        bindings.push_back(
            {run.storage[access.buffer].buffer.get(), run.storage[access.buffer].offset});
      }
      arguments.clear();
      for (const Dim& argument : step.arguments)
        arguments.push_back(ir::evaluate(argument, run.slots));
      if (kernels_[s]) status = kernels_[s]->launch({bindings, arguments, run.threads});
    } catch (const Error& error) {
      // The layers below know nothing of the user's code.
      run.site(step.origin).fail(error.kind(), error.what());
    }
    if (status.check != LT_NONE) report(step.checks[status.check], status.value, run);
    if (!kernels_[s]) {
      measure(step, run);
      check_sizes(plan_, checked_after_, s + 1, run);
    }
    for (const ir::BufferId id : step.release) run.storage[id] = {};
  }
  counters().kernel_launches += std::ssize(kernels_) - std::ranges::count(kernels_, nullptr);
}

device::BufferRef copy_of(const device::Driver& driver, const Storage& from, std::int64_t bytes) {
  device::BufferRef copy = driver.allocate(bytes);
  driver.copy(*from.buffer, device::Region::of_bytes(from.offset, bytes), *copy);
  return copy;
}

}  // namespace lt::runtime

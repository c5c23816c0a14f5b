#include "runtime/execution/execute.h"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "device/cpu/cpu_driver.h"
#include "device/ranks/collective_queue.h"
#include "ir/primitives/structural.h"
#include "record/measure.h"
#include "runtime/diagnostics/profile.h"
#include "runtime/execution/control_flow.h"
#include "runtime/execution/oversize.h"
#include "runtime/execution/step_buffers.h"

namespace lt::runtime {
namespace {

using device::Region;

[[noreturn]] void fail_check(const ir::DataCheck& check, std::int64_t value, const Run& run) {
  using Kind = ir::DataCheck::Kind;
  const record::Site& site = run.site(check.origin);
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
    case Kind::uncovered:
      site.fail(ErrorKind::value, "the windows must overlap, but one sample has no weight in any");
    case Kind::length:
      site.fail(ErrorKind::value, "a length must be from 0 to the number of tokens");
    case Kind::made_nan: site.fail(ErrorKind::value, "the first NaN is produced here");
    case Kind::given_nan:
      site.fail(ErrorKind::value, "an input from this line holds a NaN already");
    default:
      site.fail(ErrorKind::index, "an index must be in [0, " +
                                      std::to_string(ir::evaluate(check.limit, run.slots)) +
                                      "), but got " + got);
  }
}

class Execution {
 public:
  Execution(const Program& program, Run& run)
      : program_(&program), plan_(&program.plan()), run_(&run), buffers_(program, run) {}

  void run() && {
    check_sizes(program_->first_size_checks());
    run_->storage.resize(plan_->buffer_bytes.size());
    bindings_.resize(program_->most_accesses());
    arguments_.resize(program_->most_arguments());
    try {
      if (is_profiling()) {
        run_steps([&](std::size_t s) { perform_timed(s); });
      } else {
        run_steps([&](std::size_t s) { perform(s); });
      }
    } catch (const Error& error) {
      note_cause(error.kind());
      finish_queued_work();
      throw;
    }
    counters().kernel_launches += launches_;
  }

 private:
  /// After an error, the caller may free memory of its own that a queued kernel uses.
  void finish_queued_work() const {
    for (const Accelerator& device : accelerators_) {
      const device::Driver& driver = program_->driver(device.id);
      try {
        if (device.busy && driver.can_share_memory()) driver.synchronize();
      } catch (const Error&) {
        run_->transaction->distrust(device.id);
      }
    }
  }

  void note_cause(ErrorKind kind) {
    if (kind == ErrorKind::cancelled || kind == ErrorKind::device || step_ == nullptr) return;
    // For a memory error in a body, the body's own run has noted the cause.
    if (kind == ErrorKind::memory && !step_->bodies.empty()) return;
    if (kind == ErrorKind::memory) {
      double needed = 0;
      for (const ir::BufferId id : step_->allocate) needed += static_cast<double>(bytes(id));
      const auto machine = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
      if (needed <= std::min(machine, static_cast<double>(device::live_memory_limit()))) return;
      run_->is_over_limit = needed <= machine;
    }
    run_->refusing_origin = origin_;
  }

  template <class Perform>
  void run_steps(const Perform& perform) {
    for (std::size_t s = 0; s < plan_->steps.size(); ++s) {
      if (!collectives_.empty()) wait_for_collectives_of(s);
      perform(s);
      if (!collectives_.empty()) communicating([&] { collectives_.advance(); });
      for (const ir::BufferId id : plan_->steps[s].release) run_->storage[id] = {};
    }
    wait_for_all();
    fail_if_stopped();
    if (run_->finishes_together) record::current_site().blame(ranks::finish_together);
  }

  void perform(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    fail_if_stopped();
    step_ = &step;
    origin_ = step.origin;
    site_ = &run_->site(step.origin);
    switch (step.action) {
      case ir::Action::launch: return launch(s);
      case ir::Action::transfer: return transfer(s);
      case ir::Action::collective: return start_collective(s);
      case ir::Action::measure: return define(s, measure(s));
      case ir::Action::reserve: return define(s, reserve(step));
      case ir::Action::define:
        return define(s, attribute(step, step.kernel->attributes.as<ir::Define>().size));
      case ir::Action::cond:
      case ir::Action::while_loop:
      case ir::Action::scan: return run_bodies(s);
    }
  }

  void run_bodies(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    wait_for_all();  // A body must not run on what a failed check has left.
    run_control_flow(*program_, s, *run_);
    if (step.device != ir::kCpu) accelerator(step.device).busy = true;
    // To a body every operand is a parameter, of which a driver may keep a packed copy. That must
    // not outlive the elements, if this plan goes on to overwrite them.
    for (const ir::Access& access : step.accesses) {
      const ir::BufferId id = access.buffer;
      const bool may_change =
          id >= std::ssize(plan_->parameters) || std::ranges::count(plan_->overwritten, id) != 0;
      if (may_change && !access.written) run_->storage[id].buffer->prepare_overwrite();
    }
  }

  void define(std::size_t s, std::int64_t value) {
    run_->slots[ir::as_factor(plan_->steps[s].defined_slot)->id] = value;
    check_sizes(program_->steps()[s].size_checks);
  }

  [[gnu::noinline]] void perform_timed(std::size_t s) {
    const Clock::time_point start = Clock::now();
    perform(s);
    wait_for_all();
    const Clock::time_point end = Clock::now();
    const ir::Step& step = plan_->steps[s];
    // The steps of a body have been timed one by one.
    if (!step.bodies.empty()) return;
    if (step.action == ir::Action::reserve || step.action == ir::Action::define) return;
    const auto number = [&](const Dim& size) { return ir::evaluate(size, run_->slots); };
    profile_step(Caption(step, run_->site), work_of(*plan_, step, number), start, end);
  }

  [[noreturn]] void report(const ir::DataCheck& check, std::int64_t value) {
    // A NaN is valid data, which only a switch for debugging complains of.
    using Kind = ir::DataCheck::Kind;
    const bool is_nan = check.kind == Kind::made_nan || check.kind == Kind::given_nan;
    origin_ = is_nan ? std::nullopt : std::optional(check.origin);
    fail_check(check, value, *run_);
  }

  void wait_for_all() {
    if (!collectives_.empty()) communicating([&] { collectives_.wait_for_all(); });
    for (const Accelerator& device : accelerators_) {
      if (device.busy) wait_for(device.id);
    }
  }

  /// A device that works while the host goes on.
  struct Accelerator {
    ir::DeviceId id;
    bool busy = false;
    device::BufferRef status{};  ///< Made for the first kernel with a check.
  };

  Accelerator& accelerator(ir::DeviceId id) {
    const auto found = std::ranges::find(accelerators_, id, &Accelerator::id);
    return found != accelerators_.end() ? *found : accelerators_.emplace_back(Accelerator{id});
  }

  std::int64_t bytes(ir::BufferId id) const {
    return ir::evaluate(plan_->buffer_bytes[id], run_->slots);
  }

  void check_sizes(const std::vector<std::size_t>& due) {
    for (const std::size_t i : due) {
      ir::SizeCheck check = plan_->checks[i];
      for_each_size(check, [&](Dim& size) { size = ir::evaluate(size, run_->slots); });
      if (check.verdict() == true) continue;
      wait_for_all();
      run_->site(check.origin)
          .fail(check.kind, std::string(check.expectation) + ", but got " + check.offenders());
    }
  }

  /// Where a kernel on this device reports a failed check, if it does not return that.
  device::Buffer* status_for(const ir::Step& step) {
    if (step.device == ir::kCpu) return nullptr;
    Accelerator& device = accelerator(step.device);
    device.busy = true;
    if (step.checks.empty()) return nullptr;
    if (!device.status) {
      const device::Driver& driver = program_->driver(step.device);
      const lt_status clear{LT_NONE, 0};
      device.status = driver.allocate(sizeof clear);
      driver.upload(std::as_bytes(std::span(&clear, 1)), *device.status);
    }
    return device.status.get();
  }

  void launch(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    const Program::Step& compiled = program_->steps()[s];
    ++launches_;
    if (step.oversize && is_oversized(step, run_->slots)) return launch_on_cpu(s);
    lt_status status{};
    site_->blame([&] {
      buffers_.prepare(s);
      std::ranges::transform(step.accesses, bindings_.begin(), [&](const ir::Access& access) {
        const Storage& storage = run_->storage[access.buffer];
        return device::Binding{storage.buffer.get(), storage.offset};
      });
      std::ranges::transform(step.arguments, arguments_.begin(), [&](const Dim& argument) {
        return ir::evaluate(argument, run_->slots);
      });
      // The CPU's kernels say so themselves, when they have all that they need.
      if (step.device != ir::kCpu) buffers_.note_overwritten();
      status = compiled.kernel->launch({std::span(bindings_).first(step.accesses.size()),
                                        std::span(arguments_).first(step.arguments.size()),
                                        run_->threads, status_for(step), compiled.first_check});
      buffers_.note_overwritten();
    });
    if (status.check == LT_NONE) return;
    wait_for_all();  // A device may hold the report of an earlier failure.
    report(step.checks[status.check], status.value);
  }

  [[gnu::noinline]] void launch_on_cpu(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    wait_for_all();
    site_->blame([&] { buffers_.prepare(s); });
    const lt_status status = run_oversized(*program_, step, *run_);
    if (status.check != LT_NONE) report(step.checks[status.check], status.value);
  }

  /// If `action` fails, the device's queue may have been cut short anywhere.
  template <class Action>
  void awaiting(ir::DeviceId id, const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      run_->transaction->distrust(id);
      site_->fail(error.kind(), error.what());
    }
  }

  /// Brings the start of a buffer to the host, which may rely on it: no check before it has failed.
  void fetch(ir::BufferId id, std::span<std::byte> to) {
    const Storage& from = run_->storage[id];
    const ir::DeviceId device = plan_->buffer_devices[id];
    if (device != ir::kCpu)
      accelerator(device);  // Nothing may throw between a download and its wait.
    awaiting(device, [&] {
      program_->driver(device).download(*from.buffer, Region::of_bytes(from.offset, std::ssize(to)),
                                        to);
    });
    if (device != ir::kCpu) wait_for(device);
  }

  void wait_for(ir::DeviceId id) {
    static const Region& whole = *new Region(Region::of_bytes(0, sizeof(lt_status)));
    Accelerator& device = accelerator(id);
    const device::Driver& driver = program_->driver(id);
    lt_status status{LT_NONE, 0};
    awaiting(id, [&] {
      if (device.status)
        driver.download(*device.status, whole, std::as_writable_bytes(std::span(&status, 1)));
      driver.synchronize();
    });
    device.busy = false;
    ++counters().host_syncs;
    if (status.check == LT_NONE) return;
    for (std::size_t s = 0; s < plan_->steps.size(); ++s) {
      const std::vector<ir::DataCheck>& checks = plan_->steps[s].checks;
      const std::int64_t first = program_->steps()[s].first_check;
      if (status.check >= first && status.check < first + std::ssize(checks))
        report(checks[status.check - first], status.value);
    }
    site_->fail(ErrorKind::device,
                driver.abilities().name + " reports a check that does not exist");
  }

  std::int64_t measure(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    site_->blame([&] { buffers_.prepare(s); });
    const ir::BufferId source = step.accesses.back().buffer;
    std::int64_t size = 0;
    fetch(source, std::as_writable_bytes(std::span(&size, 1)));
    if (accelerators_.empty()) ++counters().host_syncs;  // Otherwise the waits are counted.
    record::check_measured(*site_, size, {step.defined_slot.min(), step.defined_slot.max()});
    return size;
  }

  /// The value of a size in the attributes of the step's kernel.
  std::int64_t attribute(const ir::Step& step, const Dim& size) const {
    return size.is_constant() ? size.value()
                              : ir::evaluate(step.arguments[ir::as_factor(size)->id], run_->slots);
  }

  std::int64_t reserve(const ir::Step& step) const {
    const auto& [symbol, stream, count] = step.kernel->attributes.as<ir::Reserve>();
    return run_->streams[attribute(step, stream)]->reserve(attribute(step, count));
  }

  void transfer(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    site_->blame([&] { buffers_.prepare(s); });
    const ir::BufferId source = step.accesses.back().buffer;
    device::Buffer& to = *run_->storage[step.accesses.front().buffer].buffer;
    const auto size = static_cast<std::size_t>(bytes(source));
    ++counters().transfers;
    if (step.device == ir::kCpu) return fetch(source, {to.host_data(), size});
    const Storage& from = run_->storage[source];
    site_->blame([&] {
      program_->driver(step.device).upload({from.buffer->host_data() + from.offset, size}, to);
    });
    accelerator(step.device).busy = true;
  }

  void start_collective(std::size_t s) {
    const ir::Step& step = plan_->steps[s];
    site_->blame([&] { buffers_.prepare(s); });
    const auto type_of = [&](const auto& tensor) {
      ir::TensorType type{tensor.dtype, {}};
      for (const lt_number& size : tensor.sizes) {
        type.shape.emplace_back(size.argument == LT_NONE
                                    ? size.value
                                    : ir::evaluate(step.arguments[size.argument], run_->slots));
      }
      return type;
    };
    const Storage& operand = run_->storage[step.accesses.back().buffer];
    collectives_.add({step.kernel->attributes.as<ir::Collective>(),
                      type_of(step.kernel->operands[0]), type_of(step.kernel->results[0]),
                      operand.buffer, run_->storage[step.accesses.front().buffer].buffer,
                      operand.offset, s});
  }

  /// Waits for those whose buffers the step uses, and for all if nothing may fail after it begins.
  void wait_for_collectives_of(std::size_t s) {
    communicating([&] {
      if (s >= program_->first_infallible_step()) collectives_.wait_for_all();
      for (const ir::Access& access : plan_->steps[s].accesses) {
        collectives_.wait_for(run_->storage[access.buffer].buffer.get(), access.written);
        if (access.starts_as != ir::kNoBuffer)
          collectives_.wait_for(run_->storage[access.starts_as].buffer.get(), /*writes=*/false);
      }
    });
  }

  /// A collective's error has nothing to do with the step that is running when it comes.
  template <class Action>
  void communicating(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      origin_ = std::nullopt;
      run_->site(plan_->steps[collectives_.current_step()].origin).fail(error.kind(), error.what());
    }
  }

  const Program* program_;
  const ir::Plan* plan_;
  Run* run_;
  const ir::Step* step_ = nullptr;
  const record::Site* site_ = nullptr;  ///< Of the step that is running.
  std::optional<ir::Origin> origin_;    ///< Of the node that an error about data would be due to.
  std::int64_t launches_ = 0;
  StepBuffers buffers_;
  std::vector<Accelerator> accelerators_;
  ranks::CollectiveQueue collectives_;
  std::vector<device::Binding> bindings_;
  std::vector<std::int64_t> arguments_;
};

}  // namespace

void fail_if_stopped() {
  const std::stop_token* stop = device::run_context().stop;
  if (stop != nullptr && stop->stop_requested())
    record::current_site().blame(device::throw_if_stopped);
}

void execute(const Program& program, Run& run) { Execution(program, run).run(); }

}  // namespace lt::runtime

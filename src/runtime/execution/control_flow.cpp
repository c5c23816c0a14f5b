#include "runtime/execution/control_flow.h"

#include <algorithm>

#include "ir/primitives/control_flow.h"
#include "record/devices.h"

namespace lt::runtime {
namespace {

using device::Region;

bool is_exclusive(const Storage& storage) {
  return storage.buffer.use_count() == 1 && storage.offset == 0 &&
         storage.buffer->ownership() == device::Ownership::owned;
}

/// One body of a step, ready to be run any number of times.
class BodyRunner {
 public:
  BodyRunner(const Program& body, Run& outer, std::span<std::int64_t> slots)
      : body_(&body),
        outer_(&outer),
        run_{{}, slots, outer.site, std::cref(claim_), &transaction_, outer.threads} {
    run_.streams = outer.streams;
    run_.is_strict = outer.is_strict;
  }

  const ir::Plan& plan() const { return body_->plan(); }
  std::int64_t bytes(ir::BufferId id) const {
    return ir::evaluate(plan().buffer_bytes[id], run_.slots);
  }

  /// Takes out of `parameters` those that the body may overwrite, which it does if nothing else
  /// holds them.
  std::vector<Storage> run(std::vector<Storage>& parameters) {
    run_.storage.clear();
    for (std::size_t id = 0; id < plan().parameters.size(); ++id) {
      const ir::Parameter& parameter = plan().parameters[id];
      if (parameter.copy_of) {
        run_.storage.push_back(on_its_device(parameters[*parameter.copy_of], id));
      } else {
        Storage& given = parameters[id];
        run_.storage.push_back(parameter.overwritable ? std::move(given) : given);
      }
    }
    try {
      execute(*body_, run_);
    } catch (const Error&) {
      outer_->refusing_origin = run_.refusing_origin;
      outer_->is_over_limit = run_.is_over_limit;
      throw;
    }
    std::vector<Storage> outputs;
    outputs.reserve(plan().outputs.size());
    for (const ir::BufferId id : plan().outputs) outputs.push_back(run_.storage[id]);
    run_.storage.clear();
    return outputs;
  }

 private:
  /// A constant that a fallback reads is copied to the CPU once, and not on each turn.
  Storage on_its_device(const Storage& constant, std::size_t id) {
    const ir::DeviceId reader = plan().buffer_devices[id];
    if (reader == constant.buffer->device() || reader == ir::kAnyDevice) return constant;
    copies_.resize(plan().parameters.size());
    if (!copies_[id]) {
      copies_[id] =
          record::copy_to(reader, *constant.buffer,
                          Region::of_bytes(constant.offset, bytes(static_cast<ir::BufferId>(id))));
    }
    return {copies_[id]};
  }

  const Program* body_;
  Run* outer_;
  /// No buffer of a body's is ever seen by the caller, so nothing needs undoing.
  Transaction transaction_;
  std::function<bool(ir::BufferId, device::Buffer&)> claim_ = [this](ir::BufferId id,
                                                                     device::Buffer& buffer) {
    if (!is_exclusive(run_.storage[id])) return false;
    buffer.prepare_overwrite();
    return true;
  };
  Run run_;
  std::vector<device::BufferRef> copies_;
};

class ControlFlowStep {
 public:
  ControlFlowStep(const Program& program, std::size_t s, Run& run)
      : program_(&program),
        step_(&program.plan().steps[s]),
        bodies_(program.steps()[s].bodies),
        flow_(&step_->kernel->attributes.as<ir::ControlFlow>()),
        run_(&run),
        arguments_(step_->arguments.size()) {
    std::ranges::transform(step_->arguments, arguments_.begin(),
                           [&](const Dim& size) { return ir::evaluate(size, run.slots); });
    for (const ir::Constant& slot : flow_->slots)
      slots_.push_back(ir::evaluate(slot.bits, arguments_));
    for (const ir::KernelOperand& operand : step_->kernel->operands)
      parameters_.push_back(run.storage[step_->accesses[operand.buffer].buffer]);
  }

  void cond() {
    const std::size_t taken = is_true(parameters_[0]) ? 0 : 1;
    BodyRunner branch(bodies_[taken], *run_, slots_);
    std::vector<Storage> outputs = branch.run(parameters_);
    std::vector<std::int64_t> bytes;
    for (const ir::BufferId id : branch.plan().outputs) bytes.push_back(branch.bytes(id));
    take_sizes(*flow_->bodies[taken]);
    for (std::size_t i = 0; i < outputs.size(); ++i) deliver(i, std::move(outputs[i]), bytes[i]);
    deliver_sizes();
  }

  void while_loop() {
    BodyRunner test(bodies_[0], *run_, slots_);
    BodyRunner step(bodies_[1], *run_, slots_);
    note_state_bytes();
    while (is_true(test.run(parameters_)[0])) run_turn(step, {});
    deliver_state();
  }

  void scan() {
    const std::int64_t turns = ir::evaluate(flow_->turns, arguments_);
    slots_.insert(slots_.end(), {turns, 0});
    BodyRunner step(bodies_[0], *run_, slots_);
    note_state_bytes();
    // For each stack that is needed, its position among the results and among the parameters.
    std::vector<std::size_t> results;
    std::vector<std::size_t> stacks;
    for (std::int64_t i = flow_->state; i < flow_->tensors; ++i) {
      if (buffer_of_result(i) == ir::kNoBuffer) continue;
      results.push_back(i);
      stacks.push_back(parameters_.size());
      parameters_.push_back({allocate(bytes_of(buffer_of_result(i)))});
    }
    for (; slots_.back() < turns; ++slots_.back()) run_turn(step, stacks);
    for (std::size_t k = 0; k < stacks.size(); ++k)
      deliver(results[k], std::move(parameters_[stacks[k]]),
              bytes_of(buffer_of_result(results[k])));
    deliver_state();
  }

 private:
  const device::Driver& driver() const { return program_->driver(step_->device); }

  std::int64_t bytes_of(ir::BufferId id) const {
    return ir::evaluate(program_->plan().buffer_bytes[id], run_->slots);
  }

  ir::BufferId buffer_of_result(std::size_t i) const {
    const std::vector<ir::KernelResult>& results = step_->kernel->results;
    const bool is_needed = i < results.size() && results[i].buffer != LT_NONE;
    return is_needed ? step_->accesses[results[i].buffer].buffer : ir::kNoBuffer;
  }

  device::BufferRef allocate(std::int64_t bytes) const {
    device::BufferRef buffer;
    run_->site(step_->origin).blame([&] { buffer = driver().allocate(bytes); });
    return buffer;
  }

  static bool is_true(const Storage& flag) {
    std::byte value{};
    record::read_region(*flag.buffer, Region::of_bytes(flag.offset, 1), {&value, 1});
    return value != std::byte{0};
  }

  void note_state_bytes() {
    for (std::int64_t i = 0; i < flow_->state; ++i)
      state_bytes_.push_back(bytes_of(step_->accesses[step_->kernel->operands[i].buffer].buffer));
  }

  /// The body's outputs are the next state, and then the parameters at `stacks`.
  void run_turn(BodyRunner& step, std::span<const std::size_t> stacks) {
    std::vector<Storage> outputs = step.run(parameters_);
    for (std::int64_t i = 0; i < flow_->state; ++i) {
      parameters_[i] = std::move(outputs[i]);
      state_bytes_[i] = step.bytes(step.plan().outputs[i]);
    }
    for (std::size_t k = 0; k < stacks.size(); ++k)
      parameters_[stacks[k]] = std::move(outputs[flow_->state + k]);
    take_sizes(*flow_->bodies.back());
  }

  /// All new sizes are worked out from the old ones before any is replaced.
  void take_sizes(const ir::Body& body) {
    std::vector<std::int64_t> sizes(body.sizes.size());
    std::ranges::transform(body.sizes, sizes.begin(),
                           [&](const Dim& size) { return ir::evaluate(size, slots_); });
    std::ranges::copy(sizes, slots_.begin());
  }

  /// A body may give back an operand, or one value twice, and later steps may overwrite a result.
  void deliver(std::size_t i, Storage result, std::int64_t bytes) const {
    const ir::BufferId id = buffer_of_result(i);
    if (id == ir::kNoBuffer) return;
    if (is_exclusive(result)) {
      result.buffer->prepare_overwrite();
    } else {
      result = {
          record::copy_to(step_->device, *result.buffer, Region::of_bytes(result.offset, bytes))};
    }
    run_->storage[id] = std::move(result);
  }

  void deliver_state() {
    for (std::int64_t i = 0; i < flow_->state; ++i)
      deliver(i, std::move(parameters_[i]), state_bytes_[i]);
    deliver_sizes();
  }

  void deliver_sizes() const {
    for (std::int64_t k = 0; k < flow_->varying_sizes; ++k) {
      const ir::BufferId id = buffer_of_result(flow_->tensors + k);
      if (id == ir::kNoBuffer) continue;
      const device::BufferRef size = allocate(sizeof slots_[k]);
      run_->site(step_->origin).blame([&] {
        driver().upload(std::as_bytes(std::span(&slots_[k], 1)), *size);
      });
      run_->storage[id] = {size};
    }
  }

  const Program* program_;
  const ir::Step* step_;
  std::span<const Program> bodies_;
  const ir::ControlFlow* flow_;
  Run* run_;
  std::vector<std::int64_t> arguments_;
  std::vector<std::int64_t> slots_;  ///< The bodies'.
  std::vector<Storage> parameters_;  ///< The bodies', starting with the state as it is now.
  std::vector<std::int64_t> state_bytes_;
};

}  // namespace

void run_control_flow(const Program& program, std::size_t s, Run& run) {
  ControlFlowStep step(program, s, run);
  const ir::Action action = program.plan().steps[s].action;
  if (action == ir::Action::cond) return step.cond();
  return action == ir::Action::scan ? step.scan() : step.while_loop();
}

}  // namespace lt::runtime

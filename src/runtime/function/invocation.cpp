// One call of a compiled function: from the caller's tensors to a run of its program, and back.

#include <algorithm>
#include <string>
#include <utility>

#include "device/cpu/cpu_driver.h"
#include "record/devices.h"
#include "record/evaluate.h"
#include "record/recorder.h"
#include "runtime/function/compiled_function.h"

namespace lt::runtime {

class CompiledFunction::Invocation {
 public:
  Invocation(const CompiledFunction& function, const std::vector<Tensor>& arguments,
             const CallOptions* options)
      : function_(function),
        traced_(function.traced_),
        plan_(function.program_.plan()),
        arguments_(arguments),
        options_(options) {}

  std::vector<Tensor> run() && {
    const device::RunScope stoppable({options_ != nullptr ? &options_->stop : nullptr});
    fail_if_stopped();
    bind();
    const auto claim = [&](ir::BufferId id, device::Buffer& buffer) {
      const record::View& view = record::View::of(arguments_[id]);
      if (view.storage().get() != &buffer) return true;  // The plan has been given a copy.
      if (!view.cell->is_external())
        return view.cell->value.use_count() == 1 && transaction_.claim(view.cell->value, buffer);
      transaction_.add(buffer, view.cell->lost);
      return true;
    };
    Run run{arguments_and_constants(), slots_,        function_.sites(),
            std::cref(claim),          &transaction_, function_.threads()};
    run.destinations = destinations_;
    run.is_strict = function_.is_strict_;
    run.finishes_together = function_.program_.communicates();
    run.streams = traced_.streams;
    if (options_ != nullptr && options_->generator) {
      replaced_streams_.assign(run.streams.size(), record::RandomStream::of(*options_->generator));
      run.streams = replaced_streams_;
    }
    run.may_fail_later = (!traced_.written.empty() || !destinations_.empty()) && may_fail_later();
    count_fallbacks(plan_, run.site);
    execute(function_.program_, run);
    std::vector<Tensor> results;
    try {
      results = collect(run);
      prepare_write_back(run);
      write_back_on_devices();
    } catch (...) {
      // Only a few bytes for a handle can be missing here, and the writes themselves are whole.
      if (transaction_.has_overwritten_unsaved()) transaction_.commit_in_place();
      throw;
    }
    commit();
    return results;
  }

 private:
  std::span<const Tensor> targets() const {
    return options_ != nullptr ? std::span(options_->results) : std::span<const Tensor>();
  }

  /// Checks and evaluates all that the caller has given.
  void bind() {
    // A size from data is evaluated along with the elements, which saves a plan.
    if (std::ranges::any_of(arguments_,
                            [](const Tensor& t) { return record::View::of(t).is_symbolic(); }))
      record::evaluate_views(arguments_);
    slots_ = function_.signature_.bind(arguments_);
    for (std::int64_t i = 0; i < std::ssize(traced_.streams); ++i) slots_.push_back(i);
    slots_.resize(traced_.slot_count);
    function_.check_sharing(arguments_);
    if (!targets().empty()) check_targets();
    record::evaluate_views(arguments_);
    for (std::size_t i = 0; i < targets().size(); ++i) {
      if (targets()[i].defined()) prepare_target(i);
    }
  }

  void check_targets() const {
    if (targets().size() != traced_.result_specs.size()) {
      record::fail(ErrorKind::argument,
                   "the function has " + std::to_string(traced_.result_specs.size()) +
                       " results, but got room for " + std::to_string(targets().size()));
    }
    for (std::size_t i = 0; i < targets().size(); ++i) {
      if (!targets()[i].defined()) continue;
      const record::View& view = record::View::of(targets()[i]);
      const std::string name = "the tensor for result " + std::to_string(i);
      if (!view.cell->is_external() || !targets()[i].is_contiguous())
        record::fail(ErrorKind::argument,
                     name + " must be row-major, and come from from_blob or have been shared");
      if (view.cell->device != ir::kCpu)
        record::fail(ErrorKind::device,
                     name + " must be on the CPU, but is on " + targets()[i].device().name());
      view.check_writable();
      if (view.dtype != traced_.result_specs[i].dtype) {
        record::fail(ErrorKind::type, name + " must be " +
                                          std::string(to_string(traced_.result_specs[i].dtype)) +
                                          ", but got " + record::describe(targets()[i]));
      }
      if (view.cell->lost) record::fail_lost();
      const auto meets = [&](const Tensor& other) {
        return other.defined() && record::overlap_in_host(view, record::View::of(other));
      };
      const auto is_written = [&](std::size_t k) {
        return record::View::of(arguments_[k]).cell == view.cell;
      };
      if (std::ranges::any_of(arguments_, meets) ||
          std::ranges::any_of(targets().first(i), meets) ||
          std::ranges::any_of(traced_.written, is_written))
        record::fail(ErrorKind::argument,
                     name + " must not share memory with an argument or another result");
    }
  }

  /// The plan computes a result in place if its buffer is the plan's own, and that result's alone.
  void prepare_target(std::size_t i) {
    const record::View& view = record::View::of(targets()[i]);
    const ir::BufferId id = plan_.outputs[i];
    const bool own = id >= std::ssize(plan_.parameters) && plan_.buffer_devices[id] == ir::kCpu &&
                     std::ranges::count(plan_.outputs, id) == 1;
    const device::Region region = view.region();
    const std::shared_ptr<std::byte>& memory = view.cell->memory;
    const std::int64_t offset =
        region.count() == 0 ? 0 : region.offset * static_cast<std::int64_t>(region.element_bytes);
    const auto bytes = static_cast<std::int64_t>(region.bytes());
    destinations_.push_back({own ? id : ir::kNoBuffer,
                             record::borrow(ir::kCpu, {memory, memory.get() + offset}, bytes,
                                            device::Ownership::external),
                             bytes, &view.cell->lost});
  }

  /// Whether an output may have to be copied into a new buffer after the run, or may not fit.
  bool may_fail_later() const {
    const std::size_t results = traced_.result_specs.size();
    for (std::size_t i = 0; i < results + traced_.written.size(); ++i) {
      if (function_.copied_out_[i]) return true;
    }
    const auto is_copied_back = [&](std::size_t i) {
      const record::View& view = record::View::of(arguments_[i]);
      return !is_passed_in_place(view, *view.storage(), i);
    };
    const auto may_not_do = [&](const Destination& to) {
      if (to.id == ir::kNoBuffer) return true;
      const Dim& bytes = plan_.buffer_bytes[to.id];
      const bool is_known = std::ranges::none_of(plan_.steps, [&](const ir::Step& step) {
        return ir::mentions(bytes, step.defined_slot);
      });
      return to.bytes < (is_known ? ir::evaluate(bytes, slots_) : bytes.max());
    };
    return std::ranges::any_of(traced_.written, is_copied_back) ||
           std::ranges::any_of(destinations_, may_not_do);
  }

  /// Whether the plan reads the argument where it lies.
  bool is_passed_in_place(const record::View& view, const device::Buffer& buffer,
                          std::size_t i) const {
    if (buffer.device() != function_.device_) return false;
    if (traced_.graph.parameters[i].overwritable) return view.is_whole();
    return is_contiguous(view.layout) &&
           (function_.device_ == ir::kCpu || view.layout.offset.value() == 0);
  }

  std::vector<Storage> arguments_and_constants() const {
    std::vector<Storage> storage;
    storage.reserve(plan_.buffer_bytes.size());
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const record::View& view = record::View::of(arguments_[i]);
      device::BufferRef buffer = view.storage();
      const std::size_t offset = view.layout.offset.value() * size_of(view.dtype);
      storage.push_back(is_passed_in_place(view, *buffer, i)
                            ? Storage{std::move(buffer), offset}
                            : Storage{record::copy_to(function_.device_, *buffer, view.region())});
    }
    // The function outlasts the call, so these need no count, which concurrent calls would share.
    for (const device::BufferRef& constant : function_.constants_)
      storage.push_back({device::BufferRef(device::BufferRef(), constant.get())});
    return storage;
  }

  /// The `i`th output, in a buffer that nothing else has. Only a written argument may keep its
  /// external one.
  record::ValueRef output(const Run& run, std::size_t i, Shape shape, ir::DeviceId device) const {
    const Storage& storage = run.storage[plan_.outputs[i]];
    ir::TensorType type{traced_.graph[traced_.graph.outputs[i]].type.dtype, std::move(shape)};
    device::BufferRef buffer = storage.buffer;
    if (function_.copied_out_[i] || buffer->device() != device ||
        (buffer->ownership() != device::Ownership::owned && !is_written_in_place(i)))
      buffer = record::copy_to(device, *buffer,
                               device::Region::of_bytes(storage.offset, byte_count(type).value()));
    return std::make_shared<record::Value>(std::move(type), std::move(buffer));
  }

  bool is_written_in_place(std::size_t output) const {
    const std::size_t results = traced_.result_specs.size();
    return output >= results &&
           std::cmp_equal(plan_.outputs[output], traced_.written[output - results]);
  }

  std::vector<Tensor> collect(const Run& run) {
    std::vector<Tensor> results;
    results.reserve(traced_.result_shapes.size());
    auto destination = destinations_.begin();
    for (Shape shape : traced_.result_shapes) {
      const std::size_t i = results.size();
      for (Dim& size : shape) size = ir::evaluate(size, slots_);
      results.push_back(
          i < targets().size() && targets()[i].defined()
              ? deliver(run, i, shape, *destination++)
              : record::View::fresh(output(run, i, std::move(shape), function_.device_)));
    }
    return results;
  }

  Tensor deliver(const Run& run, std::size_t i, const Shape& shape, const Destination& to) {
    const record::View& view = record::View::of(targets()[i]);
    const ir::TensorType type{view.dtype, shape};
    const std::int64_t bytes = byte_count(type).value();
    if (bytes > to.bytes) {
      record::fail(ErrorKind::shape, "result " + std::to_string(i) + " is " + to_string(type) +
                                         ", which does not fit into " +
                                         record::describe(targets()[i]));
    }
    if (!to.is_used) {
      Storage from = run.storage[plan_.outputs[i]];
      if (from.buffer->device() != ir::kCpu)
        from = {
            record::copy_to(ir::kCpu, *from.buffer, device::Region::of_bytes(from.offset, bytes))};
      copies_.push_back(
          {std::move(from), to.buffer->host_data(), device::Region::of_bytes(0, bytes)});
    }
    ir::Layout layout = ir::row_major(shape);
    layout.offset = view.layout.offset;
    return view.with(std::move(layout));
  }

  /// Works out what `commit` gives each written argument, and changes none.
  void prepare_write_back(const Run& run) {
    for (std::size_t k = 0; k < traced_.written.size(); ++k) {
      const record::View& view = record::View::of(arguments_[traced_.written[k]]);
      record::Cell& cell = *view.cell;
      const bool replaces_value = view.is_whole() && !cell.is_external();
      record::ValueRef value =
          output(run, traced_.result_specs.size() + k,
                 replaces_value ? cell.value->type().shape : view.layout.sizes, cell.device);
      if (cell.is_external()) {
        if (value->buffer()->address() == cell.memory.get()) continue;
        if (cell.device == ir::kCpu) {
          copies_.push_back({{value->buffer()}, cell.memory.get(), view.region()});
        } else {
          device_writes_.emplace_back(&view, std::move(value));
        }
        continue;
      }
      if (!view.is_whole()) {
        value =
            record::record_node({prim::write, ir::Strides{view.layout.strides, view.layout.offset}},
                                {cell.value, std::move(value)}, {.tensor = view.id});
        partial_writes_.push_back(value);
      }
      new_values_.emplace_back(&cell, std::move(value));
    }
  }

  /// Unlike a copy on the host, these can fail. Those that have landed cannot be undone then.
  void write_back_on_devices() const {
    if (device_writes_.empty()) return;
    const device::RunScope unstoppable({});
    std::size_t done = 0;
    try {
      for (; done < device_writes_.size(); ++done)
        device_writes_[done].first->write(device_writes_[done].second);
    } catch (...) {
      for (const auto& [view, value] : std::span(device_writes_).first(done))
        view->cell->lost = true;
      throw;
    }
  }

  /// Nothing else of the caller's changes for good before this, and nothing in it can fail.
  void commit() noexcept {
    for (const HostCopy& copy : copies_)
      copy_into_region(copy.from.buffer->host_data() + copy.from.offset, copy.place, copy.to);
    for (auto& [cell, value] : new_values_) cell->value = std::move(value);
    transaction_.commit();
    if (partial_writes_.empty()) return;
    // If there is no memory for these now, they stay pending like any lazy write.
    const device::RunScope unstoppable({});
    record::try_evaluate(partial_writes_);
  }

  /// From a dense buffer into external memory.
  struct HostCopy {
    Storage from;
    std::byte* to;
    device::Region place;
  };

  const CompiledFunction& function_;
  const TracedGraph& traced_;
  const ir::Plan& plan_;
  const std::vector<Tensor>& arguments_;
  const CallOptions* options_;
  std::vector<std::int64_t> slots_;
  std::vector<std::shared_ptr<record::RandomStream>> replaced_streams_;
  std::vector<Destination> destinations_;  ///< For each target that is defined.
  std::vector<HostCopy> copies_;  ///< Results come first, as one may be an argument's old elements.
  std::vector<std::pair<record::Cell*, record::ValueRef>> new_values_;
  std::vector<record::ValueRef> partial_writes_;
  /// Into external memory on a device.
  std::vector<std::pair<const record::View*, record::ValueRef>> device_writes_;
  Transaction transaction_;
};

std::vector<Tensor> CompiledFunction::call(const std::vector<Tensor>& arguments,
                                           const CallOptions* options) const {
  return Invocation(*this, arguments, options).run();
}

}  // namespace lt::runtime

// One call of a compiled function: from the caller's tensors to a run of its program, and back.

#include <algorithm>
#include <string>
#include <utility>

#include "device/cpu/cpu_driver.h"
#include "runtime/claims.h"
#include "runtime/compiled_function.h"
#include "runtime/devices.h"
#include "runtime/evaluate.h"

namespace lt::runtime {

class CompiledFunction::Call {
 public:
  Call(const CompiledFunction& function, const std::vector<Tensor>& arguments,
       const CallOptions* options)
      : function_(function),
        traced_(function.traced_),
        plan_(function.program_.plan()),
        arguments_(arguments),
        options_(options) {}

  std::vector<Tensor> run() && {
    bind();
    const auto claim = [&](ir::BufferId id) {
      const View& view = View::of(arguments_[id]);
      if (!is_passed_in_place(view, *view.storage(), id)) return true;
      return view.cell->value.use_count() == 1 && claims_.add(view.cell->value);
    };
    Run run{arguments_and_constants(),
            slots_,
            function_.sites(),
            std::cref(claim),
            function_.threads(),
            options_ != nullptr ? &options_->stop : nullptr,
            destinations_};
    try {
      execute(function_.program_, run);
      count_fallbacks(plan_, run.site);
      std::vector<Tensor> results = collect(run);
      write_back(run);
      claims_.succeed();
      return results;
    } catch (...) {
      mark_lost();
      throw;
    }
  }

 private:
  std::span<const Tensor> targets() const {
    return options_ != nullptr ? std::span(options_->results) : std::span<const Tensor>();
  }

  /// Checks and evaluates all that the caller has given.
  void bind() {
    // A size from data is evaluated along with the elements, which saves a plan.
    if (std::ranges::any_of(arguments_, [](const Tensor& t) { return View::of(t).is_symbolic(); }))
      evaluate_views(arguments_);
    slots_ = function_.signature_.bind(arguments_);
    for (const Draw& draw : traced_.draws) {
      const bool replaced = options_ != nullptr && options_->generator;
      const auto& stream = replaced ? RandomStream::of(*options_->generator) : draw.stream;
      slots_.push_back(stream->reserve(ir::evaluate(draw.count, slots_)));
    }
    slots_.resize(traced_.slot_count);
    function_.check_sharing(arguments_);
    if (!targets().empty()) check_targets();
    evaluate_views(arguments_);
    for (const std::size_t i : traced_.written) {
      if (const Cell& cell = *View::of(arguments_[i]).cell; cell.is_external())
        cell.evaluate_readers();
    }
    for (std::size_t i = 0; i < targets().size(); ++i) {
      if (targets()[i].defined()) prepare_target(i);
    }
  }

  void check_targets() const {
    if (targets().size() != traced_.result_specs.size()) {
      fail(ErrorKind::argument, "the function has " + std::to_string(traced_.result_specs.size()) +
                                    " results, but got room for " +
                                    std::to_string(targets().size()));
    }
    for (std::size_t i = 0; i < targets().size(); ++i) {
      if (!targets()[i].defined()) continue;
      const View& view = View::of(targets()[i]);
      const std::string name = "the tensor for result " + std::to_string(i);
      if (!view.cell->is_external() || !targets()[i].is_contiguous())
        fail(ErrorKind::argument,
             name + " must be row-major, and come from from_blob or have been shared");
      view.check_writable();
      if (view.dtype != traced_.result_specs[i].dtype) {
        fail(ErrorKind::type, name + " must be " +
                                  std::string(to_string(traced_.result_specs[i].dtype)) +
                                  ", but got " + describe(targets()[i]));
      }
      if (is_lost(*view.cell) && !view.is_whole()) fail_lost();
      const auto meets = [&](const Tensor& other) {
        return other.defined() && overlap_in_host(view, View::of(other));
      };
      const auto is_written = [&](std::size_t k) {
        return View::of(arguments_[k]).cell == view.cell;
      };
      if (std::ranges::any_of(arguments_, meets) ||
          std::ranges::any_of(targets().first(i), meets) ||
          std::ranges::any_of(traced_.written, is_written))
        fail(ErrorKind::argument,
             name + " must not share memory with an argument or another result");
    }
  }

  static bool is_lost(const Cell& cell) {
    return cell.lost || cell.value->state() != Value::State::ready;
  }

  /// The plan computes a result in place if its buffer is the plan's own, and that result's alone.
  void prepare_target(std::size_t i) {
    const View& view = View::of(targets()[i]);
    view.cell->evaluate_readers();
    const ir::BufferId id = plan_.outputs[i];
    const bool own = id >= std::ssize(plan_.parameters) && plan_.buffer_devices[id] == ir::kCpu &&
                     std::ranges::count(plan_.outputs, id) == 1;
    const device::Region region = view.region();
    const std::shared_ptr<std::byte> memory = view.cell->memory.value_or(nullptr);
    const std::int64_t offset =
        region.count() == 0 ? 0 : region.offset * static_cast<std::int64_t>(region.element_bytes);
    destinations_.push_back(
        {own ? id : ir::kNoBuffer,
         device::borrow({memory, memory.get() + offset}, device::Ownership::external),
         static_cast<std::int64_t>(region.bytes())});
  }

  /// Whether the plan reads the argument where it lies.
  bool is_passed_in_place(const View& view, const device::Buffer& buffer, std::size_t i) const {
    if (buffer.device() != function_.device_) return false;
    if (traced_.graph.parameters[i].overwritable) return view.is_whole();
    return is_contiguous(view.layout) &&
           (function_.device_ == ir::kCpu || view.layout.offset.value() == 0);
  }

  std::vector<Storage> arguments_and_constants() const {
    std::vector<Storage> storage;
    storage.reserve(plan_.buffer_bytes.size());
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const View& view = View::of(arguments_[i]);
      device::BufferRef buffer = view.storage();
      const std::size_t offset = view.layout.offset.value() * size_of(view.dtype);
      storage.push_back(is_passed_in_place(view, *buffer, i)
                            ? Storage{std::move(buffer), offset}
                            : Storage{copy_to(function_.device_, *buffer, view.region())});
    }
    for (const device::BufferRef& constant : function_.constants_) storage.push_back({constant});
    return storage;
  }

  /// The `i`th output, in a buffer that nothing else has. Only a written argument may keep its
  /// external one.
  ValueRef output(const Run& run, std::size_t i, Shape shape, ir::DeviceId device) const {
    const Storage& storage = run.storage[plan_.outputs[i]];
    ir::TensorType type{traced_.graph[traced_.graph.outputs[i]].type.dtype, std::move(shape)};
    device::BufferRef buffer = storage.buffer;
    if (function_.copied_out_[i] || buffer->device() != device ||
        (buffer->ownership() != device::Ownership::owned && !is_written_in_place(i)))
      buffer = copy_to(device, *buffer,
                       device::Region::of_bytes(storage.offset, byte_count(type).value()));
    return std::make_shared<Value>(std::move(type), std::move(buffer));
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
      results.push_back(i < targets().size() && targets()[i].defined()
                            ? deliver(run, i, shape, *destination++)
                            : View::fresh(output(run, i, std::move(shape), function_.device_)));
    }
    return results;
  }

  Tensor deliver(const Run& run, std::size_t i, const Shape& shape, Destination& to) {
    const View& view = View::of(targets()[i]);
    const ir::TensorType type{view.dtype, shape};
    const std::int64_t bytes = byte_count(type).value();
    if (bytes > to.bytes) {
      fail(ErrorKind::shape, "result " + std::to_string(i) + " is " + to_string(type) +
                                 ", which does not fit into " + describe(targets()[i]));
    }
    if (!to.is_used) {
      const Storage& from = run.storage[plan_.outputs[i]];
      to.is_used = true;
      read_region(*from.buffer, device::Region::of_bytes(from.offset, bytes),
                  {to.buffer->host_data(), static_cast<std::size_t>(bytes)});
    }
    if (is_lost(*view.cell)) {
      // Beyond the result lies what a failed call has left.
      std::fill(to.buffer->host_data() + bytes, to.buffer->host_data() + to.bytes, std::byte{0});
      view.cell->make_external(view.cell->memory.value_or(nullptr));
    }
    view.cell->lost = false;
    ir::Layout layout = ir::row_major(shape);
    layout.offset = view.layout.offset;
    return view.with(std::move(layout));
  }

  void write_back(const Run& run) {
    // All are read before any is written: one's new value may be another's old one.
    std::vector<ValueRef> values;
    for (const std::size_t i : traced_.written) {
      const View& view = View::of(arguments_[i]);
      values.push_back(output(run, traced_.result_specs.size() + values.size(),
                              view.is_whole() ? view.cell->value->type().shape : view.layout.sizes,
                              view.cell->device));
    }
    has_begun_writing_ = true;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const View& view = View::of(arguments_[traced_.written[i]]);
      if (!view.is_whole()) {
        view.write(std::move(values[i]));
        evaluate({view.cell->value});
      } else if (view.cell->is_external()) {
        view.cell->land(values[i]);
      } else {
        view.cell->value = std::move(values[i]);
      }
    }
  }

  /// What a kernel has overwritten in place is marked by its claim.
  void mark_lost() noexcept {
    for (const std::size_t i : traced_.written) {
      if (has_begun_writing_) View::of(arguments_[i]).cell->lost = true;
    }
    auto destination = destinations_.begin();
    for (const Tensor& target : targets()) {
      if (target.defined() && (destination++)->is_used) View::of(target).cell->lost = true;
    }
  }

  const CompiledFunction& function_;
  const TracedGraph& traced_;
  const ir::Plan& plan_;
  const std::vector<Tensor>& arguments_;
  const CallOptions* options_;
  std::vector<std::int64_t> slots_;
  std::vector<Destination> destinations_;  ///< For each target that is defined.
  Claims claims_;
  bool has_begun_writing_ = false;
};

std::vector<Tensor> CompiledFunction::call(const std::vector<Tensor>& arguments,
                                           const CallOptions* options) const {
  return Call(*this, arguments, options).run();
}

}  // namespace lt::runtime

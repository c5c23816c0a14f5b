#include "runtime/compiled_function.h"

#include <lt/runtime.h>

#include <algorithm>
#include <string>
#include <utility>

#include "ir/integer.h"
#include "runtime/claims.h"
#include "runtime/devices.h"
#include "runtime/evaluate.h"
#include "runtime/insight/nan_checks.h"

namespace lt::runtime {
namespace {

ir::Plan checked_plan(const ir::Graph& graph, bool strict, const Sites& sites) {
  ir::Plan plan = switches().check_nan
                      ? plan_for(with_nan_checks(graph, sites), current_target(), sites)
                      : plan_for(graph, current_target(), sites);
  if (strict) require_no_fallback(plan, sites);
  return plan;
}

}  // namespace

CompiledFunction::CompiledFunction(Signature signature, TracedGraph traced,
                                   const CompileOptions& options)
    : signature_(std::move(signature)),
      traced_(std::move(traced)),
      device_(id_of(options.device)),
      threads_(options.threads),
      program_(checked_plan(traced_.graph, options.strict || is_strict(), sites()),
               current_target(), sites()) {
  place_constants();
}

const CompiledFunction& CompiledFunction::of(const Function& function, const Site& site) {
  if (!function.compiled_)
    site.fail(ErrorKind::argument, "the function is empty: assign the result of lt::compile to it");
  return *function.compiled_;
}

int CompiledFunction::threads() const { return threads_ != 0 ? threads_ : num_threads(); }

Sites CompiledFunction::sites() const {
  return [this](int origin) -> const Site& { return traced_.sites[origin]; };
}

/// Evaluates them, and gives each device that reads one a copy.
void CompiledFunction::place_constants() {
  evaluate(traced_.constants, Caching::once);
  for (const ValueRef& value : std::exchange(traced_.constants, {}))
    captured_.push_back(value->contents().buffer);
  const ir::Plan& plan = program_.plan();
  const std::size_t first = signature_.specs().size();
  for (std::size_t id = first; id < plan.parameters.size(); ++id) {
    const ir::DeviceId reader = plan.buffer_devices[id];
    device::BufferRef& buffer = captured_[plan.parameters[id].copy_of.value_or(id) - first];
    // The copy serves for inlining too, so the original may go.
    if (reader != ir::kAnyDevice && reader != buffer->device())
      buffer = copy_to(reader, *buffer, device::Region::of_bytes(0, plan.buffer_bytes[id].value()));
    constants_.push_back(reader != ir::kAnyDevice ? buffer : nullptr);
  }
}

std::vector<Tensor> CompiledFunction::call(const std::vector<Tensor>& arguments) const {
  // A size from data is evaluated along with the elements, which saves a plan.
  if (std::ranges::any_of(arguments, [](const Tensor& t) { return View::of(t).is_symbolic(); }))
    evaluate_views(arguments);
  std::vector<std::int64_t> slots = signature_.bind(arguments);
  for (const Draw& draw : traced_.draws)
    slots.push_back(draw.stream->reserve(ir::evaluate(draw.count, slots)));
  slots.resize(traced_.slot_count);
  check_sharing(arguments);
  evaluate_views(arguments);

  Claims claims;
  const auto claim = [&](ir::BufferId id) {
    const View& view = View::of(arguments[id]);
    if (!is_passed_in_place(view, *view.storage(), id)) return true;
    return view.cell->value.use_count() == 1 && claims.add(view.cell->value);
  };
  Run run{{}, slots, sites(), std::cref(claim), threads()};
  run.storage.reserve(program_.plan().buffer_bytes.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const View& view = View::of(arguments[i]);
    device::BufferRef buffer = view.storage();
    const std::size_t offset = view.layout.offset.value() * size_of(view.dtype);
    run.storage.push_back(is_passed_in_place(view, *buffer, i)
                              ? Storage{std::move(buffer), offset}
                              : Storage{copy_to(device_, *buffer, view.region())});
  }
  for (const device::BufferRef& constant : constants_) run.storage.push_back({constant});
  execute(program_, run);
  count_fallbacks(program_.plan(), run.site);

  std::vector<Tensor> results;
  results.reserve(traced_.result_shapes.size());
  for (Shape shape : traced_.result_shapes) {
    for (Dim& size : shape) size = ir::evaluate(size, slots);
    results.push_back(View::fresh(output(run, results.size(), std::move(shape), device_)));
  }
  for (std::size_t i = 0; i < traced_.written.size(); ++i) {
    const View& view = View::of(arguments[traced_.written[i]]);
    const std::size_t position = results.size() + i;
    if (view.is_whole()) {
      view.cell->value = output(run, position, view.cell->value->type().shape, view.cell->device);
    } else {
      view.write(output(run, position, view.layout.sizes, view.cell->device));
      evaluate({view.cell->value});
    }
  }
  return results;
}

std::int64_t CompiledFunction::max_bytes() const {
  const ir::Plan& plan = program_.plan();
  double bytes = program_.most_bytes(threads());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    if (is_copied_out(i)) bytes += static_cast<double>(plan.buffer_bytes[plan.outputs[i]].max());
  }
  return bytes < 0x1p63 ? static_cast<std::int64_t>(bytes) : ir::kHighest;
}

void CompiledFunction::check_sharing(const std::vector<Tensor>& arguments) const {
  for (const std::size_t i : traced_.written) {
    View::of(arguments[i]).check_writable();
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      if (other == i || View::of(arguments[other]).cell != View::of(arguments[i]).cell) continue;
      fail(ErrorKind::argument, "argument " + std::to_string(i) +
                                    " is written, so it must not share storage with argument " +
                                    std::to_string(other));
    }
  }
}

bool CompiledFunction::is_passed_in_place(const View& view, const device::Buffer& buffer,
                                          std::size_t i) const {
  if (buffer.device() != device_) return false;
  if (traced_.graph.parameters[i].overwritable) return view.is_whole();
  return is_contiguous(view.layout) && (device_ == ir::kCpu || view.layout.offset.value() == 0);
}

/// Whether the `i`th output's buffer is also an argument, a constant or a later output.
bool CompiledFunction::is_copied_out(std::size_t i) const {
  const ir::Plan& plan = program_.plan();
  const ir::BufferId id = plan.outputs[i];
  const bool borrowed =
      id < std::ssize(plan.parameters) && std::ranges::count(plan.overwritten, id) == 0;
  return borrowed ||
         std::find(plan.outputs.begin() + i + 1, plan.outputs.end(), id) != plan.outputs.end();
}

/// The `i`th output, in a buffer that nothing else has.
ValueRef CompiledFunction::output(const Run& run, std::size_t i, Shape shape,
                                  ir::DeviceId device) const {
  const Storage& storage = run.storage[program_.plan().outputs[i]];
  ir::TensorType type{traced_.graph[traced_.graph.outputs[i]].type.dtype, std::move(shape)};
  device::BufferRef buffer = storage.buffer;
  if (is_copied_out(i) || buffer->device() != device)
    buffer = copy_to(device, *buffer,
                     device::Region::of_bytes(storage.offset, byte_count(type).value()));
  return std::make_shared<Value>(std::move(type), std::move(buffer));
}

}  // namespace lt::runtime

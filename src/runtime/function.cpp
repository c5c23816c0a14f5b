#include <lt/compile.h>
#include <lt/runtime.h>

#include <algorithm>
#include <string>
#include <utility>

#include "ir/integer.h"
#include "runtime/claims.h"
#include "runtime/evaluate.h"
#include "runtime/measure.h"
#include "runtime/program.h"
#include "runtime/traced_graph.h"
#include "runtime/view.h"

namespace lt {
namespace runtime {
namespace {

constexpr std::string_view kCall = "Function";

Signature signature_of(const std::vector<Spec>& specs, const Site& site) {
  const SiteScope scope(site);
  return Signature(specs);
}

void require_compiled(bool compiled, const Site& site) {
  if (!compiled)
    site.fail(ErrorKind::argument, "the function is empty: assign the result of lt::compile to it");
}

ValueRef with_shape(ValueRef value, const Shape& shape) {
  if (ir::same(value->type().shape, shape)) return value;
  return std::make_shared<Value>(view_operation(ir::row_major(shape)),
                                 std::vector{std::move(value)});
}

}  // namespace

class CompiledFunction {
 public:
  CompiledFunction(const Function::Body& body, const std::vector<Spec>& specs, int threads,
                   const Site& site)
      : signature_(signature_of(specs, site)),
        traced_(body, specs, signature_, site),
        program_(traced_.graph, current_target()),
        threads_(threads) {
    ++counters().compiles;
  }

  std::vector<Tensor> call(const std::vector<Tensor>& arguments) const {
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
    Run run{{},
            slots,
            [&](int origin) -> const Site& { return traced_.sites[origin]; },
            [&](ir::BufferId id) {
              // Any other view has been copied in already.
              const View& view = View::of(arguments[id]);
              return !view.is_whole() ||
                     (view.cell->value.use_count() == 1 && claims.add(view.cell->value));
            },
            threads()};
    run.storage.reserve(program_.plan().buffer_bytes.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
      run.storage.push_back(pass_in(View::of(arguments[i]), i));
    for (const device::BufferRef& constant : traced_.constants) run.storage.push_back({constant});
    program_.execute(run);

    std::vector<Tensor> results;
    for (Shape shape : traced_.result_shapes) {
      for (Dim& size : shape) size = ir::evaluate(size, slots);
      results.push_back(View::fresh(output(run, results.size(), std::move(shape))));
    }
    for (std::size_t i = 0; i < traced_.written.size(); ++i) {
      const View& view = View::of(arguments[traced_.written[i]]);
      if (view.is_whole()) {
        view.cell->value = output(run, results.size() + i, view.cell->value->type().shape);
      } else {
        view.write(output(run, results.size() + i, view.layout.sizes));
        evaluate({view.cell->value});
      }
    }
    return results;
  }

  /// Records the body again, in the trace that is running.
  std::vector<Tensor> replay(const std::vector<Tensor>& arguments, const Site& call) const {
    std::vector<Dim> slots;
    std::vector<ValueRef> inputs;
    {
      const SiteScope scope(call);
      slots = signature_.bind_symbolic(arguments);
      for (const Draw& draw : traced_.draws)
        slots.push_back(reserve({draw.stream, with_slots(draw.count, slots)}));
      check_sharing(arguments);
      for (const Tensor& argument : arguments) inputs.push_back(View::of(argument).read());
    }
    const auto bind = [&](Dim& size) { size = with_slots(size, slots); };
    std::vector<ValueRef> values;
    for (ir::Node node : traced_.graph.nodes) {
      const SiteScope scope(traced_.sites[node.origin]);
      if (node.op == ir::Op::measure) {
        // Measures come in the order of their slots.
        slots.push_back(measure(values.emplace_back(ValueRef(values[node.inputs[0]])),
                                {node.value.min(), node.value.max()}));
        continue;
      }
      for_each_size(node, bind);
      std::vector<ValueRef> operands;
      operands.reserve(node.inputs.size());
      for (const ir::NodeId input : node.inputs) operands.push_back(values[input]);
      if (node.op != ir::Op::parameter) {
        values.push_back(std::make_shared<Value>(node, std::move(operands)));
      } else if (node.option < std::ssize(inputs)) {
        values.push_back(with_shape(inputs[node.option], node.type.shape));
      } else {
        values.push_back(
            std::make_shared<Value>(node.type, traced_.constants[node.option - inputs.size()]));
      }
    }
    for (ir::SizeCheck check : traced_.graph.checks) {
      const SiteScope scope(traced_.sites[check.origin]);
      for_each_size(check, bind);
      require(check);
    }
    const SiteScope scope(call);
    std::vector<Tensor> results;
    const auto output = [&](std::size_t i, const Shape& shape) {
      return with_shape(values[traced_.graph.outputs[i]], shape);
    };
    for (Shape shape : traced_.result_shapes) {
      std::ranges::for_each(shape, bind);
      results.push_back(View::fresh(output(results.size(), shape)));
    }
    for (std::size_t i = 0; i < traced_.written.size(); ++i) {
      const View& view = View::of(arguments[traced_.written[i]]);
      view.write(output(results.size() + i, view.layout.sizes));
    }
    return results;
  }

  std::int64_t max_bytes() const {
    double bytes = program_.most_bytes(threads());
    for (std::size_t i = 0; i < program_.plan().outputs.size(); ++i) {
      if (is_copied_out(i))
        bytes +=
            static_cast<double>(program_.plan().buffer_bytes[program_.plan().outputs[i]].max());
    }
    return bytes < 0x1p63 ? static_cast<std::int64_t>(bytes) : ir::kHighest;
  }

 private:
  int threads() const { return threads_ != 0 ? threads_ : num_threads(); }

  void check_sharing(const std::vector<Tensor>& arguments) const {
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

  Storage pass_in(const View& view, std::size_t i) const {
    device::BufferRef buffer = view.storage();
    const bool written = traced_.graph.parameters[i].overwritable;
    if (written ? view.is_whole() : is_contiguous(view.layout)) {
      return {std::move(buffer), view.layout.offset.value() * size_of(view.dtype)};
    }
    device::BufferRef dense = program_.driver().allocate(byte_count(view.type()).value());
    program_.driver().copy(*buffer, view.region(), *dense);
    return {std::move(dense)};
  }

  /// Whether the `i`th output's buffer is also an argument, a constant or a later output.
  bool is_copied_out(std::size_t i) const {
    const ir::Plan& plan = program_.plan();
    const ir::BufferId id = plan.outputs[i];
    const bool borrowed =
        id < std::ssize(traced_.graph.parameters) && std::ranges::count(plan.overwritten, id) == 0;
    return borrowed ||
           std::find(plan.outputs.begin() + i + 1, plan.outputs.end(), id) != plan.outputs.end();
  }

  /// The `i`th output, in a buffer that nothing else has.
  ValueRef output(const Run& run, std::size_t i, Shape shape) const {
    const Storage& storage = run.storage[program_.plan().outputs[i]];
    ir::TensorType type{traced_.graph[traced_.graph.outputs[i]].type.dtype, std::move(shape)};
    device::BufferRef buffer = is_copied_out(i)
                                   ? copy_of(program_.driver(), storage, byte_count(type).value())
                                   : storage.buffer;
    return std::make_shared<Value>(std::move(type), std::move(buffer));
  }

  Signature signature_;
  TracedGraph traced_;
  Program program_;
  int threads_;
};

}  // namespace runtime

Function::Function(const Body& body, const std::vector<Spec>& specs, const CompileOptions& options,
                   Location where) {
  const runtime::Site site{"compile", where};
  if (options.threads < 0) {
    site.fail(ErrorKind::argument,
              "the thread count must not be negative, but got " + std::to_string(options.threads));
  }
  std::vector<Spec> fixed = specs;
  for (Spec& spec : fixed) spec.shape = ir::settled(spec.shape);
  compiled_ = std::make_shared<const runtime::CompiledFunction>(body, fixed, options.threads, site);
}

std::int64_t Function::max_bytes(Location where) const {
  runtime::require_compiled(compiled_ != nullptr, {"max_bytes", where});
  return compiled_->max_bytes();
}

std::vector<Tensor> Function::operator()(const std::vector<Tensor>& arguments,
                                         Location where) const {
  const runtime::Site site{runtime::kCall, where};
  runtime::require_compiled(compiled_ != nullptr, site);
  if (runtime::current_trace() != 0) return compiled_->replay(arguments, site);
  const runtime::SiteScope scope(site);
  return compiled_->call(arguments);
}

void detail::check_arity(std::size_t parameters, std::size_t specs, Location where) {
  if (parameters == specs) return;
  throw Error(ErrorKind::argument, "compile",
              "the body takes " + std::to_string(parameters) + " tensors, but got " +
                  std::to_string(specs) + " specs",
              where);
}

}  // namespace lt

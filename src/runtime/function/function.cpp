// The public side of `compile` and `examine`.

#include <lt/compile.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>

#include "device/ranks/world.h"
#include "record/devices.h"
#include "record/effects.h"
#include "record/tape.h"
#include "record/view.h"
#include "runtime/diagnostics/findings.h"
#include "runtime/diagnostics/text.h"
#include "runtime/function/compiled_function.h"

namespace lt {
namespace {

using runtime::CompiledFunction;

std::pair<runtime::Signature, runtime::TracedGraph> traced(const Function::Body& body,
                                                           std::vector<Spec> specs,
                                                           const Device& device,
                                                           const record::Site& site) {
  runtime::Signature signature = [&] {
    const record::SiteScope scope(site);
    for (Spec& spec : specs) spec.shape = ir::settled(spec.shape);
    return runtime::Signature(specs);
  }();
  // Outside any scope, so that the body's calls have their own names.
  runtime::TracedGraph graph(body, specs, signature, record::id_of(device), site);
  return {std::move(signature), std::move(graph)};
}

std::vector<Tensor> call(const Function& function, const std::vector<Tensor>& arguments,
                         const CallOptions* options, Location where) {
  const record::Site site{"Function", where};
  const CompiledFunction& compiled = CompiledFunction::of(function, site);
  const auto has_gradient = [](const Tensor& x) {
    return x.defined() && record::is_followed(*record::View::of(x).cell->value);
  };
  const bool communicates = compiled.program().communicates();
  const auto with_others = [&](ranks::Caller caller, const auto& run) {
    if (!communicates || record::context().is_tracing()) return run();
    std::vector<Tensor> results;
    ranks::together(caller, [&] { results = run(); });
    return results;
  };
  const auto wants_gradient = [&] {
    const bool own = std::ranges::any_of(arguments, has_gradient);
    return communicates ? record::holds_on_any_rank(own, site) : own;
  };
  if (record::context().is_tracing() || (record::context().tapes != nullptr && wants_gradient())) {
    return with_others(ranks::Caller::lazy_code, [&] {
      if (options != nullptr)
        site.fail(ErrorKind::trace,
                  "a call inside lt::compile or a gradient is inlined, and takes no options");
      return compiled.replay(arguments, site);
    });
  }
  const record::SiteScope scope(site);
  return with_others(ranks::Caller::function, [&] {
    for (const Tensor& x : arguments) {
      if (x.defined()) record::require_own_thread(*record::View::of(x).cell->value);
    }
    return site.with_memory_errors([&] { return compiled.call(arguments, options); });
  });
}

}  // namespace

Function::Function(const Body& body, const std::vector<Spec>& specs, const CompileOptions& options,
                   Location where) {
  const record::Site site{"compile", where};
  if (options.threads < 0) {
    site.fail(ErrorKind::argument,
              "the thread count must not be negative, but got " + std::to_string(options.threads));
  }
  if (options.precision > Precision::int8)
    site.fail(ErrorKind::argument, "the precision is not one of lt::Precision");
  site.with_memory_errors([&] {
    const runtime::Clock::time_point start = runtime::Clock::now();
    auto [signature, graph] = traced(body, specs, options.device, site);
    graph.graph.precision = options.precision;
    const record::SiteScope scope(site);
    compiled_ =
        std::make_shared<const CompiledFunction>(std::move(signature), std::move(graph), options);
    runtime::note_compile(compiled_->graph(), compiled_->sites(), start);
  });
}

std::vector<Tensor> Function::operator()(const std::vector<Tensor>& arguments,
                                         detail::Here here) const {
  return call(*this, arguments, nullptr, here.where);
}

std::vector<Tensor> Function::operator()(const std::vector<Tensor>& arguments,
                                         const CallOptions& options, Location where) const {
  return call(*this, arguments, &options, where);
}

std::vector<Spec> Function::inputs(Location where) const {
  return CompiledFunction::of(*this, {"inputs", where}).inputs();
}

std::vector<Spec> Function::results(Location where) const {
  return CompiledFunction::of(*this, {"results", where}).results();
}

std::int64_t Function::max_bytes(Location where) const {
  return CompiledFunction::of(*this, {"max_bytes", where}).max_bytes();
}

void detail::check_arity(std::string_view operation, std::size_t parameters, std::size_t given,
                         Location where) {
  if (parameters == given) return;
  throw Error(ErrorKind::argument, operation,
              "the body takes " + std::to_string(parameters) + " tensors, but got " +
                  std::to_string(given) + (operation == "compile" ? " specs" : ""),
              where);
}

Examination detail::examine(const Function::Body& body, const std::vector<Spec>& specs,
                            const Device& device, Location where) {
  const runtime::TracedGraph graph = traced(body, specs, device, {"examine", where}).second;
  const record::SiteScope scope("examine", where);
  const record::Sites sites = graph.sites_by_origin();
  const ir::Plan plan =
      runtime::plan_for(graph.graph, runtime::current_target(), sites, runtime::Purpose::function);
  const std::vector<const ir::Fallback*> calls = runtime::fallen_calls(plan, sites);
  Examination result;
  for (const ir::Fallback* call : calls) {
    const record::Site& site = sites(call->origin);
    result.fallbacks.push_back(
        {std::string(site.operation), std::string(site.file()), site.where.line(), call->reason});
  }
  for (const ir::Transfer& transfer : plan.transfers) {
    const auto served =
        std::ranges::find(calls, sites(transfer.origin).serial,
                          [&](const ir::Fallback* call) { return sites(call->origin).serial; });
    result.transfers.push_back({record::device_of(transfer.from), record::device_of(transfer.to),
                                to_string(transfer.type), byte_count(transfer.type).max(),
                                static_cast<std::size_t>(served - calls.begin())});
  }
  return result;
}

std::string to_string(const Examination& examination) {
  if (examination.fallbacks.empty()) return "Nothing falls back.\n";
  std::string text;
  for (std::size_t i = 0; i < examination.fallbacks.size(); ++i) {
    const Fallback& fallback = examination.fallbacks[i];
    text += fallback.operation + " runs on the CPU: " + fallback.reason + " (" +
            runtime::place_text(fallback.file, fallback.line) + ")\n";
    for (const Transfer& transfer : examination.transfers) {
      if (transfer.fallback != i) continue;
      text += "  " + transfer.from.name() + " -> " + transfer.to.name() + ": " + transfer.type +
              ", up to " + std::to_string(transfer.max_bytes) + " bytes\n";
    }
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Examination& examination) {
  return out << to_string(examination);
}

}  // namespace lt

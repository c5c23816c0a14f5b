#pragma once

#include <lt/compile.h>

#include "record/view.h"
#include "runtime/execution/execute.h"
#include "runtime/function/signature.h"
#include "runtime/function/traced_graph.h"

namespace lt::runtime {

/// What a `Function` points at.
class CompiledFunction {
 public:
  CompiledFunction(Signature signature, TracedGraph traced, const CompileOptions& options);
  /// Throws for an empty function.
  static const CompiledFunction& of(const Function& function, const record::Site& site);

  /// `options` may be null.
  std::vector<Tensor> call(const std::vector<Tensor>& arguments, const CallOptions* options) const;
  /// Records the body again, in the trace that is running.
  std::vector<Tensor> replay(const std::vector<Tensor>& arguments, const record::Site& call) const;
  std::int64_t max_bytes() const;

  const std::vector<Spec>& inputs() const { return signature_.declared(); }
  const std::vector<Spec>& results() const { return traced_.result_specs; }
  const ir::Graph& graph() const { return traced_.graph; }
  const Program& program() const { return program_; }
  record::Sites sites() const;

 private:
  class Invocation;

  int threads() const;
  void name_results(const std::vector<std::string>& names);
  void evaluate_constants();
  void place_constants();
  void check_sharing(const std::vector<Tensor>& arguments) const;

  Signature signature_;
  TracedGraph traced_;
  ir::DeviceId device_;
  int threads_;
  bool is_strict_;
  Program program_;
  std::vector<device::BufferRef> constants_;  ///< The plan's parameters after the arguments.
  std::vector<device::BufferRef>
      captured_;  ///< Those of the traced graph and then of the setup, on any device.
  /// For each output, whether its buffer is also an argument, a constant or a later output.
  std::vector<bool> copied_out_;
};

}  // namespace lt::runtime

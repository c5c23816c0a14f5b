#pragma once

#include <lt/compile.h>

#include "runtime/execute.h"
#include "runtime/signature.h"
#include "runtime/traced_graph.h"
#include "runtime/view.h"

namespace lt::runtime {

/// What a `Function` points at.
class CompiledFunction {
 public:
  CompiledFunction(Signature signature, TracedGraph traced, const CompileOptions& options);
  /// Throws for an empty function.
  static const CompiledFunction& of(const Function& function, const Site& site);

  /// `options` may be null.
  std::vector<Tensor> call(const std::vector<Tensor>& arguments, const CallOptions* options) const;
  /// Records the body again, in the trace that is running.
  std::vector<Tensor> replay(const std::vector<Tensor>& arguments, const Site& call) const;
  std::int64_t max_bytes() const;

  const std::vector<Spec>& inputs() const { return signature_.declared(); }
  const std::vector<Spec>& results() const { return traced_.result_specs; }
  const ir::Graph& graph() const { return traced_.graph; }
  const Program& program() const { return program_; }
  Sites sites() const;

 private:
  class Call;

  int threads() const;
  void name_results(const std::vector<std::string>& names);
  void place_constants();
  void check_sharing(const std::vector<Tensor>& arguments) const;

  Signature signature_;
  TracedGraph traced_;
  ir::DeviceId device_;
  int threads_;
  Program program_;
  std::vector<device::BufferRef> constants_;  ///< The plan's parameters after the arguments.
  std::vector<device::BufferRef> captured_;   ///< Those of the traced graph, on any device.
  /// For each output, whether its buffer is also an argument, a constant or a later output.
  std::vector<bool> copied_out_;
};

}  // namespace lt::runtime

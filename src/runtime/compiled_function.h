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

  std::vector<Tensor> call(const std::vector<Tensor>& arguments) const;
  /// Records the body again, in the trace that is running.
  std::vector<Tensor> replay(const std::vector<Tensor>& arguments, const Site& call) const;
  std::int64_t max_bytes() const;

  const ir::Graph& graph() const { return traced_.graph; }
  const Program& program() const { return program_; }
  Sites sites() const;

 private:
  int threads() const;
  void place_constants();
  void check_sharing(const std::vector<Tensor>& arguments) const;
  /// Whether the plan reads the argument where it lies.
  bool is_passed_in_place(const View& view, const device::Buffer& buffer, std::size_t i) const;
  bool is_copied_out(std::size_t i) const;
  ValueRef output(const Run& run, std::size_t i, Shape shape, ir::DeviceId device) const;

  Signature signature_;
  TracedGraph traced_;
  ir::DeviceId device_;
  int threads_;
  Program program_;
  std::vector<device::BufferRef> constants_;  ///< The plan's parameters after the arguments.
  std::vector<device::BufferRef> captured_;   ///< Those of the traced graph, on any device.
};

}  // namespace lt::runtime

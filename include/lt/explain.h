#pragma once

// What a computation will run, and how long its kernels take.

#include <lt/compile.h>
#include <initializer_list>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lt {

namespace runtime {
class Profile;
}

/// Names a part of a model. What this thread records while it lives carries the name into
/// `explain`, dumps, profiles and errors about data. Scopes nest, as local variables do.
class LT_API Scope {
 public:
  explicit Scope(std::string_view name);
  /// "layer 3".
  Scope(std::string_view name, std::int64_t index);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  const std::shared_ptr<const std::string>* enclosing_;
  std::shared_ptr<const std::string> names_;
};

/// The plan, with a line for each kernel: its operators, result, bytes moved and source lines, and
/// why fusion stopped there. Repeated layers appear once.
LT_API std::string explain(const Function& function, Location where = Location::current());
/// The same for what `eval` would run. Nothing is computed.
LT_API std::string explain(const std::vector<Tensor>& tensors,
                           Location where = Location::current());
inline std::string explain(std::initializer_list<Tensor> tensors,
                           Location where = Location::current()) {
  return explain(std::vector<Tensor>(tensors), where);
}
inline std::string explain(const Input& tensor) {
  return explain(std::vector<Tensor>{tensor}, tensor.where());
}

/// All launches of the kernels that have the same operators, source lines, scope and result. The
/// numbers in scopes do not count, so repeated layers add up.
struct KernelProfile {
  std::string scope;
  std::string operators;
  std::string result;  ///< "f32[tokens, 384]"
  std::string source;  ///< "model.cpp:41,43"
  std::int64_t launches = 0;
  double seconds = 0;
  double bytes = 0;  ///< Read and written, counting each element once for each launch.
  double flops = 0;
};

/// Times the kernels that any thread runs from now until it is stopped or destroyed. Meanwhile each
/// launch on an accelerator is waited for.
class LT_API Profiler {
 public:
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  void stop();

  /// The one that took longest first.
  std::vector<KernelProfile> kernels() const;
  /// A line for each of those, with its time, GB/s and GFLOP/s.
  std::string table() const;
  /// JSON in Chrome's trace format, which Perfetto opens. It has the first 250,000 events.
  std::string chrome_trace() const;

 private:
  std::shared_ptr<runtime::Profile> profile_;
};

}  // namespace lt

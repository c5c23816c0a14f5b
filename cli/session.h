#pragma once

#include <lt/lt.h>

#include <optional>

#include "commands.h"

namespace cli {

lt::OnnxOptions onnx_options(const Options& options);
lt::CompileOptions compile_options(const Options& options);

/// A model that is ready to run.
class Session {
 public:
  Session(const std::filesystem::path& path, const Options& options);

  const lt::OnnxModel& model() const { return model_; }
  /// Null if an input decides the structure of the graph, as the axes of a reduction may.
  const lt::Function* function() const { return function_ ? &*function_ : nullptr; }

  /// A result that repeats an earlier one has no name.
  const std::vector<std::string>& result_names() const { return result_names_; }
  /// With those names, and the types and ranks that the file may leave out.
  std::vector<lt::Spec> results() const;

  /// Why there is no function.
  const std::string& obstacle() const { return obstacle_; }

  std::vector<lt::Tensor> run_lazily(std::vector<lt::Tensor> inputs) const;
  /// Compiled if possible. A function may also refuse only some inputs, whose sizes change a rank.
  /// Only a function sees a request to stop.
  std::vector<lt::Tensor> run(const std::vector<lt::Tensor>& inputs,
                              const std::stop_token& stop = {}) const;

 private:
  lt::OnnxModel model_;
  lt::NamedTensors replaced_;
  lt::Device device_;
  std::optional<lt::Function> function_;
  std::string obstacle_;
  std::vector<std::string> result_names_;
};

/// The inputs that the files give, in the order of the specs. The others are undefined.
std::vector<lt::Tensor> load_inputs(const std::vector<std::string>& files,
                                    const std::vector<lt::Spec>& specs);

/// "f32[2, 3]".
inline std::string describe(const lt::Tensor& x) {
  return std::string(to_string(x.dtype())) + to_string(lt::Shape(x.sizes()));
}

}  // namespace cli

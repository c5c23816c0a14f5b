#pragma once

// ONNX models. docs/onnx.md lists what is supported, and the limits.

#include <lt/compile.h>
#include <lt/io.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace lt {

namespace onnx {
struct Model;
}

struct OnnxOptions {
  /// Numbers or bounded symbols for sizes that the file names, such as "batch". Any other size that
  /// it leaves open is a `Dim::any`.
  std::map<std::string, Dim> sizes{};
  /// Shapes for inputs, in place of what the file declares: for one that has no rank there, or
  /// whose sizes have a name in common although they differ.
  std::map<std::string, Shape> shapes{};
  /// Throws `ErrorKind::bound` as soon as the model's tensors would take more than this.
  std::uint64_t max_bytes = UINT64_MAX;
};

/// A model that has been read and checked. It is immutable, cheap to copy and safe to use from any
/// number of threads.
class LT_API OnnxModel {
 public:
  /// Throws `ErrorKind::unsupported` with a list of all that the library lacks for this model.
  explicit OnnxModel(const std::filesystem::path& path, const OnnxOptions& options = {},
                     Location where = Location::current());

  std::vector<Spec> inputs(Location where = Location::current()) const;
  /// As the file declares them. If it leaves out a type or a rank, this compiles the model to find
  /// out.
  std::vector<Spec> results(Location where = Location::current()) const;
  /// The main graph's initializers. A write to one does not change the model.
  NamedTensors weights() const;

  /// One function for all sizes. Its results have the file's names unless the options give others.
  Function compile(CompileOptions options = {}, Location where = Location::current()) const;

  /// Records the model's operators, lazily or in a trace, so that they fuse with the code around
  /// them. `replaced` takes the place of the weights of the same names, types and shapes.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs,
                                 const NamedTensors& replaced = {},
                                 Location where = Location::current()) const;

 private:
  std::shared_ptr<const onnx::Model> model_;
};

/// What a file holds, whether or not the library can run it.
struct OnnxSummary {
  std::string producer;
  std::map<std::string, std::int64_t> operator_sets;  ///< The version of each domain.
  std::vector<std::string> inputs, results;           ///< As in "input_ids: i64[batch, tokens]".
  std::map<std::string, std::int64_t> operators;      ///< How many nodes have each.
  std::uint64_t tensor_bytes = 0;
  std::vector<std::string> unsupported;  ///< A line for each thing, with the nodes that need it.
};
LT_API OnnxSummary summarize_onnx(const std::filesystem::path& path,
                                  Location where = Location::current());

/// The names of the operators that can be imported, in order. Those of other domains than the
/// standard one read "com.microsoft.Attention".
LT_API std::vector<std::string> onnx_operators();

/// Reads a file with one `TensorProto`, as ONNX's test cases have.
LT_API Tensor load_onnx_tensor(const std::filesystem::path& path,
                               Location where = Location::current());

}  // namespace lt

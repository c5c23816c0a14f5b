#include "device/opencl/kernels/primitive.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>

#include "device/opencl/text.h"

namespace lt::opencl {
namespace {

using Runner = void (*)(Device&, const PrimitiveArgs&);

Runner runner_of(int kind) {
  switch (kind) {
    case LT_MATMUL: return run_matmul;
    case LT_SCATTER: return run_scatter;
    case LT_SCAN: return run_scan;
    case LT_SEARCH: return run_search;
    case LT_COUNT: return run_count;
    case LT_NONZERO: return run_nonzero;
    case LT_HISTOGRAM: return run_histogram;
    default: return nullptr;
  }
}

std::vector<std::int64_t> resolve_all(std::span<const lt_number> numbers, const lt_launch& launch) {
  std::vector<std::int64_t> values;
  values.reserve(numbers.size());
  for (const lt_number number : numbers) values.push_back(resolve(number, launch));
  return values;
}

class PrimitiveKernel final : public lt_kernel {
 public:
  explicit PrimitiveKernel(const lt_primitive& primitive)
      : runner_(runner_of(primitive.kind)),
        type_(primitive.type),
        result_(primitive.result),
        result_sizes_(primitive.result_sizes, primitive.result_sizes + primitive.result_rank) {
    for (const lt_attribute& attribute : std::span(primitive.attributes, primitive.attribute_count))
      attributes_.emplace(attribute.name, attribute.values[0]);
    for (const lt_operand& x : std::span(primitive.operands, primitive.operand_count)) {
      operands_.push_back({x.buffer, x.type, std::vector(x.sizes, x.sizes + x.rank),
                           std::vector(x.strides, x.strides + x.rank), x.offset});
    }
  }

  void launch(Device& device, const lt_launch& launch) const override {
    PrimitiveArgs args{type_, {}, launch.buffers[result_], resolve_all(result_sizes_, launch), {}};
    for (const auto& [name, value] : attributes_) args.attributes[name] = resolve(value, launch);
    if (product(args.result_sizes) == 0) return;
    for (const Layout& x : operands_) {
      args.operands.push_back({launch.buffers[x.buffer], x.type, resolve_all(x.sizes, launch),
                               resolve_all(x.strides, launch), resolve(x.offset, launch)});
    }
    runner_(device, args);
  }

 private:
  struct Layout {
    int buffer;
    int type;
    std::vector<lt_number> sizes;
    std::vector<lt_number> strides;
    lt_number offset;
  };

  Runner runner_;
  int type_;
  std::vector<Layout> operands_;
  int result_;
  std::vector<lt_number> result_sizes_;
  std::map<std::string, lt_number> attributes_;
};

}  // namespace

std::int64_t product(std::span<const std::int64_t> sizes) {
  // The other sizes of an empty tensor might overflow.
  if (std::ranges::count(sizes, 0) != 0) return 0;
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

bool has_primitive(int kind) { return runner_of(kind) != nullptr; }

std::unique_ptr<lt_kernel> make_primitive(const lt_primitive& primitive) {
  if (!has_primitive(primitive.kind)) throw Failure(cat("there is no primitive ", primitive.kind));
  if (primitive.struct_size < LT_STRUCT_SIZE(lt_primitive, bound_count))
    throw Failure("this plug-in needs a later version of lt");
  return std::make_unique<PrimitiveKernel>(primitive);
}

}  // namespace lt::opencl

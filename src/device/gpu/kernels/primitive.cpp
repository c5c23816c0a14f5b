#include "device/gpu/kernels/primitive.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <string>

#include "device/gpu/kernels/epilogue.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

struct Entry {
  int kind;
  void (*run)(Device&, const PrimitiveArgs&);
  bool widens = false;  ///< Whether it reads operands of a half type as they are.
  bool takes_epilogue = false;
};

// Softmax and the norms are missing on purpose. As loops they fuse with their neighbours.
constexpr std::array kEntries = {
    Entry{LT_MATMUL, run_matmul, true, true},
    Entry{LT_QUANTIZED_MATMUL, run_quantized_matmul, true, true},
    Entry{LT_CHANNELS_LAST_CONVOLUTION, run_convolution, true, true},
    Entry{LT_FILTER_GRADIENT, run_filter_gradient, true, true},
    Entry{LT_ATTENTION, run_attention, true},
    Entry{LT_BOUNDED_ATTENTION, run_attention, true},
    Entry{LT_ATTENTION_GRADIENT, run_attention_gradient, true},
    Entry{LT_SCATTER, run_scatter},
    Entry{LT_SCAN, run_scan},
    Entry{LT_SEARCH, run_search},
    Entry{LT_COUNT, run_count},
    Entry{LT_NONZERO, run_nonzero},
    Entry{LT_HISTOGRAM, run_histogram},
    Entry{LT_ARGSORT, run_argsort},
    Entry{LT_UNIQUE, run_unique},
    Entry{LT_SVD, run_svd},
    Entry{LT_EIGH, run_eigh},
};

const Entry* entry_for(int kind) {
  const auto* found = std::ranges::find(kEntries, kind, &Entry::kind);
  return found != kEntries.end() ? found : nullptr;
}

bool is_half(int type) { return type == LT_F16 || type == LT_BF16; }

/// Whether an operand is of a half type that the primitive does not compute in. A scatter moves any
/// type, and the others compute in the arithmetic types alone.
bool has_widened_operand(const lt_primitive& primitive) {
  return std::ranges::any_of(
      std::span(primitive.operands, primitive.operand_count), [&](const lt_operand& x) {
        return is_half(x.type) && (primitive.kind != LT_SCATTER || x.type != primitive.type);
      });
}

/// A work-item rotates whole columns, so LAPACK is faster for anything larger, transfers included.
bool is_small_matrix(const lt_primitive& primitive) {
  const lt_operand& x = primitive.operands[0];
  const auto most = [&](lt_number size) {
    return size.argument == LT_NONE ? size.value : primitive.argument_bounds[size.argument];
  };
  const auto [shorter, longer] =
      std::minmax({most(x.sizes[x.rank - 2]), most(x.sizes[x.rank - 1])});
  return shorter <= 64 && longer <= 256;
}

class PrimitiveKernel final : public lt_kernel {
 public:
  explicit PrimitiveKernel(const lt_primitive& primitive)
      : entry_(entry_for(primitive.kind)), type_(primitive.type), precision_(primitive.precision) {
    for (const auto& [name, count, values] :
         std::span(primitive.attributes, primitive.attribute_count))
      attributes_.emplace(name, std::vector(values, values + count));
    for (const lt_operand& x : std::span(primitive.operands, primitive.operand_count)) {
      operands_.push_back({x.buffer, x.type, std::vector(x.sizes, x.sizes + x.rank),
                           std::vector(x.strides, x.strides + x.rank), x.offset});
    }
    for (const lt_output& y : std::span(primitive.outputs, primitive.output_count))
      results_.push_back({y.buffer, y.type, std::vector(y.sizes, y.sizes + y.rank), {}, {}});
    if (primitive.epilogue != nullptr) epilogue_ = std::make_unique<Epilogue>(primitive);
  }

  void launch(Device& device, const lt_launch& launch) const override {
    PrimitiveArgs args{.type = type_,
                       .result_sizes = resolve_all(results_[0].sizes, launch),
                       .precision = precision_,
                       .epilogue = epilogue_.get(),
                       .launch = &launch};
    for (const Layout& y : results_) {
      const bool is_wanted = y.buffer != LT_NONE && product(resolve_all(y.sizes, launch)) != 0;
      args.results.push_back(is_wanted ? launch.buffers[y.buffer] : nullptr);
    }
    if (std::ranges::count(args.results, nullptr) == std::ssize(args.results)) return;
    for (const auto& [name, values] : attributes_)
      args.attributes[name] = resolve_all(values, launch);
    for (const Layout& x : operands_) {
      args.operands.push_back({launch.buffers[x.buffer], x.type, resolve_all(x.sizes, launch),
                               resolve_all(x.strides, launch), resolve(x.offset, launch)});
    }
    entry_->run(device, args);
  }

 private:
  struct Layout {
    int buffer;
    int type;
    std::vector<lt_number> sizes;
    std::vector<lt_number> strides;
    lt_number offset;
  };

  const Entry* entry_;
  int type_;
  int precision_;
  std::vector<Layout> operands_;
  std::vector<Layout> results_;
  std::map<std::string, std::vector<lt_number>> attributes_;
  std::unique_ptr<Epilogue> epilogue_;
};

}  // namespace

std::int64_t product(std::span<const std::int64_t> sizes) {
  // The other sizes of an empty tensor might overflow.
  if (std::ranges::count(sizes, 0) != 0) return 0;
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

std::optional<std::string_view> objection_to(const lt_primitive& primitive) {
  const Entry* entry = entry_for(primitive.kind);
  if (entry == nullptr || (primitive.epilogue != nullptr && !entry->takes_epilogue) ||
      (!entry->widens && has_widened_operand(primitive)))
    return "";
  if ((primitive.kind == LT_SVD || primitive.kind == LT_EIGH) && !is_small_matrix(primitive))
    return "its kernel is for matrices of up to 64 by 256";
  return std::nullopt;
}

std::unique_ptr<lt_kernel> make_primitive(const lt_primitive& primitive) {
  if (primitive.struct_size < LT_STRUCT_SIZE(lt_primitive, bound_count))
    throw Failure("this plug-in needs a later version of lt");
  if (objection_to(primitive)) throw Failure(cat("there is no such primitive ", primitive.kind));
  return std::make_unique<PrimitiveKernel>(primitive);
}

}  // namespace lt::gpu

// Convolutions as implicit matrix products, one for each group. A *pixel* is a position in the
// batch of outputs, and a *tap* one in the filter. The matrix of patches has a row for each pixel,
// and a column for each tap and input channel. It is never stored.

#include "device/gpu/kernels/products/product.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

// AXES(F) applies F to each spatial axis, from the last to the first.
constexpr std::string_view kPatches = R"(
// Takes the coordinate along the last axis off a position, which then counts the other axes.
#define TAKE(coordinate, position, size)                          \
  const i64 coordinate##_outer = DIVIDE(position, size);          \
  const i64 coordinate = position - coordinate##_outer * size;    \
  position = coordinate##_outer

#if TRANSPOSED
#define SOURCE(d)                                                  \
  const i64 reach = o + padding##d - t * dilation##d;              \
  const i64 i = DIVIDE(GREATER(reach, 0), stride##d);              \
  inside = inside & (i * stride##d == reach) & (i < size##d)
#else
#define SOURCE(d)                                                  \
  const i64 i = o * stride##d + t * dilation##d - padding##d;      \
  inside = inside & (i >= 0) & (i < size##d)
#endif

// Where an element of the matrix of patches is in x, or -1 if the tap meets no input.
FUNCTION i64 source_of(i64 matrix, i64 pixel, i64 tap, PARAMETERS) {
  TAKE(channel, tap, inputs);
  i64 at = x_offset + (matrix * inputs + channel) * x_channel;
  bool inside = true;
#define ALONG(d) { TAKE(o, pixel, output##d); TAKE(t, tap, taps##d); SOURCE(d); at += i * x_step##d; }
  AXES(ALONG)
  return inside ? at + pixel * x_image : -1;
}
FUNCTION NUMBER patch(i64 matrix, i64 pixel, i64 tap, PARAMETERS) {
  const i64 at = source_of(matrix, pixel, tap, ARGUMENTS);
  return at >= 0 ? READ(x, at) : 0;
}
)";

constexpr std::string_view kForward = R"(
FUNCTION NUMBER left(i64 matrix, i64 row, i64 term, PARAMETERS) {
  return patch(matrix, row, term, ARGUMENTS);
}
FUNCTION NUMBER right(i64 matrix, i64 term, i64 column, PARAMETERS) {
  TAKE(channel, term, inputs);
  i64 at = y_offset + matrix * y_group + column * y_filter + channel * y_channel;
#define IN_FILTER(d) { TAKE(t, term, taps##d); at += t * y_step##d; }
  AXES(IN_FILTER)
  return READ(y, at);
}
FUNCTION i64 place(i64 matrix, i64 row, i64 column, PARAMETERS) {
  return (row * batch + matrix) * n + column;
}
#if TRANSPOSED
// A tap that meets no input is no term at all. Taken as 0, it turns an infinite weight into NaN.
#define HAS_TERM(matrix, row, term) (source_of(matrix, row, term, ARGUMENTS) >= 0)
#endif
)";

constexpr std::string_view kFilterGradient = R"(
FUNCTION NUMBER left(i64 matrix, i64 row, i64 term, PARAMETERS) {
  i64 at = y_offset + (matrix * m + row) * y_channel;
#define IN_IMAGE(d) { TAKE(o, term, output##d); at += o * y_step##d; }
  AXES(IN_IMAGE)
  return READ(y, at + term * y_image);
}
FUNCTION NUMBER right(i64 matrix, i64 term, i64 column, PARAMETERS) {
  return patch(matrix, term, column, ARGUMENTS);
}
FUNCTION i64 place(i64 matrix, i64 row, i64 column, PARAMETERS) {
  TAKE(channel, column, inputs);
  return (matrix * m + row) * n + channel * all_taps + column;
}
)";

using Sizes = std::span<const std::int64_t>;

/// Adds what `patch` needs. `filters` is [groups, outputs, inputs, taps...], and `images` the
/// sizes of the convolution's result.
void add_patches(Product& p, const PrimitiveArgs& args, Sizes filters, Sizes images,
                 std::int64_t transposed) {
  const Operand& x = args.operands[0];
  p.parameters.define("TRANSPOSED", transposed);
  p.parameters.input("x", x.type, x.buffer);
  p.parameters.number("x_offset", x.offset);
  p.parameters.number("x_image", x.strides.front());
  p.parameters.number("x_channel", x.strides.back());
  p.parameters.divisor("inputs", filters[2]);
  std::string axes;
  for (std::size_t d = 0; d + 3 < filters.size(); ++d) {
    p.parameters.number(cat("size", d), x.sizes[1 + d]);
    p.parameters.number(cat("x_step", d), x.strides[1 + d]);
    p.parameters.divisor(cat("output", d), images[1 + d]);
    p.parameters.divisor(cat("taps", d), filters[3 + d]);
    p.parameters.divisor(cat("stride", d), args.attributes.at("stride")[d]);
    p.parameters.number(cat("padding", d), args.attributes.at("padding")[d]);
    p.parameters.number(cat("dilation", d), args.attributes.at("dilation")[d]);
    axes = cat(" F(", d, ")", axes);
  }
  p.source = cat("#define AXES(F)", axes, kPatches);
}

/// Adds the second operand, whose spatial axes are `count` from `first` on.
void add_second(Product& p, const Operand& y, std::size_t first, std::size_t count) {
  p.parameters.input("y", y.type, y.buffer);
  p.parameters.number("y_offset", y.offset);
  for (std::size_t d = 0; d < count; ++d)
    p.parameters.number(cat("y_step", d), y.strides[first + d]);
}

std::int64_t pixels_of(Sizes images) { return product(images.first(images.size() - 1)); }

}  // namespace

void run_convolution(Device& device, const PrimitiveArgs& args) {
  const Operand& weight = args.operands[1];
  const Sizes filters = weight.sizes;
  Product p{.batch = filters[0],
            .m = pixels_of(args.result_sizes),
            .n = filters[1],
            .k = product(filters.subspan(2)),
            .left_runs_along_k = args.operands[0].strides.back() == 1,
            .right_runs_along_k = weight.strides[2] <= weight.strides[1],
            .is_batch_inner = true};
  add_patches(p, args, filters, args.result_sizes, args.attribute("transposed"));
  add_second(p, weight, 3, filters.size() - 3);
  p.parameters.number("y_group", weight.strides[0]);
  p.parameters.number("y_filter", weight.strides[1]);
  p.parameters.number("y_channel", weight.strides[2]);
  p.source += kForward;
  if (!multiply(device, args, std::move(p))) run_epilogue(device, args);
}

void run_filter_gradient(Device& device, const PrimitiveArgs& args) {
  const Operand& gradient = args.operands[1];
  const Sizes filters = args.result_sizes;
  Product p{.batch = filters[0],
            .m = filters[1],
            .n = product(filters.subspan(2)),
            .k = pixels_of(gradient.sizes),
            .left_runs_along_k = gradient.strides.back() != 1,
            .right_runs_along_k = args.operands[0].strides.back() != 1,
            .is_batch_inner = true};
  add_patches(p, args, filters, gradient.sizes, 0);
  add_second(p, gradient, 1, filters.size() - 3);
  p.parameters.number("y_image", gradient.strides.front());
  p.parameters.number("y_channel", gradient.strides.back());
  p.parameters.number("all_taps", product(filters.subspan(3)));
  p.source += kFilterGradient;
  if (!multiply(device, args, std::move(p))) run_epilogue(device, args);
}

}  // namespace lt::gpu

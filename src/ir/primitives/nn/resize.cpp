#include "ir/primitives/nn/resize.h"

#include <array>

#include "ir/primitives/indexing.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

/// The resizing of one dimension.
class AxisResize {
 public:
  AxisResize(const Expr& x, const Resize& settings, std::size_t i)
      : x_(x),
        settings_(&settings),
        axis_(x.rank() - static_cast<std::int64_t>(settings.output.size() - i)),
        length_(x.shape()[axis_]),
        count_(settings.output[i]),
        position_(iota(count_).to(settings.filter >= Filter::linear ? x.dtype() : f32)),
        step_(step_of(i)) {}

  Expr result() const {
    if (settings_->filter == Filter::nearest) return at((position_ * step_).to(i64));
    if (settings_->filter == Filter::nearest_exact) return at(centre().to(i64));
    if (settings_->antialias) return antialiased();
    const Expr source = settings_->align_corners ? position_ * step_ : centre() - step_.like(0.5);
    return settings_->filter == Filter::linear ? linear(source) : cubic(source);
  }

 private:
  Expr step_of(std::size_t i) const {
    if (settings_->align_corners)
      return position_.like((length_ - 1) * min(count_ - 1, 1)) /
             position_.like(max(count_ - 1, 1));
    if (settings_->steps.empty()) return position_.like(length_) / position_.like(count_);
    return Expr::filled(settings_->steps[i], position_.dtype(), {count_});
  }

  /// Where the middle of each result lies, measured from the operand's edge.
  Expr centre() const { return (position_ + step_.like(0.5)) * step_; }

  /// The entries at these positions, or the nearest that there are.
  Expr at(const Expr& index) const {
    return entries(
        prim::unchecked_gather, x_, axis_,
        apply(prim::min, apply(prim::max, index, index.like(0)), index.like(length_ - 1)));
  }

  Expr term(const Expr& index, const Expr& weight) const {
    const Expr samples = at(index);
    return samples * spread(weight, samples.shape(), axis_);
  }

  Expr linear(const Expr& unclamped) const {
    const Expr source = apply(prim::max, unclamped, unclamped.like(0));
    const Expr below = apply(prim::min, source.to(i64), Expr::literal(length_ - 1, i64, {count_}));
    const Expr share = source - below.to(source.dtype());
    return term(below, share.like(1) - share) + term(below + below.like(1), share);
  }

  Expr cubic(const Expr& source) const {
    const auto tap = [&](int offset) {
      const Expr place = apply(prim::floor, source) + source.like(offset);
      return term(place.to(i64), cubic_weight(apply(prim::abs, source - place)));
    };
    return tap(-1) + tap(0) + tap(1) + tap(2);
  }

  /// The filter is stretched by the step, and its weights inside the operand are scaled to sum
  /// to 1.
  Expr antialiased() const {
    const bool is_cubic = settings_->filter == Filter::cubic;
    const int radius = is_cubic ? 2 : 1;
    const Shape grid = {count_, min((length_ / max(count_ - 1, 1) + 1) * 2 * radius + 1, length_)};
    const Expr width = spread(apply(prim::max, step_, step_.like(1)), grid, 0);
    const Expr middle = spread(centre(), grid, 0);
    const Expr first = (middle - width * width.like(radius) + width.like(0.5)).to(i64);
    const Expr index = apply(prim::max, first, first.like(0)) + coordinate(grid, 1);
    const Expr distance =
        apply(prim::abs, (index.to(x_.dtype()) + width.like(0.5) - middle) / width);
    const Expr counts = (index < index.like(length_)) & (distance < distance.like(radius));
    const Expr raw =
        select(counts, is_cubic ? cubic_weight(distance, -0.5) : distance.like(1) - distance,
               distance.like(0));
    const Expr weights = raw / raw.reduced(prim::reduce_sum).broadcast(grid);

    const std::int64_t last = x_.rank() - 1;
    const Expr rows = x_.transposed(axis_, last);
    Shape result = rows.shape();
    result.back() = count_;
    Shape windows = result;
    windows.push_back(grid[1]);
    const Expr samples = entries(prim::unchecked_gather, rows, last, flat(index)).reshaped(windows);
    const Expr terms =
        select(counts.broadcast(windows), samples * weights.broadcast(windows), samples.like(0));
    return terms.reduced(prim::reduce_sum).reshaped(result).transposed(axis_, last);
  }

  Expr x_;
  const Resize* settings_;
  std::int64_t axis_;
  Dim length_, count_;
  Expr position_;  ///< Of each result, as a real number.
  Expr step_;
};

std::optional<Expr> resize(const Operation& operation, Operands in) {
  const auto& settings = operation.as<Resize>();
  Expr result = in[0];
  for (std::size_t i = settings.output.size(); i-- > 0;)
    result = AxisResize(result, settings, i).result();
  return result;
}

}  // namespace

std::string_view name_of(Filter filter) {
  constexpr std::array<std::string_view, 4> kNames = {"nearest", "nearest_exact", "linear",
                                                      "cubic"};
  return kNames[static_cast<std::size_t>(filter)];
}

Expr cubic_weight(const Expr& distance, double sharpness) {
  const Expr& d = distance;
  const Expr near = (d * d.like(sharpness + 2) - d.like(sharpness + 3)) * d * d + d.like(1);
  const Expr far = (((d - d.like(5)) * d + d.like(8)) * d - d.like(4)) * d.like(sharpness);
  return select(d <= d.like(1), near, far);
}

}  // namespace lt::ir

namespace lt::prim {

constexpr ir::Primitive resize =
    ir::composite("resize", ir::with_output<ir::Resize, ir::is_any>, ir::resize);

}  // namespace lt::prim

#include "support/random_program.h"

#include <array>
#include <sstream>

#include "ir/size/size.h"
#include "record/trace.h"

namespace lt::test {
namespace {

/// On both sides of the widths of vectors, unrolled loops, tiles and blocks of long rows.
constexpr std::array<std::int64_t, 20> kSizes = {1,  2,  3,  4,  7,  8,   9,   15,  16,   17,
                                                 31, 33, 48, 64, 65, 130, 511, 513, 1100, 33000};
constexpr std::int64_t kMostElements = 70000;

Tensor lifted(const Tensor& x) { return x.dtype() == boolean ? x.to(i32) : x; }
Tensor integral(const Tensor& x) { return is_floating(x.dtype()) ? (x * 9).to(i32) : x; }

// NOLINTNEXTLINE(readability-function-cognitive-complexity): a flat list.
Tensor exact_elementwise(std::int64_t which, const Tensor& x, const Tensor& y) {
  switch (which) {
    case 0: return x + y;
    case 1: return lifted(x) - lifted(y);
    case 2: return x * y;
    case 3: return x / y;
    case 4: return maximum(x, y);
    case 5: return minimum(x, 1);
    case 6: return where(x < y, x, y * 2);
    case 7: return x == y;
    case 8: return (x >= 0.5) ^ (y != 0);
    case 9: return ~integral(x) & integral(y);
    case 10: return integral(x) | 5;
    case 11: return remainder(lifted(x), 7) + div(lifted(y), -3, Rounding::floor);
    case 12: return exp(x) * log(abs(lifted(y)));
    case 13: return tanh(x) + erf(y);
    case 14: return sqrt(x) - rsqrt(y);
    case 15: return floor(lifted(x)) + ceil(lifted(y) * 3);
    case 16: return round(lifted(x) * 4) - trunc(-lifted(y));
    case 17: return gelu(x * 1.5, Approximate::tanh) * sigmoid(y);
    case 18: return relu(lifted(x)) + isnan(y);
    default: return masked_fill(x, y <= 0, 1);
  }
}

Tensor smooth_elementwise(std::int64_t which, const Tensor& x, const Tensor& y) {
  switch (which % 6) {
    case 0: return (x + y) * 0.5;
    case 1: return tanh(x) * y;
    case 2: return maximum(x, y) - 0.25;
    case 3: return gelu(x) - sigmoid(y);
    case 4: return x / (square(y) + 1);
    default: return clamp(silu(x) - y, -2, 2);
  }
}

Tensor rearranged(std::int64_t which, const Tensor& x, std::int64_t a, std::int64_t b) {
  const Dim size = x.dim(a);
  switch (which) {
    case 0: return x.transpose(a, b);
    case 1: return x.slice(a, size / 3);
    case 2: return x.slice(a, {}, {}, 2);
    case 3: return x.narrow(a, -1, 1).expand(x.shape()).clone();
    case 4: return x.rank() > 1 ? x.select(a, size / 2) : x.unsqueeze(a);
    // A copy, because whether a reshape aliases may differ between a trace and lazy code.
    case 5: return x.flatten(std::min(a, b), std::max(a, b)).clone();
    case 6: return x.reshape(x.transpose(a, b).shape()).clone();
    default: return index_select(x, a, remainder(arange(0, size) * 7 + 3, size));
  }
}

Tensor exact_reduction(std::int64_t which, const Tensor& x, std::int64_t a, bool keep) {
  switch (which % 5) {
    // Which zero is the larger is open, so its sign is dropped.
    case 0: return amax(x, a, keep) + 0;
    case 1: return amin(x, a, keep) + 0;
    case 2: return sum(integral(x), a, keep);
    case 3: return any(x > 1, a, keep);
    default: return gather(x, a, remainder(integral(x).to(i64), x.dim(a)));
  }
}

Tensor smooth_reduction(std::int64_t which, const Tensor& x, std::int64_t a, std::int64_t b,
                        bool keep) {
  const Tensor rows = x.rank() > 1 ? x : x.unsqueeze(0);
  const Tensor few = rows.slice(-2, 0, 20);
  switch (which) {
    case 0: return mean(x, a, keep);
    case 1: return mean(x, a == b ? Dims{a} : Dims{a, b}, /*keepdim=*/true);
    case 2: return softmax(x, a);
    case 3: return tanh(log_softmax(x, a) * 0.2);
    case 4: return layer_norm(x, {x.dim(-1)}, {}, {}, 0.5);
    case 5: return normalize(x, 2, a, 0.5) + amax(x, b, /*keepdim=*/true);
    case 6: return matmul(rows, few.transpose(-1, -2)) / x.dim(-1);
    default: return scaled_dot_product_attention(tanh(rows), tanh(few), few, {}, keep);
  }
}

Tensor written(std::int64_t which, const Tensor& x, const Tensor& y, std::int64_t a) {
  const Dim half = x.dim(a) / 2;
  switch (which % 4) {
    case 0: x.slice(a, 1).copy_(x.slice(a, 0, -1)); break;
    case 1: x.narrow(a, half, x.dim(a) - half).fill_(1); break;
    case 2: x.slice(a, {}, {}, 2).mul_(y.expand(x.shape()).slice(a, {}, {}, 2) > 0); break;
    default: x.transpose(0, a).copy_(y.expand(x.shape()).transpose(0, a));
  }
  return x;
}

}  // namespace

/// Chooses steps while running them on symbolic tensors.
class RandomProgram::Maker {
 public:
  Maker(Random& random, Kind kind) : random_(&random), exact_(kind == Kind::exact) {}

  Step next(const std::vector<Tensor>& pool, std::ostream& text) {
    // Mostly the latest tensors, which makes chains.
    const auto i = std::ssize(pool) - 1 - std::min(pick(std::ssize(pool)), pick(4));
    const Tensor& x = pool[i];
    const std::int64_t j = partner(pool, i);
    const std::int64_t a = pick(x.rank());
    const std::int64_t b = pick(x.rank());
    const std::int64_t family = pick(10);
    const std::int64_t which = pick(family < 5 ? 20 : 8);
    const bool keep = x.rank() == 1 || pick(3) > 0;
    const DType type = exact_ && pick(3) == 0 ? static_cast<DType>(pick(10)) : f32;
    const bool exact = exact_;
    text << "family " << family << " #" << which << " of %" << i << ", %" << j << " along " << a
         << ", " << b;
    return [=](const std::vector<Tensor>& t) {
      if (family < 4)
        return exact ? exact_elementwise(which, t[i], t[j]) : smooth_elementwise(which, t[i], t[j]);
      if (family == 4) return t[i].to(type).clone();
      if (family < 7) return rearranged(which, t[i], a, b);
      if (family == 7) return written(which, t[i], t[j], a);
      return exact ? exact_reduction(which, t[i], a, keep)
                   : smooth_reduction(which, t[i], a, b, keep);
    };
  }

 private:
  std::int64_t pick(std::int64_t count) { return between(*random_, 0, count - 1); }

  /// Another tensor that broadcasts to `pool[i]`, or that one itself.
  std::int64_t partner(const std::vector<Tensor>& pool, std::int64_t i) {
    const Shape& to = pool[i].shape();
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::int64_t j = pick(std::ssize(pool));
      const Shape& from = pool[j].shape();
      const auto fits = [](const Dim& a, const Dim& b) { return ir::same(a, 1) || ir::same(a, b); };
      if (from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits))
        return j;
    }
    return i;
  }

  Random* random_;
  bool exact_;
};

RandomProgram::RandomProgram(std::uint64_t seed, Kind kind) {
  Random random(seed);
  std::ostringstream text;
  Shape sizes;
  Shape symbols;
  for (std::int64_t rank = between(random, 1, 4), count = 1; rank > 0;) {
    const std::int64_t size = kSizes[random() % kSizes.size()];
    if (count * size > kMostElements) continue;
    count *= size;
    --rank;
    const auto at = between(random, 0, std::ssize(sizes));
    sizes.insert(sizes.begin() + at, size);
    symbols.insert(symbols.begin() + at, random() % 2 == 0
                                             ? Dim::between(1, size + 5, "n" + std::to_string(rank))
                                             : size);
  }
  text << "seed " << seed << ", sizes " << sizes << '\n';
  for (int i = 0; i < 3; ++i) {
    Spec spec{kind == Kind::exact && random() % 2 == 0 ? static_cast<DType>(random() % 10) : f32,
              symbols};
    Shape shape = sizes;
    if (const std::size_t axis = random() % sizes.size(); i == 0)
      spec.shape[axis] = shape[axis] = 1;
    inputs_.push_back(random_tensor(random, shape, spec.dtype));
    specs_.push_back(spec);
  }

  record::StreamTable streams;
  // NOLINTNEXTLINE(misc-const-correctness): operators add to its checks.
  record::Trace trace(record::Trace::Kind::function, ir::kCpu, streams);
  std::vector<Tensor> pool;
  pool.reserve(specs_.size());
  for (const Spec& spec : specs_) pool.push_back(zeros(spec.shape, spec.dtype));
  Maker maker(random, kind);
  for (std::int64_t count = between(random, 3, 14); count > 0; --count) {
    text << '%' << pool.size() << " = ";
    pool.push_back(steps_.emplace_back(maker.next(pool, text))(pool));
    text << " : " << pool.back().dtype() << pool.back().shape() << '\n';
    if (count == 1 || random() % 5 == 0) results_.push_back(pool.size() - 1);
  }
  text_ = text.str();
}

std::vector<Tensor> RandomProgram::operator()(const std::vector<Tensor>& arguments) const {
  std::vector<Tensor> pool;
  pool.reserve(arguments.size() + steps_.size());
  for (const Tensor& argument : arguments) pool.push_back(argument.clone());
  for (const Step& step : steps_) pool.push_back(step(pool));
  std::vector<Tensor> results;
  results.reserve(results_.size());
  for (const std::size_t i : results_) results.push_back(pool[i]);
  return results;
}

}  // namespace lt::test

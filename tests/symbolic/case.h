#pragma once

// The language of the tables: inputs whose shapes are written over the sizes `N` and `M`, and
// expressions over those inputs.

#include <lt/lt.h>

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lt::test::symbolic {

/// The bound of both sizes. One less fills whole vectors, and the bound itself leaves a tail.
inline constexpr std::int64_t kBound = 17;

/// `constant + n * N + m * M`.
struct Extent {
  constexpr Extent(std::int64_t constant, std::int64_t n = 0, std::int64_t m = 0) noexcept
      : constant(constant), n(n), m(m) {}

  template <class Size>
  Size at(const Size& size_n, const Size& size_m) const {
    return (size_n * n) + (size_m * m) + constant;
  }
  bool operator==(const Extent&) const = default;

  std::int64_t constant, n, m;
};
inline constexpr Extent N(0, 1, 0);
inline constexpr Extent M(0, 0, 1);
constexpr Extent operator+(Extent a, std::int64_t b) { return {a.constant + b, a.n, a.m}; }
constexpr Extent operator*(std::int64_t a, Extent b) { return {a * b.constant, a * b.n, a * b.m}; }

/// An input with random elements in [low, high), or all `low` if that range is empty.
struct Source {
  Source in(Extent new_low, Extent new_high) const { return {dtype, shape, new_low, new_high}; }
  Source below(Extent limit) const { return in(0, limit); }
  Source as(DType type) const { return {type, shape, low, high}; }

  DType dtype;
  std::vector<Extent> shape;
  Extent low, high;
};
Source reals(auto... shape) { return {f32, {shape...}, -2, 2}; }
Source integers(auto... shape) { return {i64, {shape...}, -9, 10}; }
Source flags(auto... shape) { return {boolean, {shape...}, 0, 2}; }

/// What an expression sees: the inputs in order, the two sizes, and a freshly seeded generator.
struct Arguments {
  Tensor x, y, z, w;
  Dim n, m;
  Generator generator;
};

struct Results {
  Results(Tensor one) : tensors{std::move(one)} {}
  Results(std::initializer_list<Tensor> several) : tensors(several) {}
  Results(std::vector<Tensor> several) : tensors(std::move(several)) {}
  Results(const ValuesAndIndices& pair) : tensors{pair.values, pair.indices} {}
  Results(const LstmResult& all) : tensors{all.output, all.hidden, all.cell} {}
  Results(const GruResult& pair) : tensors{pair.output, pair.hidden} {}
  Results(const Unique& all) : tensors{all.values, all.inverse, all.counts} {}
  Results(const linalg::Svd& all) : tensors{all.u, all.s, all.vh} {}
  Results(const linalg::Eigh& pair) : tensors{pair.eigenvalues, pair.eigenvectors} {}
  Results(const linalg::Qr& pair) : tensors{pair.q, pair.r} {}
  Results(const linalg::ResultAndInfo& pair) : tensors{pair.result, pair.info} {}
  Results(const linalg::Slogdet& pair) : tensors{pair.sign, pair.logabsdet} {}

  std::vector<Tensor> tensors;
};

/// How the results must agree with those of fixed sizes.
enum class Agreement : std::uint8_t {
  bits,
  /// For operators that choose their own algorithm or order of summation.
  tolerance,
};

struct Expression {
  const char* text;
  Agreement agreement;
  Results (*run)(const Arguments&);
};

#define LT_EXPRESSION(agreement, ...)                                         \
  Expression {                                                                \
    #__VA_ARGS__, agreement, [](const Arguments& arguments) -> Results {      \
      [[maybe_unused]] const auto& [x, y, z, w, n, m, generator] = arguments; \
      return __VA_ARGS__;                                                     \
    }                                                                         \
  }
#define SAME(...) LT_EXPRESSION(Agreement::bits, __VA_ARGS__)
#define NEAR(...) LT_EXPRESSION(Agreement::tolerance, __VA_ARGS__)

struct Case {
  std::vector<Source> inputs;
  Expression expression;
};
/// "x + y on f32[n, 3], f32[3]".
std::string to_string(const Case& test);
std::ostream& operator<<(std::ostream& out, const Case& test);

class Table {
 public:
  /// Adds every expression on these inputs.
  void on(const std::vector<Source>& inputs, std::initializer_list<Expression> expressions);
  /// Adds every expression on each list of inputs.
  void on_each(std::initializer_list<std::vector<Source>> lists,
               std::initializer_list<Expression> expressions);

  std::vector<Case> cases;
};

void create_cases(Table& table);
void dynamic_cases(Table& table);
void elementwise_cases(Table& table);
void index_cases(Table& table);
void linalg_cases(Table& table);
void loss_cases(Table& table);
void move_cases(Table& table);
void nn_cases(Table& table);
void random_cases(Table& table);
void recurrent_cases(Table& table);
void reduce_cases(Table& table);
void signal_cases(Table& table);
void sort_cases(Table& table);
void spatial_cases(Table& table);
void view_cases(Table& table);
void write_cases(Table& table);
/// Those that lazy code answers and `lt::compile` refuses.
std::vector<Case> refused_cases();

/// Whether `word` is a whole identifier in `text`.
bool mentions(std::string_view text, std::string_view word);

}  // namespace lt::test::symbolic

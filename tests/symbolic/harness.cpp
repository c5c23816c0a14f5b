#include "symbolic/harness.h"

#include <algorithm>
#include <optional>
#include <string>

#include "support/tensors.h"
#include "symbolic/poison.h"
#include "symbolic/sample.h"

namespace lt::test::symbolic {
namespace {

using Tensors = std::vector<Tensor>;

constexpr std::uint64_t kSeed = 7;
constexpr double kTolerance = 1e-5;

bool uses_m(const Case& test) {
  return mentions(test.expression.text, "m") ||
         std::ranges::any_of(test.inputs, [](const Source& input) {
           return std::ranges::any_of(input.shape, [](Extent extent) { return extent.m != 0; });
         });
}

std::vector<Sample> samples_of(const Case& test) {
  const std::vector<std::int64_t> edges = {0, 1, kBound - 1, kBound};
  std::vector<Sample> samples;
  for (const std::int64_t m : uses_m(test) ? edges : std::vector<std::int64_t>{0}) {
    for (const std::int64_t n : edges) samples.emplace_back(test.inputs, n, m);
  }
  return samples;
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensors results_of(const Expression& expression, Tensors inputs, const Dim& n, const Dim& m,
                   const Generator& generator) {
  inputs.resize(4);
  return expression.run({inputs[0], inputs[1], inputs[2], inputs[3], n, m, generator}).tensors;
}

/// Takes the padded inputs and then a count for each size. Gives the results and then the inputs.
Tensors run_on_cut_inputs(const Case& test, const Mode& mode, const Tensors& arguments,
                          const Generator& generator) {
  const std::size_t count = test.inputs.size();
  std::array<Tensor, 2> masks;
  std::array<Dim, 2> sizes;
  for (std::size_t i = 0; i < (uses_m(test) ? 2U : 1U); ++i) {
    // Both are still pending, so lazy code cannot know the number.
    masks[i] = arange(0, kBound) < arguments[count + i];
    sizes[i] = mode.origin == Origin::mask ? index(masks[i], {masks[i]}).dim(0)
                                           : Dim::from(sum(masks[i]), mode.bound);
    EXPECT_FALSE(sizes[i].is_constant()) << mode.name;
  }
  Tensors inputs;
  for (std::size_t i = 0; i < count; ++i) {
    Tensor input = arguments[i];
    std::vector<IndexItem> whole;
    for (const Extent& extent : test.inputs[i].shape) {
      if (mode.origin == Origin::mask && (extent == N || extent == M)) {
        std::vector<IndexItem> items = whole;
        items.emplace_back(masks[extent.m]);
        input = index(input, items);
      } else {
        input = narrow(input, whole.size(), 0, extent.at(sizes[0], sizes[1]));
      }
      whole.emplace_back(Slice{});
    }
    // `view` and `as_strided` must find the strides and the storage of a fixed-size input.
    inputs.push_back(clone(input));
  }
  return joined(results_of(test.expression, inputs, sizes[0], sizes[1], generator), inputs);
}

/// The results and then the inputs.
Tensors run_symbolic(const Case& test, const Mode& mode, const Function& function,
                     const Sample& sample, const Generator& generator) {
  if (mode.origin == Origin::declared) {
    const auto carrier = [](std::int64_t size) { return tensor(std::vector<std::uint8_t>(size)); };
    const Tensors inputs = sample.exact();
    return joined(function(joined(inputs, {carrier(sample.n()), carrier(sample.m())})), inputs);
  }
  const Tensors arguments = joined(sample.padded(), {longs({sample.n()}), longs({sample.m()})});
  return mode.compiled ? function(arguments) : run_on_cut_inputs(test, mode, arguments, generator);
}

struct Outcome {
  Tensors tensors;
  std::optional<std::string> error;
  /// The error is not one that bad sizes or data may cause.
  bool fault = false;
};

Outcome outcome_of(const std::function<Tensors()>& action) {
  try {
    const Tensors tensors = action();
    eval(tensors);
    return {tensors, {}};
  } catch (const Error& error) {
    return {{},
            error.what(),
            error.kind() == ErrorKind::internal || error.kind() == ErrorKind::trace ||
                error.kind() == ErrorKind::memory};
  } catch (const std::exception& error) {
    return {{}, error.what(), true};
  }
}

/// Empty if there is none.
std::string difference(const Case& test, const Outcome& got, const Outcome& want) {
  if (got.error) return want.error && !got.fault ? "" : "throws " + *got.error;
  if (want.error) return "does not throw, but fixed sizes throw " + *want.error;
  if (got.tensors.size() != want.tensors.size()) return "gives another number of results";
  const Agreement agreement = test.expression.agreement;
  const std::size_t results = want.tensors.size() - test.inputs.size();
  for (std::size_t i = 0; i < want.tensors.size(); ++i) {
    const Tensor& a = got.tensors[i];
    const Tensor& b = want.tensors[i];
    const testing::AssertionResult same =
        matches(a, b, agreement == Agreement::tolerance ? kTolerance : 0);
    if (same) continue;
    return (i < results ? "result " + std::to_string(i) : "input " + std::to_string(i - results)) +
           ": " + same.message();
  }
  return "";
}

std::string label(const Case& test, const char* mode, const Sample& sample) {
  return to_string(test) + " | " + mode + " | n = " + std::to_string(sample.n()) +
         (uses_m(test) ? ", m = " + std::to_string(sample.m()) : "") + " | ";
}

void expect_outcomes(const Case& test, const Mode& mode, const std::vector<Sample>& samples,
                     const std::vector<Outcome>& wanted) {
  const runtime::TargetScope scope(poisoned_target());
  const Generator generator(kSeed);
  Function function;
  try {
    if (mode.compiled) function = compile_case(test, mode, generator);
  } catch (const std::exception& error) {
    FAIL() << test << " | " << mode.name << " | any size | lt::compile throws " << error.what();
  }
  poison_pool();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    generator.manual_seed(kSeed);
    const Outcome got =
        outcome_of([&] { return run_symbolic(test, mode, function, samples[i], generator); });
    const std::string problem = difference(test, got, wanted[i]);
    EXPECT_TRUE(problem.empty()) << label(test, mode.name, samples[i]) << problem;
  }
}

}  // namespace

Function compile_case(const Case& test, const Mode& mode, const Generator& generator) {
  const bool declared = mode.origin == Origin::declared;
  const Dim n = declared ? Dim::up_to(mode.bound, "rows") : kBound;
  const Dim m = declared ? Dim::up_to(mode.bound, "columns") : kBound;
  std::vector<Spec> specs;
  specs.reserve(test.inputs.size() + 2);
  for (const Source& input : test.inputs) specs.push_back({input.dtype, shape_of(input, n, m)});
  // Two more arguments bring the sizes in, since no input need have them.
  for (const Dim& size : {n, m}) specs.push_back(declared ? Spec{u8, {size}} : Spec{i64, {1}});
  return compile(
      [&](const Tensors& arguments) {
        if (!declared) return run_on_cut_inputs(test, mode, arguments, generator);
        return results_of(test.expression, {arguments.begin(), arguments.end() - 2}, n, m,
                          generator);
      },
      specs);
}

void expect_like_fixed_sizes(const Case& test, std::span<const Mode> modes,
                             const Expression& reference) {
  const std::vector<Sample> samples = samples_of(test);
  std::vector<Outcome> wanted;
  for (const Sample& sample : samples) {
    const Outcome& fixed = wanted.emplace_back(outcome_of([&] {
      const Tensors inputs = sample.exact();
      return joined(results_of(reference, inputs, sample.n(), sample.m(), Generator(kSeed)),
                    inputs);
    }));
    EXPECT_FALSE(fixed.fault) << label(test, "fixed", sample) << fixed.error.value_or("");
  }
  EXPECT_TRUE(std::ranges::any_of(wanted, [](const Outcome& fixed) { return !fixed.error; }))
      << test << " | fixed | every size | compares no values: " << wanted.back().error.value_or("");
  for (const Mode& mode : modes) expect_outcomes(test, mode, samples, wanted);
}

}  // namespace lt::test::symbolic

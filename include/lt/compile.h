#pragma once

#include <lt/device.h>
#include <lt/ops/random.h>
#include <lt/precision.h>
#include <lt/tensor.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace lt {

namespace runtime {
class CompiledFunction;
}

/// The type and shape of one argument. Sizes may be symbols, or a symbol times and plus numbers.
struct Spec {
  DType dtype = f32;
  Shape shape;
  std::string name{};  ///< Optional. It appears in errors and in `Function::inputs`.
};

struct CompileOptions {
  /// Where it runs and leaves its results. Captured tensors are moved there once, and arguments
  /// that are elsewhere on each call.
  Device device{};
  /// The most threads that one call uses; 0 follows `lt::set_num_threads`.
  int threads = 0;
  /// Makes it an error for an operation to fall back to the CPU.
  bool strict = false;
  /// None, or one for each result, for `Function::results`.
  std::vector<std::string> result_names{};
  /// It holds for the whole body, the functions that are inlined into it included.
  Precision precision = Precision::full;
};

struct CallOptions {
  /// A request to stop throws `ErrorKind::cancelled`, also from within a long kernel on the CPU and
  /// while pending arguments are computed. A large write in place finishes first.
  std::stop_token stop{};
  /// Takes the place of every generator in the function, so that a call can be repeated.
  std::optional<Generator> generator{};
  /// None, or for each result an undefined tensor or a row-major external one of its type with room
  /// for it. The result is then left in the start of that memory, and returned as a view of it.
  std::vector<Tensor> results{};
};

/// A traced and compiled function. It is immutable, cheap to copy and safe to call from any
/// number of threads.
class LT_API Function {
 public:
  using Body = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  /// An empty function, which can only be assigned to.
  Function() = default;
  /// What `lt::compile` does, for a body in its general form.
  Function(const Body& body, const std::vector<Spec>& specs, const CompileOptions& options,
           Location where);

  /// The results are complete on return, and a call that throws has changed no tensor. Inside
  /// another trace, the function is inlined.
  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments,
                                 detail::Here here = detail::Here(Location::current())) const;

  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments, const CallOptions& options,
                                 Location where = Location::current()) const;

  std::vector<Spec> inputs(Location where = Location::current()) const;
  /// Their sizes are in the symbols of `inputs`, and in others for sizes that come from data.
  std::vector<Spec> results(Location where = Location::current()) const;

  /// The most memory that one call can need for its results and temporaries, with every size at
  /// its bound; `INT64_MAX` if that is more. A call allocates for the real sizes alone.
  std::int64_t max_bytes(Location where = Location::current()) const;

 private:
  friend class runtime::CompiledFunction;
  std::shared_ptr<const runtime::CompiledFunction> compiled_;
};

/// One call of an operator that a device leaves, wholly or in part, to the CPU.
struct Fallback {
  std::string operation;
  std::string file;
  std::int64_t line = 0;
  std::string reason;
};

/// A copy between a device and the CPU.
struct Transfer {
  Device from;
  Device to;
  std::string type;        ///< "f32[n<=10, 3]"
  std::int64_t max_bytes;  ///< With every size at its bound.
  std::size_t fallback;    ///< The position of the one that it serves.
};

/// What each call of a function would leave to the CPU, and what that would cost.
struct Examination {
  std::vector<Fallback> fallbacks;
  std::vector<Transfer> transfers;
};

/// A line for each fallback, with its transfers below it.
LT_API std::string to_string(const Examination& examination);
LT_API std::ostream& operator<<(std::ostream& out, const Examination& examination);

namespace detail {

template <std::size_t>
using TensorParameter = Tensor&;

template <class F, std::size_t... I>
constexpr bool takes_tensors(std::index_sequence<I...> /*positions*/) {
  return std::invocable<F&, TensorParameter<I>...>;
}

/// How many tensors `body` takes.
template <class F, std::size_t Count = 0>
constexpr std::size_t arity() {
  static_assert(Count <= 32, "the body must take lt::Tensors, or one const std::vector<Tensor>&");
  if constexpr (Count > 32 || takes_tensors<F>(std::make_index_sequence<Count>())) {
    return Count;
  } else {
    return arity<F, Count + 1>();
  }
}

template <class F, class... Arguments>
std::vector<Tensor> results_of(F& body, Arguments&... arguments) {
  using Result = std::remove_cvref_t<std::invoke_result_t<F&, Arguments&...>>;
  if constexpr (std::is_void_v<Result>) {
    body(arguments...);
    return {};
  } else if constexpr (std::convertible_to<Result, Tensor>) {
    return {body(arguments...)};
  } else {
    const Result results = body(arguments...);
    return {results.begin(), results.end()};
  }
}

LT_API void check_arity(std::string_view operation, std::size_t parameters, std::size_t given,
                        Location where);

/// It refers to `body`. Made a `Function::Body` through `std::cref`, it allocates nothing.
template <class F>
auto general_form(F& body, std::string_view operation, Location where) {
  return [=, &body](const std::vector<Tensor>& arguments) -> std::vector<Tensor> {
    if constexpr (std::invocable<F&, const std::vector<Tensor>&>) {
      return results_of(body, arguments);
    } else {
      constexpr std::size_t count = arity<F>();
      check_arity(operation, count, arguments.size(), where);
      std::vector<Tensor> handles = arguments;
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return results_of(body, handles[I]...);
      }(std::make_index_sequence<count>());
    }
  };
}

LT_API Examination examine(const Function::Body& body, const std::vector<Spec>& specs,
                           const Device& device, Location where);

}  // namespace detail

/// Traces `body` once and compiles it for every size that `specs` allows. The body takes a tensor
/// per spec, or one `const std::vector<Tensor>&`, which is what a lone `auto` gets. It returns a
/// tensor, a vector or nothing. Tensors that it captures are frozen at their present values.
template <class F>
Function compile(F body, const std::vector<Spec>& specs, const CompileOptions& options = {},
                 Location where = Location::current()) {
  const auto general = detail::general_form(body, "compile", where);
  return Function(std::cref(general), specs, options, where);
}

/// Traces `body` as `compile` does and plans it for the device, but compiles and runs nothing.
template <class F>
Examination examine(F body, const std::vector<Spec>& specs, const Device& device,
                    Location where = Location::current()) {
  const auto general = detail::general_form(body, "compile", where);
  return detail::examine(std::cref(general), specs, device, where);
}

}  // namespace lt

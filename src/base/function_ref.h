#pragma once

#include <concepts>
#include <type_traits>

namespace lt {

template <class Signature>
class FunctionRef;

/// A borrowed callable: `std::function` without its allocation. The callable must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  FunctionRef() = default;
  template <std::invocable<Arguments...> F>
    requires(!std::same_as<F, FunctionRef>)
  FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) {
          return (*static_cast<const F*>(erased))(arguments...);
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

 private:
  const void* callable_ = nullptr;
  Result (*call_)(const void*, Arguments...) = nullptr;
};

}  // namespace lt

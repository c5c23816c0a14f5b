#pragma once

#include <lt/compile.h>

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/size/size.h"

namespace lt::runtime {

/// A compiled function's specs, and how the sizes of its arguments give its symbols their values.
class Signature {
 public:
  /// Throws if some symbol cannot be worked out from the arguments' sizes.
  explicit Signature(const std::vector<Spec>& specs);

  /// With slots for symbols.
  const std::vector<Spec>& specs() const { return specs_; }
  /// As the caller gave them.
  const std::vector<Spec>& declared() const { return declared_; }
  /// "argument 1", or "argument 1 (mask)".
  std::string name_of(std::size_t argument) const;
  std::int64_t slot_count() const { return std::ssize(sources_); }
  /// Gives the next slot to a symbol that no argument settles. Such a copy cannot `bind`.
  void add_symbol(const Dim& symbol);
  /// `size` with slots for symbols. Throws for a symbol that no spec has.
  Dim in_slots(const Dim& size) const;

  /// The value of each slot. Throws unless the arguments fit.
  std::vector<std::int64_t> bind(std::span<const Tensor> arguments) const;
  /// The same inside another trace, to which it leaves what it cannot decide.
  std::vector<Dim> bind_symbolic(std::span<const Tensor> arguments) const;

 private:
  /// The symbol is (size - offset) / factor, where `offset` has only earlier slots.
  struct Source {
    ir::Range range;
    Dim slot;
    std::size_t argument;
    std::size_t axis;
    std::int64_t factor;
    Dim offset;
  };

  void add(const ir::Factor& symbol, std::size_t argument, std::size_t axis, std::int64_t factor,
           Dim offset);
  bool add_source(const Dim& size, std::size_t argument, std::size_t axis);
  bool is_unbound(const ir::Factor& factor) const;
  void check_types(std::span<const Tensor> arguments) const;
  [[noreturn]] void fail_argument(ErrorKind kind, std::size_t i, const Tensor& got,
                                  const std::string& remark = {}) const;

  std::vector<Source> sources_;
  std::unordered_map<std::int64_t, Dim> slots_;  ///< By the `id` of a symbol.
  std::vector<Spec> specs_;
  std::vector<Spec> declared_;
};

}  // namespace lt::runtime

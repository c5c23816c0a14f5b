#pragma once

// The settings of a node. Each primitive that has some declares a struct, and lists its fields:
//
//     struct Argsort {
//       Dim count;
//       bool descending = false;
//       auto fields() { return ir::fields({{"count", &count}, {"descending", &descending}}); }
//     };
//
// Equality, hashing, printing, the replacement of symbols and the form that drivers see all follow
// from that list.

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <variant>
#include <vector>

#include "base/ensure.h"
#include "base/function_ref.h"
#include "ir/loop/constant.h"

namespace lt::ir {

struct Body;
using BodyRef = std::shared_ptr<const Body>;

/// The value of an enumeration, which must have a `name_of`.
struct Enumerator {
  template <class Enum>
    requires std::is_enum_v<Enum>
  Enumerator(Enum* value) : number(static_cast<std::int64_t>(*value)), name(name_of(*value)) {}

  std::int64_t number;
  std::string_view name;
};

struct Field {
  std::string_view name;
  std::variant<bool*, std::int64_t*, Enumerator, Dim*, std::vector<Dim>*, Constant*,
               std::vector<Constant>*, std::vector<BodyRef>*>
      value;
};

template <std::size_t Count>
std::array<Field, Count> fields(const Field (&list)[Count]) {  // NOLINT(modernize-avoid-c-arrays)
  return std::to_array(list);
}

/// A field's value as a list of sizes and numbers. Bodies have none.
std::vector<Dim> numbers_of(const Field& field);

/// Holds one such struct, or none. It is immutable, and its copies share the struct.
class Attributes {
 public:
  Attributes() = default;
  template <class Struct>
    requires requires(Struct s) { s.fields(); }
  Attributes(Struct value) : held_(sealed(std::make_shared<Holder<Struct>>(std::move(value)))) {}

  template <class Struct>
  const Struct& as() const {
#ifndef NDEBUG
    ensure(dynamic_cast<const Holder<Struct>*>(held_.get()) != nullptr,
           "a node has the attributes of another primitive");
#endif
    return static_cast<const Holder<Struct>&>(*held_).value;
  }

  /// The fields must only be read.
  void for_each_field(FunctionRef<void(const Field&)> visit) const;

  /// Whether a size or a constant in it mentions a symbol.
  bool is_symbolic() const { return held_ && held_->is_symbolic; }
  /// Whether `Constant::is_argument` holds for a constant in it.
  bool has_arguments() const { return held_ && held_->has_arguments; }
  void for_each_symbolic(FunctionRef<void(const Dim&)> visit) const;
  /// A copy with `replace` applied to each size that mentions a symbol.
  Attributes with_symbolic(FunctionRef<Dim(const Dim&)> replace) const;
  /// A copy in which each argument has the bits that `replace` gives for its own and its range.
  Attributes with_arguments(FunctionRef<Dim(std::int64_t, Range)> replace) const;
  /// Calls `visit` with each size, symbolic or not, and with the constant whose bits it is, if any.
  void for_each_size(FunctionRef<void(const Dim&, const Constant*)> visit) const;
  /// A copy in which `edit` may change each of those.
  Attributes with_sizes(FunctionRef<void(Dim&, Constant*)> edit) const;

  std::uint64_t hash() const { return held_ ? held_->hash : 0; }
  /// Both must be of one primitive.
  bool equals(const Attributes& other) const;
  /// " axis=1 descending=true", or nothing.
  std::string text() const;

 private:
  using Fields = FunctionRef<void(std::span<const Field>)>;

  struct Erased {
    Erased() = default;
    Erased(const Erased&) = delete;
    Erased& operator=(const Erased&) = delete;
    virtual ~Erased() = default;
    virtual void with_fields(Fields use) = 0;
    virtual std::shared_ptr<Erased> clone() const = 0;

    std::uint64_t hash = 0;
    bool is_symbolic = false;
    bool has_arguments = false;
  };

  template <class Struct>
  struct Holder final : Erased {
    explicit Holder(Struct value) : value(std::move(value)) {}
    void with_fields(Fields use) override { use(value.fields()); }
    std::shared_ptr<Erased> clone() const override { return std::make_shared<Holder>(value); }

    Struct value;
  };

  /// Works out the hash and the flags, after which nothing may change.
  static std::shared_ptr<Erased> sealed(std::shared_ptr<Erased> held);

  std::shared_ptr<Erased> held_;
};

}  // namespace lt::ir

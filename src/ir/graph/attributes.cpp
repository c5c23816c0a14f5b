#include "ir/graph/attributes.h"

#include <algorithm>

#include "ir/graph/graph.h"

namespace lt::ir {
namespace {

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

/// Calls `visit` with the field's value, or with each entry if that is a list.
template <class Visit>
void for_each_entry(const Field& field, const Visit& visit) {
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::same_as<T, Enumerator>) {
          visit(value);
        } else if constexpr (kIsList<std::remove_pointer_t<T>>) {
          for (auto& entry : *value) visit(entry);
        } else {
          visit(*value);
        }
      },
      field.value);
}

/// Calls `visit` with each size of the fields, and with the constant whose bits it is, if any.
template <class Visit>
void for_each_dim(std::span<const Field> fields, const Visit& visit) {
  for (const Field& field : fields) {
    for_each_entry(field, [&]<class T>(T& entry) {
      if constexpr (std::same_as<T, Dim>) visit(entry, static_cast<Constant*>(nullptr));
      if constexpr (std::same_as<T, Constant>) visit(entry.bits, &entry);
    });
  }
}

Dim number_of(std::int64_t number) { return number; }
Dim number_of(const Enumerator& enumerator) { return enumerator.number; }
Dim number_of(const Dim& size) { return size; }
Dim number_of(const Constant& constant) { return constant.bits; }

bool equal(bool a, bool b) { return a == b; }
bool equal(std::int64_t a, std::int64_t b) { return a == b; }
bool equal(const Dim& a, const Dim& b) { return same(a, b); }
bool equal(const Constant& a, const Constant& b) {
  return a.dtype == b.dtype && same(a.bits, b.bits);
}
bool equal(const BodyRef& a, const BodyRef& b) { return a == b || same(*a, *b); }
template <class T>
bool equal(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(a, b, [](const T& x, const T& y) { return equal(x, y); });
}

bool same_value(const Field& a, const Field& b) {
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::same_as<T, Enumerator>) {
          return value.number == std::get<T>(b.value).number;
        } else {
          return equal(*value, *std::get<T>(b.value));
        }
      },
      a.value);
}

std::string text_of(bool flag) { return flag ? "true" : "false"; }
std::string text_of(std::int64_t number) { return std::to_string(number); }
std::string text_of(const Dim& size) { return formula(size); }
std::string text_of(const Constant& constant) { return to_string(constant); }
/// The body itself is printed below its node.
std::string text_of(const BodyRef& /*body*/) { return "{...}"; }
template <class T>
std::string text_of(const std::vector<T>& list) {
  std::string text;
  for (const T& entry : list) text += (text.empty() ? "" : ", ") + text_of(entry);
  return "[" + text + "]";
}

}  // namespace

std::vector<Dim> numbers_of(const Field& field) {
  std::vector<Dim> numbers;
  for_each_entry(field, [&]<class T>(const T& entry) {
    if constexpr (!std::same_as<T, BodyRef>) numbers.push_back(number_of(entry));
  });
  return numbers;
}

std::shared_ptr<Attributes::Erased> Attributes::sealed(std::shared_ptr<Erased> held) {
  const auto add_size = [&](const Dim& size) {
    held->hash = mix(held->hash + 1, ir::hash(size));
    held->is_symbolic = held->is_symbolic || !size.is_constant();
  };
  const auto add = [&]<class T>(const T& entry) {
    if constexpr (std::same_as<T, BodyRef>) {
      held->hash = mix(held->hash, ir::hash(entry->graph));
    } else if constexpr (std::same_as<T, Constant>) {
      add_size(entry.bits);
      held->has_arguments = held->has_arguments || entry.is_argument();
    } else if constexpr (std::same_as<T, Dim>) {
      add_size(entry);
    } else {
      add_size(number_of(entry));
    }
  };
  held->with_fields([&](std::span<const Field> fields) {
    for (const Field& field : fields) for_each_entry(field, add);
  });
  return held;
}

void Attributes::for_each_field(FunctionRef<void(const Field&)> visit) const {
  if (!held_) return;
  held_->with_fields([&](std::span<const Field> fields) { std::ranges::for_each(fields, visit); });
}

void Attributes::for_each_size(FunctionRef<void(const Dim&, const Constant*)> visit) const {
  if (held_)
    held_->with_fields([&](std::span<const Field> fields) { for_each_dim(fields, visit); });
}

Attributes Attributes::with_sizes(FunctionRef<void(Dim&, Constant*)> edit) const {
  if (!held_) return *this;
  std::shared_ptr<Erased> copy = held_->clone();
  copy->with_fields([&](std::span<const Field> fields) { for_each_dim(fields, edit); });
  Attributes result;
  result.held_ = sealed(std::move(copy));
  return result;
}

void Attributes::for_each_symbolic(FunctionRef<void(const Dim&)> visit) const {
  if (!is_symbolic()) return;
  for_each_size([&](const Dim& size, const Constant* /*constant*/) {
    if (!size.is_constant()) visit(size);
  });
}

Attributes Attributes::with_symbolic(FunctionRef<Dim(const Dim&)> replace) const {
  if (!is_symbolic()) return *this;
  return with_sizes([&](Dim& size, const Constant* /*constant*/) {
    if (!size.is_constant()) size = replace(size);
  });
}

Attributes Attributes::with_arguments(FunctionRef<Dim(std::int64_t, Range)> replace) const {
  if (!has_arguments()) return *this;
  return with_sizes([&](Dim& bits, const Constant* constant) {
    if (constant != nullptr && constant->is_argument())
      bits = replace(bits.value(), constant->argument_range.value_or(Range()));
  });
}

bool Attributes::equals(const Attributes& other) const {
  if (held_ == other.held_) return true;
  if (!held_ || !other.held_ || held_->hash != other.held_->hash) return false;
  bool is_equal = false;
  held_->with_fields([&](std::span<const Field> own) {
    other.held_->with_fields([&](std::span<const Field> others) {
      is_equal = std::ranges::equal(own, others, same_value);
    });
  });
  return is_equal;
}

std::string Attributes::text() const {
  std::string text;
  for_each_field([&](const Field& field) {
    text.append(" ").append(field.name).append("=");
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::same_as<T, Enumerator>) {
            text += value.name;
          } else {
            text += text_of(*value);
          }
        },
        field.value);
  });
  return text;
}

}  // namespace lt::ir

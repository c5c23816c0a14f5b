#pragma once

#include <lt/device.h>
#include <lt/dtype.h>
#include <lt/error.h>
#include <lt/scalar.h>
#include <lt/shape.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace lt {

namespace record {
struct View;
}
class IndexItems;
class Operand;

/// The position in `x[i]`, with the caller's line.
struct Subscript {
  template <Integer T>
  Subscript(T index, Location where = Location::current()) : index(index), where(where) {}
  Subscript(Dim index, Location where = Location::current())
      : index(std::move(index)), where(where) {}

  Dim index;
  Location where;
};

/// A tensor's elements where they lie. It keeps them alive, and unless the tensor is external,
/// later writes to the tensor do not show in it. A `std::span` made from it must not outlive it.
template <class T>
class Span : public std::span<const T> {
 public:
  Span(std::shared_ptr<const void> first, std::size_t count)
      : std::span<const T>(static_cast<const T*>(first.get()), count), first_(std::move(first)) {}

 private:
  std::shared_ptr<const void> first_;
};

/// A cheap handle to an array whose elements are computed when somebody needs them. Copies of a
/// handle, and views, share their elements. The methods mirror the free functions of `lt/ops/`.
class LT_API Tensor {
 public:
  /// An undefined tensor, which can only be assigned to.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  /// Rebinds the handle. `x[0] = y` would do nothing, so it does not compile: use `copy_`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  bool defined() const { return view_ != nullptr; }
  DType dtype(Location where = Location::current()) const;
  Device device(Location where = Location::current()) const;
  std::int64_t rank(Location where = Location::current()) const;

  /// Sizes that may be symbolic.
  const Shape& shape(Location where = Location::current()) const&;
  Shape shape(Location where = Location::current()) const&& { return shape(where); }
  Dim dim(Axis axis, Location where = Location::current()) const;

  /// Sizes as numbers, evaluating if need be. Throws for a symbolic size while tracing.
  std::int64_t size(Axis axis, Location where = Location::current()) const;
  std::vector<std::int64_t> sizes(Location where = Location::current()) const;
  std::int64_t numel(Location where = Location::current()) const;
  bool is_contiguous(Location where = Location::current()) const;

  /// The elements in row-major order, converted as by `to`. Evaluates if need be.
  template <Element T>
  std::vector<T> to_vector(Location where = Location::current()) const {
    if constexpr (std::same_as<T, bool>) {
      std::vector<std::uint8_t> flags(element_count("to_vector", where));
      read("to_vector", boolean, std::as_writable_bytes(std::span(flags)), where);
      return {flags.begin(), flags.end()};
    } else {
      std::vector<T> values(element_count("to_vector", where));
      read("to_vector", dtype_of<T>(), std::as_writable_bytes(std::span(values)), where);
      return values;
    }
  }

  /// The only element, converted as by `to`. Evaluates if need be.
  template <Element T>
  T item(Location where = Location::current()) const {
    T value{};
    read("item", dtype_of<T>(), std::as_writable_bytes(std::span(&value, 1)), where);
    return value;
  }

  /// The elements of a row-major CPU tensor of type `T`, without a copy. Evaluates if need be.
  template <Element T>
  Span<T> span(Location where = Location::current()) const {
    return {first_element("span", dtype_of<T>(), where), element_count("span", where)};
  }
  /// The same for any type.
  Span<std::byte> bytes(Location where = Location::current()) const {
    return {first_element("bytes", dtype(where), where),
            element_count("bytes", where) * size_of(dtype())};
  }

  Tensor to(DType dtype, Location where = Location::current()) const;
  Tensor to(const Device& device, Location where = Location::current()) const;
  Tensor clone(Location where = Location::current()) const;

  Tensor operator[](const Subscript& position) const;
  Tensor view(const Shape& shape, Location where = Location::current()) const;
  Tensor reshape(const Shape& shape, Location where = Location::current()) const;
  Tensor flatten(Axis start_dim = 0, Axis end_dim = -1, Location where = Location::current()) const;
  Tensor unflatten(Axis dim, const Shape& sizes, Location where = Location::current()) const;
  Tensor squeeze(const Dims& dim = {}, Location where = Location::current()) const;
  Tensor unsqueeze(Axis dim, Location where = Location::current()) const;
  Tensor permute(const Dims& dims, Location where = Location::current()) const;
  Tensor transpose(Axis dim0, Axis dim1, Location where = Location::current()) const;
  Tensor expand(const Shape& shape, Location where = Location::current()) const;
  Tensor narrow(Axis dim, const Dim& start, const Dim& length,
                Location where = Location::current()) const;
  Tensor select(Axis dim, const Dim& index, Location where = Location::current()) const;
  Tensor slice(Axis dim = 0, const std::optional<Dim>& start = {},
               const std::optional<Dim>& end = {}, const Dim& step = 1,
               Location where = Location::current()) const;
  std::vector<Tensor> split(const Dim& size, Axis dim = 0,
                            Location where = Location::current()) const;
  std::vector<Tensor> split_with_sizes(const Shape& sizes, Axis dim = 0,
                                       Location where = Location::current()) const;
  std::vector<Tensor> tensor_split(const Dim& sections, Axis dim = 0,
                                   Location where = Location::current()) const;
  std::vector<Tensor> tensor_split(const Shape& indices, Axis dim = 0,
                                   Location where = Location::current()) const;
  std::vector<Tensor> tensor_split(std::initializer_list<Dim> indices, Axis dim = 0,
                                   Location where = Location::current()) const;
  std::vector<Tensor> chunk(const Dim& chunks, Axis dim = 0,
                            Location where = Location::current()) const;
  std::vector<Tensor> unbind(Axis dim = 0, Location where = Location::current()) const;
  Tensor diagonal(const Dim& offset = 0, Axis dim1 = 0, Axis dim2 = 1,
                  Location where = Location::current()) const;
  Tensor unfold(Axis dim, const Dim& size, const Dim& step,
                Location where = Location::current()) const;
  Tensor as_strided(const Shape& shape, const Shape& strides,
                    const std::optional<Dim>& storage_offset = {},
                    Location where = Location::current()) const;
  Tensor index(const IndexItems& items, Location where = Location::current()) const;
  Tensor contiguous(Location where = Location::current()) const;

  // A handle's constness says nothing about its elements, as with a pointer.
  Tensor add_(const Operand& y, Location where = Location::current()) const;
  Tensor sub_(const Operand& y, Location where = Location::current()) const;
  Tensor mul_(const Operand& y, Location where = Location::current()) const;
  Tensor div_(const Operand& y, Location where = Location::current()) const;
  Tensor copy_(const Tensor& y, Location where = Location::current()) const;
  Tensor fill_(const Operand& value, Location where = Location::current()) const;
  Tensor clamp_(const std::optional<Operand>& min, const std::optional<Operand>& max,
                Location where = Location::current()) const;
  Tensor clamp_(const Operand& min, detail::Here here = detail::Here(Location::current())) const;
  Tensor masked_fill_(const Tensor& mask, const Operand& value,
                      Location where = Location::current()) const;
  Tensor index_copy_(Axis dim, const Tensor& index, const Tensor& source,
                     Location where = Location::current()) const;
  Tensor scatter_add_(Axis dim, const Tensor& index, const Tensor& source,
                      Location where = Location::current()) const;
  Tensor index_put_(const IndexItems& items, const Operand& value,
                    Location where = Location::current()) const;

  Tensor t(Location where = Location::current()) const;
  Tensor abs(Location where = Location::current()) const;
  Tensor exp(Location where = Location::current()) const;
  Tensor log(Location where = Location::current()) const;
  Tensor sqrt(Location where = Location::current()) const;
  Tensor tanh(Location where = Location::current()) const;
  Tensor sigmoid(Location where = Location::current()) const;
  Tensor relu(Location where = Location::current()) const;
  Tensor pow(const Operand& y, Location where = Location::current()) const;
  Tensor matmul(const Tensor& y, Location where = Location::current()) const;
  Tensor softmax(Axis dim, Location where = Location::current()) const;
  Tensor log_softmax(Axis dim, Location where = Location::current()) const;
  Tensor cumsum(Axis dim, Location where = Location::current()) const;
  Tensor gather(Axis dim, const Tensor& index, Location where = Location::current()) const;
  Tensor index_select(Axis dim, const Tensor& index, Location where = Location::current()) const;
  Tensor masked_fill(const Tensor& mask, const Operand& value,
                     Location where = Location::current()) const;
  Tensor repeat(const Shape& repeats, Location where = Location::current()) const;
  Tensor flip(const Dims& dims, Location where = Location::current()) const;
  Tensor clamp(const std::optional<Operand>& min, const std::optional<Operand>& max,
               Location where = Location::current()) const;

  Tensor argmax(std::optional<Axis> dim = {}, Flag keepdim = false,
                Location where = Location::current()) const;
  Tensor argmin(std::optional<Axis> dim = {}, Flag keepdim = false,
                Location where = Location::current()) const;
  Tensor sum(const Dims& dims = {}, Flag keepdim = false,
             Location where = Location::current()) const;
  Tensor mean(const Dims& dims = {}, Flag keepdim = false,
              Location where = Location::current()) const;
  Tensor amax(const Dims& dims = {}, Flag keepdim = false,
              Location where = Location::current()) const;
  Tensor amin(const Dims& dims = {}, Flag keepdim = false,
              Location where = Location::current()) const;
  Tensor any(const Dims& dims = {}, Flag keepdim = false,
             Location where = Location::current()) const;
  Tensor all(const Dims& dims = {}, Flag keepdim = false,
             Location where = Location::current()) const;

 private:
  friend struct record::View;
  std::size_t element_count(const char* operation, Location where) const;
  std::shared_ptr<const void> first_element(const char* operation, DType dtype,
                                            Location where) const;
  void read(const char* operation, DType dtype, std::span<std::byte> out, Location where) const;

  std::shared_ptr<const record::View> view_;
};

/// An operator's first parameter: a tensor, which picks up the caller's line on the way in.
class Input : public Tensor {
 public:
  Input(Tensor tensor, Location where = Location::current())
      : Tensor(std::move(tensor)), where_(where) {}

  Location where() const { return where_; }

 private:
  Location where_;
};

/// A parameter that takes a tensor or a number.
class Operand {
 public:
  Operand(Tensor tensor, Location where = Location::current())
      : tensor_(std::move(tensor)), where_(where) {}
  template <std::convertible_to<Scalar> T>
  Operand(T number, Location where = Location::current())
      : scalar_(std::move(number)), where_(where) {}

  bool is_tensor() const { return !scalar_.has_value(); }
  const Tensor& tensor() const { return tensor_; }
  const std::optional<Scalar>& scalar() const { return scalar_; }
  Location where() const { return where_; }

 private:
  Tensor tensor_;
  std::optional<Scalar> scalar_;
  Location where_;
};

/// Computes the tensors that are still pending, in one plan.
LT_API void eval(const std::vector<Tensor>& tensors, Location where = Location::current());

template <std::convertible_to<Tensor>... Tensors>
void eval(const Input& first, const Tensors&... others) {
  eval(std::vector<Tensor>{first, others...}, first.where());
}

/// Prints the elements, evaluating if need be.
LT_API std::ostream& operator<<(std::ostream& out, const Input& tensor);

}  // namespace lt

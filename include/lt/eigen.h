#pragma once

// Exchange with Eigen, without copies. Not part of lt/lt.h: it needs Eigen's headers.
// lt/exchange.h has the rules.

#include <lt/exchange.h>

#include <Eigen/Core>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace lt {
namespace detail {

template <class T, class Matrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic,
                                                Eigen::Dynamic, Eigen::RowMajor>>
using StridedMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>,
                              Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

}  // namespace detail

/// A map that keeps its tensor's memory alive. `T` may be const.
template <class T>
class EigenMap : public detail::StridedMap<T> {
 public:
  explicit EigenMap(const Blob& matrix)
      : detail::StridedMap<T>(static_cast<T*>(matrix.data.get()), matrix.sizes[0], matrix.sizes[1],
                              {matrix.strides[0], matrix.strides[1]}),
        data_(matrix.data) {}
  EigenMap(const EigenMap&) = default;
  ~EigenMap() = default;

  /// Copies elements, as with any map.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): each would be copied onto itself.
  EigenMap& operator=(const EigenMap& other) {
    detail::StridedMap<T>::operator=(other);
    return *this;
  }
  using detail::StridedMap<T>::operator=;

 private:
  std::shared_ptr<void> data_;
};

/// Shares a tensor of one or two dimensions, the first as a column. `to_eigen<const float>` takes a
/// read-only tensor too.
template <class T>
  requires Element<std::remove_const_t<T>>
EigenMap<T> to_eigen(const Input& tensor) {
  const DType type = dtype_of<std::remove_const_t<T>>();
  const auto refusal = [&](ErrorKind kind, const std::string& wanted) {
    return Error(kind, "to_eigen",
                 "the tensor must " + wanted + ", but got " +
                     std::string(to_string(tensor.dtype())) + to_string(tensor.shape()),
                 tensor.where());
  };
  if (tensor.dtype(tensor.where()) != type)
    throw refusal(ErrorKind::type, "be " + std::string(to_string(type)));
  if (tensor.rank() != 1 && tensor.rank() != 2)
    throw refusal(ErrorKind::shape, "have one or two dimensions");
  if (tensor.device() != Device())
    throw refusal(ErrorKind::device, "be on the CPU instead of " + tensor.device().name());
  Blob blob = share(tensor);
  if (blob.read_only && !std::is_const_v<T>)
    throw refusal(ErrorKind::argument, "be writable, or else the element type const");
  blob.sizes.resize(2, 1);
  blob.strides.resize(2, 1);
  return EigenMap<T>(blob);
}

/// A tensor over a matrix, an array, or a map or block of one. A vector gives one dimension, and
/// anything const a read-only tensor. It adopts a matrix that is moved in, and otherwise borrows.
template <class Dense, class Plain = std::remove_cvref_t<Dense>>
  requires((int{Plain::Flags} & Eigen::DirectAccessBit) != 0 && Element<typename Plain::Scalar>)
Tensor from_eigen(Dense&& dense, Location where = Location::current()) {
  const auto over = [&](auto& x, std::function<void()> release) {
    if constexpr (Plain::IsVectorAtCompileTime != 0) {
      return from_blob(x.data(), {x.size()}, {{x.innerStride()}, std::move(release)}, where);
    } else {
      return from_blob(x.data(), {x.rows(), x.cols()},
                       {{x.rowStride(), x.colStride()}, std::move(release)}, where);
    }
  };
  if constexpr (!std::is_reference_v<Dense> &&
                std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>) {
    auto owner = std::make_shared<Plain>(std::forward<Dense>(dense));
    return over(*owner, [owner]() mutable { owner.reset(); });
  } else {
    return over(dense, {});
  }
}

}  // namespace lt

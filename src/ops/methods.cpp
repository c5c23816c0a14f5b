// The operators that are also methods.

#include <lt/lt.h>

namespace lt {

Tensor Tensor::operator[](const Subscript& position) const {
  return select(0, position.index, position.where);
}

Tensor Tensor::to(DType dtype, Location where) const { return lt::to({*this, where}, dtype); }

Tensor Tensor::clone(Location where) const { return lt::clone({*this, where}); }

Tensor Tensor::view(const Shape& shape, Location where) const {
  return lt::view({*this, where}, shape);
}

Tensor Tensor::reshape(const Shape& shape, Location where) const {
  return lt::reshape({*this, where}, shape);
}

Tensor Tensor::flatten(Axis start_dim, Axis end_dim, Location where) const {
  return lt::flatten({*this, where}, start_dim, end_dim);
}

Tensor Tensor::unflatten(Axis dim, const Shape& sizes, Location where) const {
  return lt::unflatten({*this, where}, dim, sizes);
}

Tensor Tensor::squeeze(const Dims& dim, Location where) const {
  return lt::squeeze({*this, where}, dim);
}

Tensor Tensor::unsqueeze(Axis dim, Location where) const {
  return lt::unsqueeze({*this, where}, dim);
}

Tensor Tensor::permute(const Dims& dims, Location where) const {
  return lt::permute({*this, where}, dims);
}

Tensor Tensor::transpose(Axis dim0, Axis dim1, Location where) const {
  return lt::transpose({*this, where}, dim0, dim1);
}

Tensor Tensor::expand(const Shape& shape, Location where) const {
  return lt::expand({*this, where}, shape);
}

Tensor Tensor::narrow(Axis dim, const Dim& start, const Dim& length, Location where) const {
  return lt::narrow({*this, where}, dim, start, length);
}

Tensor Tensor::select(Axis dim, const Dim& index, Location where) const {
  return lt::select({*this, where}, dim, index);
}

Tensor Tensor::slice(Axis dim, const std::optional<Dim>& start, const std::optional<Dim>& end,
                     const Dim& step, Location where) const {
  return lt::slice({*this, where}, dim, start, end, step);
}

std::vector<Tensor> Tensor::split(const Dim& size, Axis dim, Location where) const {
  return lt::split({*this, where}, size, dim);
}

std::vector<Tensor> Tensor::split_with_sizes(const Shape& sizes, Axis dim, Location where) const {
  return lt::split_with_sizes({*this, where}, sizes, dim);
}

Tensor Tensor::contiguous(Location where) const { return lt::contiguous({*this, where}); }

Tensor Tensor::add_(const Operand& y, Location where) const { return lt::add_({*this, where}, y); }

Tensor Tensor::sub_(const Operand& y, Location where) const { return lt::sub_({*this, where}, y); }

Tensor Tensor::mul_(const Operand& y, Location where) const { return lt::mul_({*this, where}, y); }

Tensor Tensor::div_(const Operand& y, Location where) const { return lt::div_({*this, where}, y); }

Tensor Tensor::copy_(const Tensor& y, Location where) const { return lt::copy_({*this, where}, y); }

Tensor Tensor::fill_(const Operand& value, Location where) const {
  return lt::fill_({*this, where}, value);
}

Tensor Tensor::sum(const Dims& dims, Flag keepdim, Location where) const {
  return lt::sum({*this, where}, dims, keepdim);
}

Tensor Tensor::mean(const Dims& dims, Flag keepdim, Location where) const {
  return lt::mean({*this, where}, dims, keepdim);
}

Tensor Tensor::amax(const Dims& dims, Flag keepdim, Location where) const {
  return lt::amax({*this, where}, dims, keepdim);
}

Tensor Tensor::amin(const Dims& dims, Flag keepdim, Location where) const {
  return lt::amin({*this, where}, dims, keepdim);
}

Tensor Tensor::any(const Dims& dims, Flag keepdim, Location where) const {
  return lt::any({*this, where}, dims, keepdim);
}

Tensor Tensor::all(const Dims& dims, Flag keepdim, Location where) const {
  return lt::all({*this, where}, dims, keepdim);
}

std::vector<Tensor> Tensor::tensor_split(const Dim& sections, Axis dim, Location where) const {
  return lt::tensor_split({*this, where}, sections, dim);
}

std::vector<Tensor> Tensor::tensor_split(const Shape& indices, Axis dim, Location where) const {
  return lt::tensor_split({*this, where}, indices, dim);
}

std::vector<Tensor> Tensor::tensor_split(std::initializer_list<Dim> indices, Axis dim,
                                         Location where) const {
  return lt::tensor_split({*this, where}, indices, dim);
}

std::vector<Tensor> Tensor::chunk(const Dim& chunks, Axis dim, Location where) const {
  return lt::chunk({*this, where}, chunks, dim);
}

std::vector<Tensor> Tensor::unbind(Axis dim, Location where) const {
  return lt::unbind({*this, where}, dim);
}

Tensor Tensor::diagonal(const Dim& offset, Axis dim1, Axis dim2, Location where) const {
  return lt::diagonal({*this, where}, offset, dim1, dim2);
}

Tensor Tensor::unfold(Axis dim, const Dim& size, const Dim& step, Location where) const {
  return lt::unfold({*this, where}, dim, size, step);
}

Tensor Tensor::as_strided(const Shape& shape, const Shape& strides,
                          const std::optional<Dim>& storage_offset, Location where) const {
  return lt::as_strided({*this, where}, shape, strides, storage_offset);
}

Tensor Tensor::index(const IndexItems& items, Location where) const {
  return lt::index({*this, where}, items);
}

Tensor Tensor::clamp_(const std::optional<Operand>& min, const std::optional<Operand>& max,
                      Location where) const {
  return lt::clamp_({*this, where}, min, max);
}

Tensor Tensor::clamp_(const Operand& min, detail::Here here) const {
  return lt::clamp_({*this, here.where}, min);
}

Tensor Tensor::masked_fill_(const Tensor& mask, const Operand& value, Location where) const {
  return lt::masked_fill_({*this, where}, mask, value);
}

Tensor Tensor::index_copy_(Axis dim, const Tensor& index, const Tensor& source,
                           Location where) const {
  return lt::index_copy_({*this, where}, dim, index, source);
}

Tensor Tensor::scatter_add_(Axis dim, const Tensor& index, const Tensor& source,
                            Location where) const {
  return lt::scatter_add_({*this, where}, dim, index, source);
}

Tensor Tensor::index_put_(const IndexItems& items, const Operand& value, Location where) const {
  return lt::index_put_({*this, where}, items, value);
}

Tensor Tensor::argmax(std::optional<Axis> dim, Flag keepdim, Location where) const {
  return lt::argmax({*this, where}, dim, keepdim);
}

Tensor Tensor::argmin(std::optional<Axis> dim, Flag keepdim, Location where) const {
  return lt::argmin({*this, where}, dim, keepdim);
}

Tensor Tensor::t(Location where) const { return lt::t({*this, where}); }

Tensor Tensor::abs(Location where) const { return lt::abs({*this, where}); }

Tensor Tensor::exp(Location where) const { return lt::exp({*this, where}); }

Tensor Tensor::log(Location where) const { return lt::log({*this, where}); }

Tensor Tensor::sqrt(Location where) const { return lt::sqrt({*this, where}); }

Tensor Tensor::tanh(Location where) const { return lt::tanh({*this, where}); }

Tensor Tensor::sigmoid(Location where) const { return lt::sigmoid({*this, where}); }

Tensor Tensor::relu(Location where) const { return lt::relu({*this, where}); }

Tensor Tensor::pow(const Operand& y, Location where) const { return lt::pow({*this, where}, y); }

Tensor Tensor::matmul(const Tensor& y, Location where) const {
  return lt::matmul({*this, where}, y);
}

Tensor Tensor::softmax(Axis dim, Location where) const { return lt::softmax({*this, where}, dim); }

Tensor Tensor::log_softmax(Axis dim, Location where) const {
  return lt::log_softmax({*this, where}, dim);
}

Tensor Tensor::cumsum(Axis dim, Location where) const { return lt::cumsum({*this, where}, dim); }

Tensor Tensor::gather(Axis dim, const Tensor& index, Location where) const {
  return lt::gather({*this, where}, dim, index);
}

Tensor Tensor::index_select(Axis dim, const Tensor& index, Location where) const {
  return lt::index_select({*this, where}, dim, index);
}

Tensor Tensor::masked_fill(const Tensor& mask, const Operand& value, Location where) const {
  return lt::masked_fill({*this, where}, mask, value);
}

Tensor Tensor::repeat(const Shape& repeats, Location where) const {
  return lt::repeat({*this, where}, repeats);
}

Tensor Tensor::flip(const Dims& dims, Location where) const {
  return lt::flip({*this, where}, dims);
}

Tensor Tensor::clamp(const std::optional<Operand>& min, const std::optional<Operand>& max,
                     Location where) const {
  return lt::clamp({*this, where}, min, max);
}

}  // namespace lt

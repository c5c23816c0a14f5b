#pragma once

#include <lt/tensor.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "io/disk/input_file.h"
#include "onnx/reading/messages.h"

namespace lt::onnx {

/// For a number of `TensorProto.DataType`. Empty if the library lacks that type.
std::optional<DType> dtype_for(std::int64_t type);
/// 4 or 2 for the integers that `dtype_for` widens to a byte, and 0 for any other type.
int narrow_bits_of(std::int64_t type);
/// The library's name if it has the type, and else ONNX's.
std::string type_name(std::int64_t type);

/// An open file of messages, which gives the elements of their tensors.
class OnnxFile {
 public:
  OnnxFile(const std::filesystem::path& path, std::uint64_t max_bytes, io::ErrorContext context);

  io::InputFile& source() { return file_; }
  std::string_view bytes() const { return bytes_; }

  /// Its type must be one of the library's. The tensor has memory of its own.
  Tensor read(const TensorMessage& message);
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  [[noreturn]] void fail(const TensorMessage& message, const std::string& problem) const;
  io::InputFile& external_file(const TensorMessage& message);
  std::uint64_t external_number(const TensorMessage& message, std::string_view text,
                                std::uint64_t otherwise) const;

  io::ErrorContext context_;
  io::InputFile file_;
  std::shared_ptr<const std::byte> mapping_;
  std::string copy_;  ///< Of a file that cannot be mapped.
  std::string_view bytes_;
  std::uint64_t max_bytes_;
  std::uint64_t bytes_read_ = 0;
  /// Only the last stays open, since a model may have a file for each tensor.
  std::optional<io::InputFile> external_;
  std::string external_location_;
};

}  // namespace lt::onnx

#pragma once

// Tells what a file is from its first bytes, since its name may be anything.

#include <cstdint>
#include <string_view>

#include "io/disk/input_file.h"

namespace lt::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::string_view torch_checkpoint =
    "is a PyTorch checkpoint, a zip archive around a Python pickle; convert it to safetensors";

inline constexpr std::string_view torch_program =
    "is a program that torch.export or torch.jit has saved; export the model with "
    "torch.onnx.export, and open that with lt::OnnxModel";

enum class Format : std::uint8_t { safetensors, json, zip, npy, onnx, other };

Format format_of(std::string_view start);

/// Throws for a file that is not in the `expected` format. The message says what the file seems to
/// be, and what to do about it.
[[noreturn]] void refuse_format(InputFile& file, std::string_view expected);

}  // namespace lt::io

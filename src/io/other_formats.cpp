#include "io/other_formats.h"

#include <array>

namespace lt::io {
namespace {

struct Signature {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view pickle =
    "is a Python pickle, such as an old PyTorch checkpoint; convert it to safetensors";
constexpr std::string_view web_page =
    "is a web page, not a safetensors file; download the file itself, not the page about it";

constexpr std::array signatures{
    Signature{"version https://git-lfs",
              "is a Git LFS pointer, not the file that it points to; run `git lfs pull`"},
    Signature{"PK\x03\x04",
              "is a zip archive, such as a PyTorch checkpoint or an .npz file; convert it to "
              "safetensors"},
    Signature{"\x80\x02", pickle},
    Signature{"\x80\x03", pickle},
    Signature{"\x80\x04", pickle},
    Signature{"\x80\x05", pickle},
    Signature{"\x93NUMPY", "is a NumPy array file; convert it to safetensors"},
    Signature{"GGUF", "is a GGUF file; convert it to safetensors"},
    Signature{"\x1f\x8b", "is compressed with gzip; unpack it first"},
    Signature{"<!", web_page},
    Signature{"<html", web_page},
};

}  // namespace

std::string_view describe_other_format(std::string_view start) {
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.start)) return signature.description;
  }
  return {};
}

}  // namespace lt::io

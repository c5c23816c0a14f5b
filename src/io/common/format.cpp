#include "io/common/format.h"

#include <algorithm>
#include <array>
#include <string>

#include "io/common/quote.h"

namespace lt::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view whitespace = " \t\r\n";

struct Signature {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view pickle =
    "is a Python pickle, such as an old PyTorch checkpoint; convert it to safetensors";
constexpr std::string_view utf16 = "is text in UTF-16; if it is an index, save it as UTF-8";

constexpr std::array signatures{
    Signature{"version https://git-lfs",
              "is a Git LFS pointer, not the file that it points to; run `git lfs pull`"},
    Signature{"/annex/objects/",
              "is a git-annex pointer, not the file that it points to; run `git annex get`"},
    Signature{"<",
              "is a web page, such as a server's error; download the file itself, not the page "
              "about it"},
    Signature{"\x80\x02", pickle},
    Signature{"\x80\x03", pickle},
    Signature{"\x80\x04", pickle},
    Signature{"\x80\x05", pickle},
    Signature{"(dp0\n", pickle},
    Signature{"cnumpy", pickle},
    Signature{"GGUF", "is a GGUF file; read it with lt::Gguf"},
    Signature{"\x89HDF", "is an HDF5 file; convert it to safetensors"},
    Signature{"\x1f\x8b", "is compressed with gzip; unpack it first"},
    Signature{"\xff\xfe", utf16},
    Signature{"\xfe\xff", utf16},
};

/// Returns the text without its leading byte-order mark and whitespace.
std::string_view trimmed(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  return start.substr(std::min(start.find_first_not_of(whitespace), start.size()));
}

/// Whether the file starts with a plausible safetensors header length. Its low bytes can look like
/// another format (640 like a pickle, 123 like JSON), but the high four bytes of any allowed length
/// are zero.
bool starts_with_length(std::string_view start) {
  return start.size() >= 8 && start.substr(4, 4) == "\0\0\0\0"sv;
}

bool is_text(std::string_view start) {
  const auto is_control = [](char c) {
    return static_cast<unsigned char>(c) < ' ' && whitespace.find(c) == std::string_view::npos;
  };
  // The last character may have been cut in two.
  const auto is_whole_without = [&](std::size_t last) {
    return last < start.size() && is_utf8(start.substr(0, start.size() - last));
  };
  return std::ranges::none_of(start, is_control) &&
         std::ranges::any_of(std::array<std::size_t, 4>{0, 1, 2, 3}, is_whole_without);
}

/// Says what kind of file starts with these bytes, for an error message. Returns an empty string if
/// the kind is unknown.
std::string_view describe(std::string_view start) {
  switch (format_of(start)) {
    case Format::safetensors: return "is a safetensors file; read it with lt::load";
    case Format::npy: return "is a NumPy array file; read it with lt::load_npy";
    case Format::onnx:
      return "is an ONNX model; open it with lt::OnnxModel, whose weights() are its tensors";
    case Format::json: return {};
    case Format::zip:
      return start.find(".pkl") != std::string_view::npos
                 ? torch_checkpoint
                 : "is a zip archive, such as an .npz file, which lt::load reads on its own";
    case Format::other: break;
  }
  for (const Signature& signature : signatures) {
    if (trimmed(start).starts_with(signature.start)) return signature.description;
  }
  return {};
}

}  // namespace

Format format_of(std::string_view start) {
  if (start.starts_with(npy_magic)) return Format::npy;
  const bool brace = start.size() > 8 && start[8] == '{';
  const bool space = start.size() > 8 && whitespace.find(start[8]) != std::string_view::npos;
  if (starts_with_length(start) && (brace || space)) return Format::safetensors;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Format::zip;
  if (trimmed(start).starts_with('{') && start.substr(0, 8).find('\0') == std::string_view::npos) {
    return Format::json;
  }
  // A model starts with its field ir_version, a small number, and goes on with a later field.
  constexpr std::string_view later_fields = "\x12\x1a\x22\x28\x32\x3a\x42";
  if (start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] < ' ' &&
      later_fields.find(start[2]) != std::string_view::npos)
    return Format::onnx;
  return brace && !is_text(start) ? Format::safetensors : Format::other;
}

void refuse_format(InputFile& file, std::string_view expected) {
  if (file.size() == 0) file.fail(ErrorKind::format, "is empty");
  if (file.size() <= 8) file.fail_truncated("the shortest file of tensors has 10");
  const std::string start = file.start();
  if (const std::string_view other = describe(start); !other.empty()) {
    file.fail(ErrorKind::format, other);
  }
  if (start.find_first_not_of('\0') == std::string::npos) {
    file.fail(ErrorKind::format, "starts with nothing but zeros, as an unfinished download may");
  }
  // Text is quoted because it is often a server's error message, saved in place of the download.
  file.fail(ErrorKind::format,
            "is not " + std::string(expected) +
                (is_text(start) ? ", but text that starts " + quote(start) : ""));
}

}  // namespace lt::io

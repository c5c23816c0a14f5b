#include <lt/tensor.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>

#include "base/half.h"
#include "ops/arguments.h"
#include "record/devices.h"
#include "runtime/process/settings.h"

namespace lt {
namespace {

/// Beyond this many elements, only the ends of each dimension are shown.
constexpr std::int64_t kMostElements = 1000;
constexpr std::int64_t kEnds = 3;
constexpr std::size_t kLineWidth = 80;

/// Reads a 0-d tensor in its own type, so that printing compiles nothing.
template <class T>
T raw(const Tensor& element) {
  const ops::View& view = ops::View::of(element);
  T value{};
  const device::BufferRef storage = view.storage();
  const device::Driver& driver = record::driver_of(storage->device());
  driver.download(*storage, view.region(), std::as_writable_bytes(std::span(&value, 1)));
  driver.synchronize();
  return value;
}

/// The elements as text, all of one width.
std::vector<std::string> cells_of(const std::vector<Tensor>& elements) {
  std::vector<double> reals;
  std::vector<std::string> cells;
  for (const Tensor& element : elements) {
    switch (element.dtype()) {
      case boolean: cells.emplace_back(raw<bool>(element) ? "True" : "False"); break;
      case u8: cells.push_back(std::to_string(raw<std::uint8_t>(element))); break;
      case i8: cells.push_back(std::to_string(raw<std::int8_t>(element))); break;
      case i16: cells.push_back(std::to_string(raw<std::int16_t>(element))); break;
      case i32: cells.push_back(std::to_string(raw<std::int32_t>(element))); break;
      case i64: cells.push_back(std::to_string(raw<std::int64_t>(element))); break;
      case f16: reals.push_back(f16_to_float(raw<std::uint16_t>(element))); break;
      case bf16: reals.push_back(bf16_to_float(raw<std::uint16_t>(element))); break;
      case f32: reals.push_back(raw<float>(element)); break;
      case f64: reals.push_back(raw<double>(element)); break;
    }
  }
  const bool whole =
      std::ranges::all_of(reals, [](double v) { return !std::isfinite(v) || v == std::floor(v); });
  const bool extreme = std::ranges::any_of(reals, [](double v) {
    return std::isfinite(v) && v != 0 && (std::abs(v) > 1e8 || std::abs(v) < 1e-4);
  });
  for (const double value : reals) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << (extreme ? std::scientific : std::fixed) << std::showpoint
         << std::setprecision(whole && !extreme ? 0 : 4) << value;
    cells.push_back(std::isnan(value) ? "nan" : text.str());
  }
  std::size_t width = 0;
  for (const std::string& cell : cells) width = std::max(width, cell.size());
  for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
  return cells;
}

/// The brackets and commas, with a NUL for each element and a tab between those of a row, and the
/// elements that are shown.
struct Outline {
  void add(const Tensor& part, std::size_t indent) {
    if (part.rank() == 0) {
      elements.push_back(part);
      text += '\0';
      return;
    }
    const std::int64_t size = part.size(0);
    const std::string gap =
        part.rank() == 1 ? ",\t"
                         : "," + std::string(part.rank() - 1, '\n') + std::string(indent + 1, ' ');
    text += '[';
    for (std::int64_t i = 0; i < size; ++i) {
      if (i > 0) text += gap;
      if (abridged && i == kEnds && size > 2 * kEnds) {
        text += "..." + gap;
        i = size - kEnds;
      }
      add(part[i], indent + 1);
    }
    text += ']';
  }

  bool abridged = false;
  std::string text{};
  std::vector<Tensor> elements{};
};

/// Rows are wrapped to the line's width, and go on below their first element.
std::string filled_in(const std::string& outline, const std::vector<std::string>& cells,
                      std::size_t indent) {
  const std::size_t per_line =
      std::max<std::size_t>((kLineWidth - indent + 1) / (cells.front().size() + 2), 1);
  std::string text;
  std::size_t in_row = 0;
  auto cell = cells.begin();
  for (const char c : outline) {
    if (c == '[') in_row = 0;
    if (c == '\t') {
      text += ++in_row % per_line == 0 ? "\n" + std::string(indent, ' ') : " ";
    } else {
      text += c == '\0' ? *cell++ : std::string(1, c);
    }
  }
  return text;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Input& tensor) {
  const ops::OpScope scope("operator<<", tensor);
  eval(tensor);
  ++runtime::counters().host_syncs;
  std::string text = "tensor(";
  if (tensor.numel() == 0) {
    text += "[], shape=" + to_string(tensor.shape());
  } else {
    Outline outline{tensor.numel() > kMostElements};
    outline.add(tensor, text.size());
    const std::vector<std::string> cells = cells_of(outline.elements);
    text += filled_in(outline.text, cells, text.size() + tensor.rank());
  }
  const DType type = tensor.dtype();
  if (type != f32 && type != i64 && type != boolean)
    text += ", dtype=" + std::string(to_string(type));
  if (tensor.device() != Device()) text += ", device=" + tensor.device().name();
  return out << text << ')';
}

}  // namespace lt

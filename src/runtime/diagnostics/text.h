#pragma once

// Numbers, tables and the user's names as text. Nothing here depends on the host's locale.

#include <lt/error.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "record/site.h"

namespace lt::runtime {

/// With this many digits after the point.
std::string fixed(double number, int decimals);
/// To three digits or so: "12.6 MB", "41 us".
std::string bytes_text(double bytes);
std::string seconds_text(double seconds);
/// "1 kernel", "3 kernels".
std::string counted(std::int64_t count, std::string_view noun);

std::string_view base_name(std::string_view file);
/// "model.cpp:41".
std::string place_text(std::string_view file, std::int64_t line);
inline std::string place_text(const record::Site& site) {
  return place_text(site.file(), site.where.line());
}

/// Valid UTF-8 on one line: control characters and stray bytes are spelt out, as in \x0a.
std::string printable(std::string_view text);
/// `printable`, in quotes, with quotes and backslashes escaped. JSON and Prometheus read it alike.
std::string in_quotes(std::string_view text);

/// Lines up the cells of each column. `alignment` has an 'l' or an 'r' for each, and a column with
/// nothing below its heading is left out. A row of one cell stands as it is.
using Row = std::vector<std::string>;
std::string table_text(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace lt::runtime

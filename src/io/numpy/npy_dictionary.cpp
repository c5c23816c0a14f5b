#include "io/numpy/npy_dictionary.h"

#include <lt/shape.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <system_error>

#include "io/common/quote.h"

namespace lt::io {
namespace {

/// A recursive-descent parser for the subset of Python's literals that .npy headers use.
class Parser {
 public:
  Parser(std::string_view text, const Source& source) : rest_(text), source_(&source) {}

  Entry dictionary() {
    Entry entry;
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      if (!keys.insert(key).second) {
        source_->fail_damaged("its header has the key " + quote(key) + " twice");
      }
      expect(":");
      value(key, entry);
      if (!next_is("}")) expect(",");
    }
    skip_whitespace();
    if (!rest_.empty()) fail("nothing more");
    if (keys.size() != 3) source_->fail_damaged("its header needs descr, fortran_order and shape");
    return entry;
  }

 private:
  void value(std::string_view key, Entry& entry) {
    if (key == "descr") {
      // Only a structured type has a longer name. Those are unsupported, so the name is needed only
      // for the error message.
      constexpr std::size_t longest = 1024;
      entry.type_name = (next_is("[") || next_is("(") ? nested() : string()).substr(0, longest);
    } else if (key == "fortran_order") {
      entry.column_major = accept("True");
      if (!entry.column_major && !accept("False")) fail("True or False");
    } else if (key == "shape") {
      entry.sizes = sizes();
    } else {
      source_->fail_damaged("its header has the unknown key " + quote(key));
    }
  }

  std::vector<std::int64_t> sizes() {
    std::vector<std::int64_t> result;
    std::int64_t rank = 0;
    expect("(");
    while (!accept(")")) {
      const std::int64_t next = size();
      if (++rank <= max_rank) result.push_back(next);
      if (!next_is(")")) expect(",");
    }
    if (rank > max_rank) {
      source_->fail(ErrorKind::format, "has rank " + std::to_string(rank) + ", over the limit of " +
                                           std::to_string(max_rank));
    }
    return result;
  }

  std::int64_t size() {
    skip_whitespace();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc() || number < 0) fail("a size from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's long integers.
    return number;
  }

  /// Parses a string literal without decoding escapes, since no key and no supported type has any.
  std::string_view string() {
    accept("u");  // Python 2's Unicode strings.
    if (!next_is("'") && !next_is("\"")) fail("a string");
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_.front()) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) fail("a string that ends");
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  /// Skips the bracketed description of a structured type, which is unsupported, and returns its
  /// text.
  std::string_view nested() {
    const std::string_view start = rest_;
    std::size_t depth = 0;
    do {
      if (rest_.empty()) fail("a closing bracket");
      const char next = rest_.front();
      if (next == '\'' || next == '"') {
        string();
        continue;
      }
      if (next == '[' || next == '(') ++depth;
      if (next == ']' || next == ')') --depth;
      rest_.remove_prefix(1);
    } while (depth != 0);
    return start.substr(0, start.size() - rest_.size());
  }

  void skip_whitespace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool next_is(std::string_view token) {
    skip_whitespace();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    const bool found = next_is(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(quote(token));
  }

  [[noreturn]] void fail(const std::string& expected) const {
    source_->fail_damaged("its header should have " + expected + " where it has " +
                          quote(rest_.substr(0, 24)));
  }

  std::string_view rest_;
  const Source* source_;
};

}  // namespace

Entry parse_npy_dictionary(std::string_view text, const Source& source) {
  return Parser(text, source).dictionary();
}

}  // namespace lt::io

#include "io/common/json_stream.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "io/common/quote.h"

namespace lt::io {
namespace {

using Json = nlohmann::json;
using Kind = JsonValue::Kind;

/// Feeds the parser from a file, a block at a time. Each run of whitespace between tokens becomes
/// one space, because the parser would buffer the whole run, and would expand each line end to
/// eight bytes for its own error messages.
class JsonReader {
 public:
  JsonReader(Source& file, std::uint64_t offset, std::uint64_t length)
      : file_(&file), offset_(offset), length_(length) {}

  bool has_more() {
    for (; position_ < length_; ++position_) {
      if (position_ == block_end_) read_block();
      if (!after_whitespace_ || !is_whitespace(current())) return true;
    }
    is_exhausted_ = true;
    return false;
  }

  char peek() const { return !in_string_ && is_whitespace(current()) ? ' ' : current(); }

  void advance() {
    const char taken = current();
    ++position_;
    // The parser would take a NUL for the end of the input, and ignore the rest.
    if (taken == '\0') fail_damaged("has a NUL at byte " + std::to_string(position_));
    if (taken == '"' && !escaped_) in_string_ = !in_string_;
    escaped_ = taken == '\\' && !escaped_;
    after_whitespace_ = !in_string_ && is_whitespace(taken);
  }

  [[noreturn]] void refuse_syntax() const {
    if (is_exhausted_ && is_whole_file()) file_->fail_truncated("its JSON goes on");
    fail_damaged("is not valid JSON at byte " +
                 std::to_string(position_ + (is_exhausted_ ? 1 : 0)));
  }

  [[noreturn]] void fail_damaged(const std::string& problem) const {
    file_->fail_damaged((is_whole_file() ? "it " : "its header ") + problem);
  }

 private:
  static constexpr std::uint64_t block_bytes = 1 << 16;

  static bool is_whitespace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
  bool is_whole_file() const { return length_ == file_->size(); }
  char current() const { return block_[position_ % block_bytes]; }

  void read_block() {
    block_ = file_->read_text(offset_ + position_, std::min(block_bytes, length_ - position_));
    block_end_ += block_.size();
  }

  Source* file_;
  std::uint64_t offset_;
  std::uint64_t length_;
  std::uint64_t position_ = 0;
  std::string block_;
  std::uint64_t block_end_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool after_whitespace_ = false;
  bool is_exhausted_ = false;
};

/// The minimal input iterator that the parser needs. It can be compared only with the end.
struct JsonIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return text->peek(); }
  JsonIterator& operator++() {
    text->advance();
    return *this;
  }
  bool operator==(const JsonIterator& /*end*/) const { return !text->has_more(); }

  JsonReader* text;
};

/// Turns the parser's SAX events into calls of a `JsonVisitor`, and tracks the path of keys.
class Handler final : public Json::json_sax_t {
 public:
  Handler(const JsonReader& text, const JsonVisitor& visit) : text_(&text), visit_(&visit) {}

  bool null() override { return emit(Kind::null); }
  bool boolean(bool /*value*/) override { return emit(Kind::other); }
  bool number_integer(number_integer_t /*value*/) override { return emit(Kind::other); }
  bool number_unsigned(number_unsigned_t value) override {
    if (!std::in_range<std::int64_t>(value)) return emit(Kind::other);
    return emit(Kind::count, {}, static_cast<std::int64_t>(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return emit(Kind::other);
  }
  bool string(string_t& value) override { return emit(Kind::string, value); }
  bool binary(binary_t& /*value*/) override { return emit(Kind::other); }

  bool start_object(std::size_t /*size*/) override { return enter(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return enter(Kind::array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    path_.back().swap(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    text_->refuse_syntax();
  }

 private:
  bool emit(Kind kind, std::string_view text = {}, std::int64_t count = 0) const {
    (*visit_)({path_, kind, text, count});
    return true;
  }

  bool enter(Kind kind) {
    constexpr std::size_t deepest = 16;
    if (path_.size() == deepest) {
      text_->fail_damaged("nests more than " + std::to_string(deepest) + " levels deep");
    }
    emit(kind);
    path_.emplace_back();
    return true;
  }

  bool leave() {
    path_.pop_back();
    return true;
  }

  const JsonReader* text_;
  const JsonVisitor* visit_;
  std::vector<std::string> path_;
};

}  // namespace

void visit_json(Source& file, std::uint64_t offset, std::uint64_t length,
                const HeaderBudget& budget, const JsonVisitor& visit) {
  // The whole text may be one string, which the parser holds several times over.
  constexpr std::uint64_t copies_of_a_token = 4;
  budget.require(copies_of_a_token * length, file);
  JsonReader text(file, offset, length);
  Handler handler(text, visit);
  Json::sax_parse(JsonIterator{&text}, JsonIterator{&text}, &handler);
}

void refuse_repeated_key(const Source& file, std::string_view key) {
  file.fail_damaged("it has the key " + quote(key) + " twice");
}

}  // namespace lt::io

#include "io/strict_json.h"

#include <cstddef>
#include <set>
#include <vector>

#include "io/quote.h"

namespace lt::io {
namespace {

using Json = nlohmann::json;

/// An index is JSON from end to end.
std::string subject(const Source& file, std::size_t length) {
  return length == file.size() ? "it" : "its header";
}

/// A pass of its own, since the parser's callback form takes time quadratic in the number of keys.
class Checker final : public Json::json_sax_t {
 public:
  Checker(const Source& file, std::size_t length) : file_(&file), length_(length) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) {
      file_->damaged(subject(*file_, length_) + " has the key " + quote(name) + " twice");
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    if (position > length_ && length_ == file_->size()) file_->cut_off("its JSON goes on");
    file_->damaged(subject(*file_, length_) + " is not valid JSON at byte " +
                   std::to_string(position));
  }

 private:
  bool enter() {
    constexpr std::size_t deepest = 16;
    if (keys_.size() == deepest) {
      file_->damaged(subject(*file_, length_) + " nests more than " + std::to_string(deepest) +
                     " levels deep");
    }
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  const Source* file_;
  std::size_t length_;
  /// The keys seen so far at each open level.
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Json parse_strict_json(const std::string& text, const Source& file) {
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    file.damaged(subject(file, text.size()) + " has a NUL at byte " + std::to_string(nul + 1));
  }
  Checker checker(file, text.size());
  Json::sax_parse(text, &checker);
  return Json::parse(text);
}

}  // namespace lt::io

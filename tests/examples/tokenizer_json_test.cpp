// The stages of a tokenizer.json. The expected values are those of Hugging Face's tokenizers.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include <string>
#include <utility>
#include <vector>

#include "io/scratch_files.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/normalizer.h"
#include "tokenizer/pre_tokenizer.h"
#include "tokenizer/tokenizer.h"

namespace tokenizer {
namespace {

using Json = nlohmann::json;
using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::ElementsAre;

/// The words of `text`, with a bar between them.
std::string words(const Json& settings, const std::string& text) {
  std::string joined;
  for (const std::string& word : PreTokenizer({"tokenizer.json", settings})(text)) {
    joined += (joined.empty() ? "" : "|") + word;
  }
  return joined;
}

Json split(const std::string& pattern, const std::string& behavior = "Isolated") {
  return {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", behavior}};
}

Json byte_level() { return {{"type", "ByteLevel"}, {"add_prefix_space", false}}; }

TEST(PreTokenizer, FollowsGpt2sPattern) {
  EXPECT_EQ(words(byte_level(), "It's   é42 ?!'s\n\nx  "), "It|'s|ĠĠ|ĠÃ©|42|Ġ?!'|s|Ċ|Ċ|x|ĠĠ");
  EXPECT_EQ(words({{"type", "ByteLevel"}, {"add_prefix_space", true}}, "a b"), "Ġa|Ġb");
}

TEST(PreTokenizer, RunsASequence) {
  const Json digits{{"type", "Digits"}, {"individual_digits", true}};
  EXPECT_EQ(words({{"type", "Sequence"}, {"pretokenizers", {digits, byte_level()}}}, "in 20 days"),
            "in|Ġ|2|0|Ġdays");
  EXPECT_EQ(words({{"type", "Whitespace"}}, "a_1 b?!c"), "a_1|b|?!|c");
}

TEST(PreTokenizer, FollowsLlama3sPattern) {
  const Json llama = split(R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
                           R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)");
  EXPECT_EQ(words(llama, "I'LL(go 12345.\n\n  x"), "I|'LL|(go| |123|45|.\n\n| | x");
  EXPECT_EQ(words(llama, "!\u180e!\u3000!"), "!\u180e!|\u3000|!");
  EXPECT_EQ(words(llama, "a\ua7cb\U0002ebf0b1\U00010d40"), "a\ua7cb\U0002ebf0b|1\U00010d40");
}

TEST(PreTokenizer, TreatsAMatchAsItsBehaviorSays) {
  EXPECT_EQ(words(split("-", "Removed"), "a--b"), "a|b");
  EXPECT_EQ(words(split("-", "Isolated"), "a--b"), "a|-|-|b");
  EXPECT_EQ(words(split("-", "MergedWithPrevious"), "a--b"), "a-|-|b");
  EXPECT_EQ(words(split("-", "MergedWithNext"), "a--b"), "a|-|-b");
  EXPECT_EQ(words(split("-", "Contiguous"), "a--b"), "a|--|b");
  EXPECT_EQ(words(split("-*"), "éa--b"), "é|a|--|b");
  const Json only_dots{
      {"type", "Split"}, {"pattern", {{"String", "."}}}, {"behavior", "Removed"}, {"invert", true}};
  EXPECT_EQ(words(only_dots, "a.b."), ".|.");
}

TEST(PreTokenizer, RefusesAPatternThatPcre2WouldReadDifferently) {
  for (const auto& refused :
       std::vector<std::pair<std::string, std::string>>{{R"(\w+)", R"(\w)"},
                                                        {R"(\p{Han})", "Han"},
                                                        {"[a[b]]", "[ in a class"},
                                                        {"[a&&b]", "&&"},
                                                        {"a{1,3}+", "}+"},
                                                        {"(?m).", "(?m"},
                                                        {"(a", "malformed"}}) {
    EXPECT_THAT([&] { words(split(refused.first), "a"); },
                throws(ErrorKind::format, "tokenizer.json", refused.second));
  }
}

TEST(Normalizer, GivesUnicodesForms) {
  const auto normalized = [](const char* type, const char* text) {
    return Normalizer({"tokenizer.json", {{"type", type}}}, /*lowercase_first=*/false)(text);
  };
  EXPECT_EQ(normalized("NFD", "\u1e61\u0323\ufb01"), "s\u0323\u0307\ufb01");
  EXPECT_EQ(normalized("NFC", "s\u0307\u0323\u1100\u1161"), "\u1e69\uac00");
  EXPECT_EQ(normalized("NFKC", "\ufb01e\u0301"), "fi\u00e9");
  EXPECT_EQ(normalized("Lowercase", "İΣ"), "i\u0307σ");
  EXPECT_EQ(normalized("StripAccents", "e\u0301\u00e9"), "e\u00e9");
}

/// A byte-level tokenizer in which the id of each byte is its value.
class TokenizerJson : public ::testing::Test {
 protected:
  TokenizerJson() {
    file = Json::parse(R"({"decoder": {"type": "ByteLevel"}, "model": {"type": "BPE",
        "vocab": {"ab": 256, "abc": 257, "ca": 258}, "merges": [["a", "b"], "ab c"]}})");
    file["pre_tokenizer"] = byte_level();
    for (int byte = 0; byte < 256; ++byte) {
      file["model"]["vocab"][spell_bytes(std::string(1, static_cast<char>(byte)))] = byte;
    }
  }

  Tokenizer load() const {
    folder.write("tokenizer.json", file.dump());
    return Tokenizer(folder.path(), {.model_size = 320});
  }

  Json file;
  lt::test_files::ScratchFolder folder;
};

TEST_F(TokenizerJson, MergesAndDecodes) {
  EXPECT_THAT(load().encode("abcab\nca"), ElementsAre(257, 256, '\n', 'c', 'a'));
  EXPECT_EQ(load().decode(TokenIds{257, ' ', 0xC3, 0xA9, 319, 0xC3}), "abc é\uFFFD");
  file["model"]["ignore_merges"] = true;
  EXPECT_THAT(load().encode("ca\ncab"), ElementsAre(258, '\n', 'c', 256));
}

TEST_F(TokenizerJson, FindsAddedTokens) {
  file["normalizer"] = {{"type", "Lowercase"}};
  file["added_tokens"] = Json::parse(R"([
      {"id": 259, "content": "<s>", "special": true, "lstrip": true, "rstrip": true},
      {"id": 260, "content": "<s>x", "special": true},
      {"id": 261, "content": "Zq", "single_word": true}])");
  const Tokenizer all = load();
  EXPECT_THAT(all.encode("a <s> b<s>x<S>"), ElementsAre('a', 259, 'b', 260, '<', 's', '>'));
  EXPECT_THAT(all.encode("zq,Zqa,ZQ"), ElementsAre(261, ',', 'z', 'q', 'a', ',', 261));
}

TEST_F(TokenizerJson, PutsSpecialTokensAroundTheText) {
  file["post_processor"] = Json::parse(R"({"type": "Sequence", "processors": [{"type": "ByteLevel"},
      {"type": "TemplateProcessing", "special_tokens": {"<s>": {"ids": [1, 2]}},
       "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]}]})");
  EXPECT_THAT(load().encode("x"), ElementsAre(1, 2, 'x'));
  EXPECT_THAT(load().encode_bare("x"), ElementsAre('x'));
  file["post_processor"] = {
      {"type", "RobertaProcessing"}, {"cls", {"<s>", 0}}, {"sep", {"</s>", 2}}};
  EXPECT_THAT(load().encode("x"), ElementsAre(0, 'x', 2));
}

TEST_F(TokenizerJson, NamesWhatItDoesNotSupport) {
  const Json supported = file;
  for (const char* stage : {"model", "normalizer", "pre_tokenizer", "post_processor", "decoder"}) {
    file = supported;
    file[stage]["type"] = "Metaspace";
    EXPECT_THAT([&] { load(); }, throws(ErrorKind::format, "tokenizer.json", "Metaspace")) << stage;
  }
  file = supported;
  file["model"]["byte_fallback"] = true;
  EXPECT_THAT([&] { load(); }, throws(ErrorKind::format, "tokenizer.json", "byte_fallback"));
}

TEST_F(TokenizerJson, OfABertTokenizerGivesWayToItsConfig) {
  file = Json::parse(R"({"normalizer": {"type": "BertNormalizer", "lowercase": false},
      "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
                "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "A": 4}}})");
  EXPECT_THAT(load().encode("A"), ElementsAre(4));
  folder.write("tokenizer_config.json", R"({"tokenizer_class": "BertTokenizer"})");
  EXPECT_THAT(load().encode("A"), ElementsAre(1, 3, 2));
  file["normalizer"] = {{"type", "NFKC"}};
  EXPECT_THAT([&] { load(); }, throws(ErrorKind::format, "tokenizer.json", "NFKC"));
}

}  // namespace
}  // namespace tokenizer

#include <gmock/gmock.h>

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "generate_models.h"
#include "options.h"
#include "tokenizer/text_stream.h"
#include "tokenizer/tokenizer.h"

namespace generate {
namespace {

using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using tokenizer::TextStream;
using tokenizer::Tokenizer;

TEST_F(RealGpt2, TokensEqualHuggingFacesAndSpellTheText) {
  const Tokenizer tokenizer(folder, {.model_size = 50257});
  const std::vector<Reference> all = references();
  ASSERT_FALSE(all.empty());
  for (const Reference& reference : all) {
    EXPECT_EQ(tokenizer.encode(reference.text), reference.ids) << reference.text;
    TextStream stream;
    std::string text;
    for (const std::int64_t id : reference.ids) text += stream.append(tokenizer.bytes_of(id));
    EXPECT_EQ(text + stream.finish(), reference.text);
  }
}

TEST_F(TinyGpt2, MergesByRankAndThenFromTheLeft) {
  const Tokenizer tokenizer(folder, {.model_size = vocabulary});
  EXPECT_THAT(tokenizer.encode("abc"), ElementsAre('a', 256));
  EXPECT_THAT(tokenizer.encode("aab aaa"), ElementsAre('a', 257, 259, 'a'));
  EXPECT_THAT(tokenizer.encode("é<|endoftext|>\n"), ElementsAre(0xC3, 0xA9, 260, '\n'));
  EXPECT_EQ(tokenizer.encode(std::string(20'000, 'a')), TokenIds(10'000, 258));
  EXPECT_THAT([&] { tokenizer.encode("caf\xE9", "the prompt"); },
              throws(ErrorKind::format, "prompt", "byte 4"));
}

TEST_F(TinyGpt2, ReadsMergesAsAnEditorSavesThem) {
  scratch.write("merges.txt", "\uFEFF#version: 0.2\r\nb c \r\n\r\na b\r\na a\r\n\u0120 aa");
  EXPECT_THAT(Tokenizer(folder, {.model_size = vocabulary}).encode("abc aa"),
              ElementsAre('a', 256, 259));
}

TEST_F(TinyGpt2, NamesADamagedFileOfTheTokenizer) {
  const auto load = [&] { return Tokenizer(folder, {.model_size = vocabulary}); };
  scratch.write("merges.txt", "b c\na b\n");
  EXPECT_THAT(load, throws(ErrorKind::format, "merges.txt", "no merge that makes \"aa\""));
  scratch.write("merges.txt", "b c\nab\n");
  EXPECT_THAT(load, throws(ErrorKind::format, "merges.txt", "the merge \"ab\""));

  nlohmann::json changed = tokens();
  for (const int id : {0, -1}) {
    changed["bc"] = id;
    scratch.write("vocab.json", changed.dump());
    EXPECT_THAT(load, throws(ErrorKind::format, "vocab.json", "the id " + std::to_string(id)));
  }
  changed["bc"] = 261;
  scratch.write("vocab.json", changed.dump());
  EXPECT_THAT(load, throws(ErrorKind::format, "vocab.json", "262 tokens"));
}

Options parse(const std::vector<std::string>& arguments) { return parse_options(arguments); }

TEST(Options, MayStandAmongThePromptsWordsUntilTwoDashes) {
  const Options options = parse({"a=b", "--weights", "bf16", "--tokens=3", "c", "--top-p", ".5",
                                 "--seed", "9", "--greedy", "--model=m=n", "--", "--help"});
  EXPECT_EQ(options.prompt, "a=b c --help");
  EXPECT_EQ(options.weights, lt::bf16);
  EXPECT_EQ(options.tokens, 3);
  EXPECT_EQ(options.sampling.top_p, 0.5F);
  EXPECT_EQ(options.sampling.temperature, 0);
  EXPECT_EQ(options.seed, 9);
  EXPECT_EQ(options.model, "m=n");
  EXPECT_FALSE(options.help);
  EXPECT_FALSE(parse({}).prompt);
  EXPECT_EQ(parse({""}).prompt, "");
}

TEST(Options, TakeEffectFromLeftToRight) {
  EXPECT_EQ(parse({"--greedy", "--temperature=2"}).sampling.temperature, 2);
  EXPECT_EQ(parse({"--greedy", "--temperature=2", "--greedy"}).sampling.temperature, 0);
  EXPECT_EQ(parse({"--weights=f16", "--weights=f32"}).weights, lt::f32);
}

TEST(Options, ReadNumbersAsDecimal) {
  EXPECT_EQ(parse({"--seed=010"}).seed, 10);
  EXPECT_EQ(parse({"--seed=18446744073709551615"}).seed, UINT64_MAX);
  EXPECT_THAT([] { parse({"--tokens", "0x10"}); },
              testing::ThrowsMessage<std::invalid_argument>(
                  "--tokens needs a whole number from 1 up, but got '0x10'"));
}

TEST(Options, AreListedWithTheirDefaults) {
  EXPECT_THAT(usage(), testing::StartsWith("Usage: generate [OPTION...] [--] [PROMPT...]\n"));
  EXPECT_THAT(usage(), HasSubstr("--temperature T"));
  EXPECT_THAT(usage(), HasSubstr("the default is 0.8\n"));
}

TEST(Options, NameAMistake) {
  for (const std::string mistake :
       {"--tokens", "--tokens=0", "--tokens=1.5", "--top-p=95", "--top-p=0,9", "--temperature=nan",
        "--temperature=inf", "--temperature=-1", "--seed=-1", "--weights=int8", "--model", "-x"}) {
    EXPECT_THAT([&] { parse({mistake}); }, testing::ThrowsMessage<std::invalid_argument>(
                                               HasSubstr(mistake.substr(0, mistake.find('=')))));
  }
}

TEST(Prompt, FromStandardInputLosesWhatEditorsAdd) {
  std::istringstream in("\uFEFFone \r\n\r\n  two\r\n");
  EXPECT_EQ(read_prompt(in), "one\n\n  two");
}

}  // namespace
}  // namespace generate

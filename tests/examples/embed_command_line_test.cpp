#include <gmock/gmock.h>

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "options.h"
#include "report.h"

namespace embed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Options parse(const std::vector<std::string>& arguments) { return parse_options(arguments); }

std::string report(const std::vector<std::string>& sentences,
                   const std::vector<Embedding>& embeddings) {
  std::ostringstream out;
  print_report(out, sentences, embeddings);
  return out.str();
}

TEST(Options, MayStandAmongSentencesUntilTwoDashes) {
  const Options options = parse({"a", "--model", "m", "", "--full", "--", "--help", "-5", "--"});
  EXPECT_EQ(options.model, "m");
  EXPECT_TRUE(options.full);
  EXPECT_FALSE(options.help);
  EXPECT_THAT(options.sentences, ElementsAre("a", "", "--help", "-5", "--"));
  EXPECT_EQ(parse({"--model=a=b"}).model, "a=b");
  EXPECT_EQ(parse({}).model, default_model_folder());
  EXPECT_EQ(parse({}).device, "cpu");
  EXPECT_EQ(parse({"--device", "opencl:1", "a"}).device, "opencl:1");
  EXPECT_EQ(parse({"--device=sample"}).device, "sample");
  EXPECT_TRUE(parse({"--help"}).help);
}

TEST(Options, LeaveSentencesAsTheyAre) {
  const std::vector<std::string> sentences = {
      "[a, b]",     "[]",         "[[CLS]]",          "a,b",  "{}", "%%", "++", "a=b", "\"quoted\"",
      " - padded ", "two\nlines", "caf\u00E9 \u732B", "/full"};
  EXPECT_EQ(parse(sentences).sentences, sentences);
  EXPECT_THAT(parse({"--", "--model=", "-h", "[a,b]"}).sentences,
              ElementsAre("--model=", "-h", "[a,b]"));
}

TEST(Options, TakeAnyValue) {
  for (const std::string value :
       {"-hm", "--full", "--device=", "--", "[a,b]", "{}", "a b", "'a'", "\u732B"}) {
    EXPECT_EQ(parse({"--model", value}).model, value);
    EXPECT_EQ(parse({"--model=" + value}).model, value);
  }
}

TEST(Options, MayBeRepeated) {
  const Options options = parse({"--device=a", "--full", "--device", "b", "--full"});
  EXPECT_EQ(options.device, "b");
  EXPECT_TRUE(options.full);
}

TEST(Options, RefusesMistakes) {
  EXPECT_THAT([] { parse({"--ful"}); }, ThrowsMessage<std::invalid_argument>(HasSubstr("--ful;")));
  EXPECT_THAT([] { parse({"--model"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("needs a folder")));
  EXPECT_THAT([] { parse({"--device"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("needs a name")));
  EXPECT_THAT([] { parse({"--model", "--", "--device=", "a"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("--device needs a name")));
  EXPECT_THAT([] { parse({"--full=no"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("--full takes no value")));
  for (const std::string unknown : {"-", "-5", "-x", "--x=1", "---", "-hello", "- a"}) {
    EXPECT_THAT([&] { parse({"--help", unknown}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("unknown option " + unknown + ";")));
  }
}

TEST(Report, ShowsAllPairsOfAFewSentences) {
  EXPECT_EQ(report({"a\nb", std::string(41, 'c')}, {{{2, 0}}, {{-0.6F, 0.8F}}}),
            R"(Embeddings (the first 2 of 2 values)
    1  2.0000  0.0000  "a b"
    2 -0.6000  0.8000  "ccccccccccccccccccccccccccccccccccccc..."

Cosine similarities
            1       2
    1  1.0000 -0.6000  "a b"
    2 -0.6000  1.0000  "ccccccccccccccccccccccccccccccccccccc..."
)");
}

TEST(Report, ShowsTheClosestOfManySentences) {
  std::vector<std::string> sentences;
  std::vector<Embedding> embeddings;
  for (int i = 1; i <= 300; ++i) {
    const float angle = 0.02F * static_cast<float>(i);
    sentences.push_back("s" + std::to_string(i));
    embeddings.push_back({{std::cos(angle), std::sin(angle)}});
  }
  const std::string text = report(sentences, embeddings);
  EXPECT_THAT(text, HasSubstr(R"(    1     2  0.9998  "s1" ~ "s2")"));
  EXPECT_THAT(text, HasSubstr(R"(  300   299  0.9998  "s300" ~ "s299")"));
}

TEST(Report, PrintsFullValuesExactly) {
  std::ostringstream out;
  print_values(out, {{{0.1F, -1}}, {{0, 0.5F}}});
  EXPECT_EQ(out.str(), "0.100000001 -1\n0 0.5\n");
}

}  // namespace
}  // namespace embed

#include <gmock/gmock.h>

#include "common/model_folder.h"
#include "io/scratch_files.h"
#include "training.h"

namespace finetune {
namespace {

using lt::test_files::ScratchFolder;
using testing::HasSubstr;

Examples read(const std::string& contents) {
  const ScratchFolder folder;
  return read_csv(folder.write("data.csv", contents));
}

TEST(FinetuneData, IsTheSameHoweverItWasSaved) {
  const Examples want = {{"Hello, \"you\"", "a"}, {"two\nlines", "b"}};
  for (const char* contents :
       {"text,label\n\"Hello, \"\"you\"\"\",a\n\"two\nlines\",b",
        "\xEF\xBB\xBFMessages\r\n\r\nLabel; Text ;\r\na;\"Hello, "
        "\"\"you\"\"\";\r\n;;\r\nb;\"two\r\nlines\";\r\n",
        "text,label\n\"Hello, \"\"you\"\"\",a\u00A0\n\uFEFFtext,label\n\"two\nlines\",b",
        "id\ttext\tlabel\n1\t\"Hello, \"\"you\"\"\"\ta\n2\t\"two\nlines\"\tb\n"})
    EXPECT_EQ(read(contents), want) << contents;
}

TEST(FinetuneData, ThatCouldBeMisreadNamesTheRow) {
  const auto expect_refused = [](const std::string& contents, const std::string& message) {
    EXPECT_THAT([&] { read(contents); }, testing::ThrowsMessage<lt::Error>(HasSubstr(message)));
  };
  expect_refused("text,label\nHello, you,a\n", "row 2 has more cells");
  expect_refused("text,label,\nHello, you,a\n", "row 2 has more cells");
  expect_refused("text,label,note\nHello, you,a,\n", "row 2 has more cells");
  expect_refused("Our 5\" disks\ntext,label\nHello,a\n", "row 1 has a stray");
  expect_refused("text,label\nfine,a\n\nHello,\n", "row 4 has no label");
  expect_refused("text,label\n\"Hello,a\nmore,b\n", "row 2 has a stray or unclosed quote");
  expect_refused("sentence,label\nHello,a\n", "--text-column");
  expect_refused("text,label\ncaf\xE9,a\n", "UTF-8");
}

TEST(FinetuneData, HoldsOutAFifthOfEachLabel) {
  const Split parts = split(sample(), 0);
  EXPECT_EQ(parts.training.size(), 64);
  for (const std::string& label : labels_of(sample()))
    EXPECT_EQ(std::ranges::count(parts.held_out, label, &Example::label), 4);
}

TEST(FinetuneRealModel, LearnsTheSampleAndLoadsWhatItHasSaved) {
  const std::filesystem::path model = common::model_folder("all-MiniLM-L6-v2-onnx");
  if (!exists(model / "model.onnx")) GTEST_SKIP() << "scripts/fetch-model finetune has not run";
  const Classifier classifier(model, labels_of(sample()));
  const lt::Tensor before = classifier.parameters().front().clone();
  const Split parts = split(sample(), 0);
  const std::int64_t compiles = lt::metrics().compiles;
  std::int64_t after_first_step = 0;
  double loss = 0;
  train(classifier, parts.training, {.batch = 15}, {}, [&](const Progress& progress) {
    if (after_first_step == 0) after_first_step = lt::metrics().compiles;
    loss = progress.loss;
  });
  EXPECT_GT(after_first_step, compiles);
  EXPECT_EQ(lt::metrics().compiles, after_first_step);
  EXPECT_LT(loss, 0.5);
  EXPECT_GE(count_right(classifier, parts.held_out), 13);
  EXPECT_TRUE((classifier.parameters().front() != before).any().item<bool>());

  const ScratchFolder folder;
  classifier.save(folder.path());
  const std::vector<std::string> texts = {"Where is my parcel?"};
  const Prediction loaded = Classifier::load(model, folder.path()).classify(texts).at(0);
  EXPECT_EQ(loaded.label, "delivery");
  EXPECT_EQ(loaded.probability, classifier.classify(texts).at(0).probability);
}

}  // namespace
}  // namespace finetune

// What an earlier release saved must load whole.

#include <lt/lt.h>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

NamedTensors saved_model() {
  const Tensor w = arange(0, 6).reshape({2, 3});
  return {{"w", w.to(f32)},
          {"half", w.to(bf16)},
          {"flags", w > 2},
          {"empty", zeros({0, 2})},
          {"a \"b\" \\ \u00e9", full({}, 7, i64)}};
}

using ReleasedFiles = FileTest;

TEST_F(ReleasedFiles, LoadWholeUnderALimitThatJustFitsTheirElements) {
  for (const bool map : {false, true}) {
    const LoadOptions options{.map = map, .max_bytes = 50};
    for (const char* name : {"0.1.0/whole.safetensors", "0.1.0"}) {
      const NamedTensors loaded = load(fixture(name), options);
      EXPECT_EQ(bits_of(loaded), bits_of(saved_model())) << name;
      EXPECT_THAT(loaded.metadata(),
                  ElementsAre(Pair("format", "pt"), Pair("note", "two  blanks\n")));
    }
    for (const char* name : {"0.1.0/stored.npz", "0.1.0/deflated.npz"}) {
      EXPECT_EQ(bits_of(load(fixture(name), options)), bits_of(saved_model())) << name;
    }
    EXPECT_EQ(bits_of(load_npy(fixture("0.1.0/w.npy"), options)), bits_of(saved_model().at("w")));
  }
}

TEST_F(ReleasedFiles, GiveWayToANewModel) {
  std::filesystem::copy(fixture("0.1.0"), folder.path());
  save(folder.path(), {{"w", ones({1})}});
  EXPECT_THAT(files(), ElementsAre("deflated.npz", "model.safetensors", "stored.npz", "w.npy",
                                   "whole.safetensors"));
}

}  // namespace
}  // namespace lt::test_files

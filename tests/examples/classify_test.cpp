#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <lt/runtime.h>
#include <stb_image_write.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "classifier.h"
#include "config.h"
#include "crop.h"
#include "io/scratch_files.h"
#include "options.h"
#include "photo.h"

namespace classify {
namespace {

using lt::ErrorKind;
using lt::test_files::ScratchFolder;
using lt::test_files::throws;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::FloatNear;

/// The same as in bench/peers/classify_reference.py, which printed the values expected of it.
Photo synthetic_photo() {
  Photo photo{301, 417, {}};
  for (int y = 0; y < photo.height; ++y) {
    for (int x = 0; x < photo.width; ++x) {
      for (int c = 0; c < Photo::channels; ++c) {
        photo.pixels.push_back(((x * x + 2 * y * y) / (40 + 9 * c) + 60 * c) % 256);
      }
    }
  }
  return photo;
}

constexpr std::size_t kClassStep = 27;
constexpr std::array kLogits{
    -11.827065, -9.913901,  -9.622532,  -11.148918, -11.219897, -11.299239, -12.009361, -11.377364,
    -9.596056,  -11.180387, -11.032002, -9.874448,  -13.924423, -10.932478, -10.647013, -9.259865,
    -7.699136,  -7.105325,  -9.295319,  -9.200162,  -10.206586, -5.426282,  -9.431112,  -8.674316,
    -7.659406,  -10.908087, -10.126001, -5.421756,  -6.601246,  -8.473957,  -8.901193,  -7.220326,
    -10.305893, -8.366397,  -7.958961,  -9.871799,  -9.293000,  -6.684479};

class RealResNet : public ::testing::Test {
 protected:
  void SetUp() override {
    // The weights come last, so a failed download skips the tests instead of failing them.
    if (!std::filesystem::exists(folder / "model.safetensors")) {
      GTEST_SKIP() << "There is no model in " << folder << ". Run scripts/fetch-model to get it.";
    }
  }

  std::filesystem::path folder = default_model_folder();
};

TEST_F(RealResNet, MatchesPyTorchWithoutCompilingAgain) {
  const Classifier classifier(folder, 3);
  const std::int64_t compiles = lt::metrics().compiles;
  const Prediction prediction = classifier(synthetic_photo());
  EXPECT_EQ(lt::metrics().compiles, compiles);

  ASSERT_EQ(prediction.logits.size(), 1000);
  for (std::size_t i = 0; i < kLogits.size(); ++i) {
    EXPECT_NEAR(prediction.logits[i * kClassStep], kLogits[i], 1e-3) << "class " << i * kClassStep;
  }
  const Labels labels = read_labels(folder / "labels.json");
  EXPECT_THAT(prediction.top, ElementsAre(FieldsAre(labels.at("506"), FloatNear(0.496376, 1e-3)),
                                          FieldsAre(labels.at("659"), FloatNear(0.110885, 1e-3)),
                                          FieldsAre(labels.at("522"), FloatNear(0.082076, 1e-3))));
}

TEST_F(RealResNet, NumbersTheClassesWithoutLabelsAndHasNoMoreThanAll) {
  const ScratchFolder bare;
  for (const char* name : {"config.json", "model.safetensors"}) {
    std::filesystem::create_symlink(std::filesystem::absolute(folder / name), bare.path() / name);
  }
  const Prediction prediction = Classifier(bare.path(), 5000)(synthetic_photo());
  ASSERT_EQ(prediction.top.size(), 1000);
  EXPECT_EQ(prediction.top[0].name, "class 506");
}

TEST(ReadPhoto, GivesThreeChannels) {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "photo.png";
  ASSERT_NE(stbi_write_png(path.c_str(), 2, 1, 4, "abc_def_", 0), 0);
  EXPECT_THAT(read_photo(path), FieldsAre(1, 2, ElementsAre('a', 'b', 'c', 'd', 'e', 'f')));
  ASSERT_NE(stbi_write_png(path.c_str(), 1, 2, 1, "ab", 0), 0);
  EXPECT_THAT(read_photo(path), FieldsAre(2, 1, ElementsAre('a', 'a', 'a', 'b', 'b', 'b')));
}

TEST(ReadPhoto, TurnsAPhotoAsItsExifSays) {
  using namespace std::string_literals;
  const ScratchFolder folder;
  const auto contents = [&](const char* name) {
    return std::string(std::istreambuf_iterator(std::ifstream(folder.path() / name).rdbuf()), {});
  };
  ASSERT_NE(stbi_write_png((folder.path() / "a.png").c_str(), 3, 2, 1, "abcdef", 0), 0);
  ASSERT_NE(stbi_write_jpg((folder.path() / "a.jpg").c_str(), 3, 2, 1, "abcdef", 90), 0);

  // As Pillow's exif_transpose gives them. 9 is no orientation.
  char orientation = 0;
  for (const char* expected :
       {"abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead", "abcdef"}) {
    ++orientation;
    const std::int64_t width = orientation >= 5 && orientation <= 8 ? 2 : 3;
    const std::string chunk =
        "\0\0\0\x16"s + "eXIfMM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + orientation + "\0\0CRC_"s;
    const Photo photo = read_photo(folder.write("b.png", contents("a.png").insert(33, chunk)));
    std::string reds;
    for (std::size_t i = 0; i < photo.pixels.size(); i += 3)
      reds += static_cast<char>(photo.pixels[i]);
    EXPECT_EQ(reds, expected);
    EXPECT_EQ(photo.width, width);

    const std::string segment = "\xFF\xE1\0\x1E"s +
                                "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + orientation +
                                "\0\0\0"s;
    EXPECT_EQ(read_photo(folder.write("b.jpg", contents("a.jpg").insert(20, segment))).width,
              width);
  }
}

TEST(ReadPhoto, RejectsAFileThatIsCutOff) {
  const ScratchFolder folder;
  const Photo photo = synthetic_photo();
  const std::filesystem::path jpeg = folder.path() / "photo.jpg";
  const std::filesystem::path png = folder.path() / "photo.png";
  ASSERT_NE(stbi_write_jpg(jpeg.c_str(), 64, 48, 3, photo.pixels.data(), 90), 0);
  ASSERT_NE(stbi_write_png(png.c_str(), 64, 48, 3, photo.pixels.data(), 0), 0);
  for (const std::filesystem::path& path : {jpeg, png}) {
    EXPECT_EQ(read_photo(path).width, 64);
    std::filesystem::resize_file(path, std::filesystem::file_size(path) * 3 / 4);
    EXPECT_THAT([&] { read_photo(path); }, throws(ErrorKind::format, "cannot decode")) << path;
  }
}

TEST(ReadPhoto, NamesAFileThatItCannotUse) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { read_photo(folder.path() / "absent.jpg"); },
              throws(ErrorKind::file, "cannot read", "absent.jpg", "No such file"));
  EXPECT_THAT([&] { read_photo(folder.path()); }, throws(ErrorKind::file, "Is a directory"));
  for (const char* contents : {"", "P6 9 9 255\nabc", "\x89PNG\r\n\x1a\n", "\xff\xd8\xff"}) {
    EXPECT_THAT([&] { read_photo(folder.write("bad.jpg", contents)); },
                throws(ErrorKind::format, "cannot decode", "bad.jpg", "JPEG or PNG"));
  }
}

TEST(CentreCrop, KeepsAFlatColourAtAnySize) {
  for (const auto [height, width] : {std::array{1, 1}, {1, 900}, {900, 2}, {8, 8}, {90, 70}}) {
    const Photo photo{height, width,
                      std::vector<std::uint8_t>(height * width * Photo::channels, 77)};
    const std::vector<float> crop = centre_crop(photo, 8, 0.8);
    EXPECT_EQ(crop.size(), 8 * 8 * Photo::channels);
    EXPECT_THAT(crop, Each(FloatNear(77, 1e-4)));
  }
}

TEST(CentreCrop, TakesTheMiddle) {
  EXPECT_THAT(centre_crop({1, 3, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, 1, 1), ElementsAre(4, 5, 6));
}

TEST(ReadConfig, RejectsWhatTheExampleWouldGetWrong) {
  const ScratchFolder folder;
  const auto read_with = [&](const std::string& old_text, const std::string& new_text) {
    std::string text = R"({"architecture": "resnet18", "pretrained_cfg": {"crop_mode": "center",
        "interpolation": "bicubic", "input_size": [3, 8, 8], "crop_pct": 0.5,
        "mean": [0, 0, 0], "std": [1, 1, 1]}})";
    text.replace(text.find(old_text), old_text.size(), new_text);
    return read_config(folder.write("config.json", text));
  };
  EXPECT_THAT(read_with("", ""), FieldsAre(8, 0.5, ElementsAre(0, 0, 0), ElementsAre(1, 1, 1)));
  for (const auto& edit :
       std::vector<std::array<std::string, 3>>{{"resnet18", "resnet50", "architecture"},
                                               {"bicubic", "nearest", "interpolation"},
                                               {"8, 8", "8, 9", "input_size"},
                                               {"8, 8", "0, 0", "input_size"},
                                               {"0.5", "0", "crop_pct"},
                                               {"1, 1, 1", "1, 0, 1", "std"},
                                               {"mean", "average", "mean"},
                                               {"}}", "", "damaged"}}) {
    EXPECT_THAT([&] { read_with(edit[0], edit[1]); },
                throws(ErrorKind::format, "config.json", edit[2]));
  }
}

Options parse(const std::vector<std::string>& arguments) { return parse_options(arguments); }

TEST(ClassifyOptions, AreParsed) {
  EXPECT_THAT(parse({"a.jpg"}), FieldsAre(default_model_folder(), ElementsAre("a.jpg"), 5, false));
  EXPECT_THAT(parse({"--top", "2", "a", "--model=m", "--", "--top"}),
              FieldsAre("m", ElementsAre("a", "--top"), 2, false));
  EXPECT_TRUE(parse({"--help"}).help);
}

TEST(ClassifyOptions, WrongOnesAreRejected) {
  EXPECT_THROW(parse({}), std::invalid_argument);
  for (const char* wrong :
       {"--top", "--top=0", "--top=2x", "--top=99999999999999999999", "--model", "-x"}) {
    EXPECT_THROW(parse({"a.jpg", wrong}), std::invalid_argument) << wrong;
  }
}

}  // namespace
}  // namespace classify

#include <lt/lt.h>

#include <filesystem>
#include <string>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Shards : public FileTest {
 protected:
  static constexpr const char* index_name = "model.safetensors.index.json";

  static NamedTensors model(int value) {
    return {{"a", full({2}, value, u8)}, {"b", full({2}, value, u8)}, {"c", full({9}, value, u8)}};
  }

  NamedTensors load_index(const std::string& weight_map) const {
    return load(folder.write(index_name, R"({"weight_map":{)" + weight_map + "}}"));
  }
};

TEST_F(Shards, FollowTheCustomOfHuggingFace) {
  save(folder.path(), model(1), {.shard_bytes = 4});
  EXPECT_THAT(files(), ElementsAre("model-00001-of-00002.safetensors",
                                   "model-00002-of-00002.safetensors", index_name));
  EXPECT_EQ(load(at("model-00001-of-00002.safetensors")).size(), 2);
  EXPECT_THAT(contents_of(at(index_name)), HasSubstr(R"("total_size": 13)"));
  for (const fs::path& path : {folder.path(), at(""), at(index_name), at("model.safetensors")}) {
    EXPECT_EQ(bits_of(load(path)), bits_of(model(1)));
  }
  EXPECT_EQ(load(folder.path(), {.max_bytes = 13}).size(), 3);
  EXPECT_THAT([&] { load(folder.path(), {.max_bytes = 12}); }, throws(ErrorKind::bound));
}

TEST_F(Shards, ReplaceWhateverWasThere) {
  int version = 0;
  const auto replace = [&](std::uint64_t shard_bytes) {
    save(folder.path(), model(++version), {.shard_bytes = shard_bytes});
    EXPECT_EQ(bits_of(load(folder.path())), bits_of(model(version)));
    return files().size();
  };
  EXPECT_EQ(replace(0), 1);
  EXPECT_EQ(replace(4), 3);
  EXPECT_EQ(replace(4), 3);
  EXPECT_EQ(replace(1), 4);
  EXPECT_EQ(replace(0), 1);
  EXPECT_EQ(replace(100), 2);
}

TEST_F(Shards, LeaveFilesThatAreNotTheirsAlone) {
  for (const std::uint64_t shard_bytes : {0, 100}) {
    const auto others = {"model-1-of-best.safetensors", "model-1-of-2-best.safetensors",
                         "other-00001-of-00001.safetensors", "notes.txt"};
    std::string map = R"("w":"model.safetensors")";
    for (const std::string name : others) {
      folder.write(name, "mine");
      map.append(",\"").append(name).append("\":\"").append(name) += '"';
    }
    folder.write("model-00007-of-00009.safetensors", "named by no index");
    folder.write(index_name, R"({"weight_map":{)" + map + "}}");
    save(folder.path(), model(1), {.shard_bytes = shard_bytes});
    EXPECT_EQ(bits_of(load(folder.path())), bits_of(model(1)));
    EXPECT_EQ(fs::exists(at(index_name)), shard_bytes != 0);
    for (const char* name : others) EXPECT_EQ(contents_of(at(name)), "mine");
    EXPECT_TRUE(fs::exists(at("model-00007-of-00009.safetensors")));
  }
}

TEST_F(Shards, StayWhileAnotherIndexNamesThem) {
  for (const std::uint64_t shard_bytes : {0, 4}) {
    save(folder.path(), model(1), {.shard_bytes = 4});
    fs::copy(at(index_name), at("best.json.bak"), fs::copy_options::overwrite_existing);
    save(folder.path(), model(2), {.shard_bytes = shard_bytes});
    EXPECT_EQ(bits_of(load(at("best.json.bak"))), bits_of(model(1)));
    EXPECT_EQ(bits_of(load(folder.path())), bits_of(model(2)));
  }
}

TEST_F(Shards, StayWhileAnotherIndexReachesThemByALink) {
  save(folder.path(), model(1), {.shard_bytes = 4});
  fs::create_symlink("model-00002-of-00002.safetensors", at("part"));
  folder.write("c.json", R"({"weight_map":{"c":"./part"}})");
  save(folder.path(), model(2));
  EXPECT_THAT(files(), ElementsAre("c.json", "model-00002-of-00002.safetensors",
                                   "model.safetensors", "part"));
}

TEST_F(Shards, LeaveAFileThatOnlyHasTheNameOfAnIndex) {
  folder.write(index_name, R"({"notes":"mine"})");
  save(folder.path(), model(1));
  EXPECT_EQ(contents_of(at(index_name)), R"({"notes":"mine"})");
}

TEST_F(Shards, OfACacheLoseTheirLinksButNotTheirBlobs) {
  const ScratchFolder blobs;
  save(blobs.path(), model(1), {.shard_bytes = 4});
  for (const auto& blob : fs::directory_iterator(blobs.path())) {
    fs::create_symlink(blob, at(blob.path().filename()));
  }
  save(folder.path(), model(2));
  EXPECT_THAT(files(), ElementsAre("model.safetensors"));
  EXPECT_EQ(bits_of(load(blobs.path())), bits_of(model(1)));
}

TEST_F(Shards, LeaveOtherModelsFilesAlone) {
  save(at("model-base.safetensors"), {{"a", ones({1})}});
  load_index(R"("a":"model-base.safetensors")");
  save(folder.path(), model(1), {.shard_bytes = 100});
  EXPECT_TRUE(fs::exists(at("model-base.safetensors")));
}

TEST_F(Shards, MayBeLinksAsInACache) {
  fs::create_directory(at("snapshot"));
  save(at("blob1"), model(1));
  folder.write("blob2",
               "\xef\xbb\xbf\r\n"
               R"({"weight_map":{"a":"part 1"}})");
  fs::create_symlink("../blob1", at("snapshot/part 1"));
  fs::create_symlink("../blob2", at("snapshot") / index_name);
  EXPECT_EQ(bits_of(load(at("snapshot"))), bits_of(model(1)));
  fs::remove(at("blob1"));
  EXPECT_THAT([&] { load(at("snapshot")); }, throws(ErrorKind::file, "part 1", "is a link"));
}

TEST_F(Shards, MustBeInsideTheFolder) {
  save(at("one"), model(1));
  const std::string round_trip = "../" + folder.path().filename().native() + "/one";
  for (const std::string& name :
       {at("one").native(), round_trip, "x/../" + round_trip, std::string("one\\u0000"), {}}) {
    EXPECT_THAT([&] { load_index(R"("a":")" + name + '"'); },
                throws(ErrorKind::format, "not a file inside"));
  }
}

TEST_F(Shards, AreChosenByTheIndex) {
  save(at("one"), model(1));
  save(at("two"), model(2));
  const NamedTensors mixed = load_index(R"("a":"one","b":"two","c":"./one")");
  EXPECT_EQ(mixed.at("a")[0].item<int>(), 1);
  EXPECT_EQ(mixed.at("b")[0].item<int>(), 2);
  EXPECT_THAT([&] { load_index(R"("a":"one","b":"two")"); },
              throws(ErrorKind::format, R"(does not say whether tensor "c")"));
  EXPECT_THAT([&] { load_index(R"("z":"one")"); }, throws(ErrorKind::format, "lacks it"));
}

TEST_F(Shards, AreBlamedByName) {
  const auto attempt = [&] { load_index(R"("a":"part")"); };
  EXPECT_THAT(attempt, throws(ErrorKind::file, "part\" does not exist"));
  folder.write("part", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(attempt, throws(ErrorKind::format, "part\" is a Git LFS pointer"));
  folder.write("part", std::string("PK\3\4").append(26, '\1') + "archive/data.pkl");
  EXPECT_THAT(attempt, throws(ErrorKind::format, "pickle"));
  folder.write("part", R"({"weight_map":{"a":"part"}})");
  EXPECT_THAT(attempt, throws(ErrorKind::format, "part\" is not a safetensors file"));
}

TEST_F(Shards, NeedAWholeIndex) {
  const auto refused = [&](const std::string& text, const char* problem) {
    EXPECT_THAT([&] { load(folder.write("index", text)); }, throws(ErrorKind::format, problem));
  };
  refused(R"({"error":"Invalid token"})", "Invalid token");
  refused(R"({"weight_map":{"a":3}})", "needs the name of a file");
  refused(R"({"weight_map":{"a":"x","a":"y"}})", "twice");
  refused(R"({"weight_map":{"a":"x)", "cut off");
}

TEST_F(Shards, NameAFolderOfPickles) {
  folder.write("pytorch_model.bin", "");
  EXPECT_THAT([&] { load(folder.path()); }, throws(ErrorKind::file, "pickle"));
}

}  // namespace
}  // namespace lt::test_files

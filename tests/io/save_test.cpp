#include <lt/lt.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using namespace std::string_literals;

/// While this lives, a write past `bytes` fails, as on a full disk.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  SizeLimit(const SizeLimit&) = delete;
  SizeLimit& operator=(const SizeLimit&) = delete;
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// Pending tensors of every type and many layouts.
NamedTensors assortment() {
  NamedTensors tensors;
  const Tensor base = arange(0, 15).reshape({3, 5});
  for (const DType dtype : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    tensors.set(to_string(dtype), base.to(dtype));
  }
  tensors.set("transposed", base.transpose(0, 1));
  tensors.set("row", base[1]);
  tensors.set("stepped", base.slice(1, 1, 5, 2));
  tensors.set("expanded", base[2].expand({2, 5}));
  tensors.set("scalar", base.sum());
  tensors.set("empty", zeros({2, 0}));
  tensors.set("sized by data", nonzero(base));
  return tensors;
}

class Save : public FileTest {
 protected:
  /// Each way of saving, with the path that loads it.
  template <class Check>
  void for_each_format(Check check) const {
    check(at("one"), [&](const NamedTensors& x) { save(at("one"), x); });
    check(at("many"), [&](const NamedTensors& x) { save(at("many"), x, {.shard_bytes = 100}); });
    check(at("a.npz"), [&](const NamedTensors& x) { save_npz(at("a.npz"), x); });
    check(at("z.npz"),
          [&](const NamedTensors& x) { save_npz(at("z.npz"), x, {.compress = true}); });
  }
};

TEST_F(Save, KeepsEveryTypeAndLayout) {
  const TextMap expected = bits_of(assortment());
  for_each_format([&](const fs::path& path, auto write) {
    write(assortment());
    EXPECT_EQ(bits_of(load(path)), expected) << path;
    EXPECT_EQ(bits_of(load(path, {.map = true})), expected) << path;
    write({});
    EXPECT_TRUE(load(path).empty());
  });
  for (const auto& [name, tensor] : assortment()) {
    save_npy(at("a.npy"), tensor);
    EXPECT_EQ(bits_of(load_npy(at("a.npy"))), expected.at(name));
  }
}

TEST_F(Save, KeepsNamesAsText) {
  NamedTensors tensors;
  for (const char* name : {"", " a ", "007", "1e3", "null", "A", "a", "a.npy", "a/b", "a/", "../up",
                           "/root", "q\"\\", "tab\tline\n", "\u00e9", "e\u0301", "重み", "🙂"}) {
    tensors.set(name, full({}, tensors.size()));
  }
  for_each_format([&](const fs::path& path, auto write) {
    write(tensors);
    EXPECT_EQ(bits_of(load(path)), bits_of(tensors)) << path;
    EXPECT_THAT([&] { write({{"caf\xe9", ones({1})}}); }, throws(ErrorKind::argument, "UTF-8"));
  });
  const NamedTensors nul{{"a\0b"s, ones({1})}};
  save(at("one"), nul);
  EXPECT_TRUE(load(at("one")).contains("a\0b"s));
  EXPECT_THAT([&] { save_npz(at("a.npz"), nul); }, throws(ErrorKind::argument, "control"));
  EXPECT_THAT([&] { save_npz(at("a.npz"), {{std::string(65532, 'n'), ones({1})}}); },
              throws(ErrorKind::argument, "65531 bytes"));
  EXPECT_THAT([&] { save(at("one"), {{"__metadata__", ones({1})}}); },
              throws(ErrorKind::argument, "reserves"));
}

TEST_F(Save, TakesAnyContainerOfPairs) {
  const Tensor w = ones({2});
  const auto check = [&](const auto& pairs) {
    save(at("one"), pairs);
    EXPECT_EQ(bits_of(load(at("one")).at("w")), bits_of(w));
  };
  check(std::map<std::string, Tensor>{{"w", w}});
  check(std::unordered_map<std::string, Tensor>{{"w", w}});
  check(std::vector<std::pair<const char*, Tensor>>{{"w", w}});
  EXPECT_THAT([&] { save(at("one"), {{"w", w}, {"w", w}}); },
              throws(ErrorKind::argument, R"("w" comes twice)", "(save_test.cpp:"));
}

TEST_F(Save, KeepsMetadata) {
  save(at("one"), {{"w", ones({1})}}, {.metadata = {{"format", "pt"}, {"step", "007"}}});
  save(at("many"), load(at("one")), {.metadata = {{"step", "8"}}, .shard_bytes = 1});
  EXPECT_THAT(load(at("one")).metadata(), ElementsAre(Pair("format", "pt"), Pair("step", "007")));
  EXPECT_THAT(load(at("many")).metadata(), ElementsAre(Pair("format", "pt"), Pair("step", "8")));
  EXPECT_THAT([&] { save(at("one"), {}, {.metadata = {{"by", "\xff"}}}); },
              throws(ErrorKind::argument, "UTF-8"));
}

TEST_F(Save, NeverDropsAnEntry) {
  NamedTensors tensors = load(fixture("mixed.safetensors"));
  for_each_format([&](const fs::path& /*path*/, auto write) {
    EXPECT_THAT([&] { write(tensors); }, throws(ErrorKind::type, R"("ids")", "U32", "erase"));
    EXPECT_THAT([&] { write(NamedTensors::Map(tensors.begin(), tensors.end())); },
                throws(ErrorKind::argument, R"("ids" is undefined)"));
  });
  EXPECT_THAT(files(), IsEmpty());

  NamedTensors replaced = tensors;
  replaced.set("ids", ones({1}));
  EXPECT_EQ(replaced.at("ids").item<int>(), 1);
  EXPECT_TRUE(tensors.erase("ids"));
  EXPECT_FALSE(tensors.erase("ids"));
  save(at("one"), tensors);
  EXPECT_EQ(load(at("one")).size(), 4);
}

TEST_F(Save, LeavesTheOldFileAfterAFailure) {
  const NamedTensors old{{"a", zeros({30})}, {"b", zeros({30})}};
  const NamedTensors large{{"a", ones({30})}, {"b", rand({10'000})}};
  for_each_format([&](const fs::path& path, auto write) {
    write(old);
    const auto before = files();
    const auto fill_the_disk = [&] {
      const SizeLimit limit(1000);
      write(large);
    };
    EXPECT_THAT(fill_the_disk, throws(ErrorKind::file, "cannot be written", "(save_test.cpp:"));
    EXPECT_THAT([&] { write({{"a", index_select(ones({2}), 0, full({1}, 5))}}); },
                throws(ErrorKind::index));
    EXPECT_EQ(files(), before);
    EXPECT_EQ(bits_of(load(path)), bits_of(old));
  });
}

TEST_F(Save, LeavesMappingsOfTheOldFileWhole) {
  for_each_format([&](const fs::path& path, auto write) {
    write({{"w", ones({5000})}});
    const Tensor mapped = load(path, {.map = true}).at("w");
    write({{"w", mapped * 2}});
    EXPECT_EQ(mapped.sum().item<int>(), 5000);
    EXPECT_EQ(load(path).at("w").sum().item<int>(), 10'000);
  });
}

TEST_F(Save, KeepsPermissionsAndReplacesALink) {
  const auto secret = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("blob", "shared with others"), secret);
  fs::create_symlink("blob", at("one"));
  save(at("one"), {{"w", ones({1})}});
  EXPECT_EQ(contents_of(at("blob")), "shared with others");
  EXPECT_EQ(fs::status(at("one")).permissions(), secret);
  save(at("one"), {{"w", ones({1})}}, {.shard_bytes = 1});
  EXPECT_EQ(fs::status(at("one-00001-of-00001.safetensors")).permissions(), secret);
}

TEST_F(Save, TakesAnyNameOfAFile) {
  for (const std::string& name :
       {"a b#%.v1"s, "モデル"s, "caf\xe9"s, "-"s, std::string(255, 'n')}) {
    save(at(name), {{"w", ones({1})}});
    EXPECT_TRUE(load(at(name)).contains("w"));
  }
}

TEST_F(Save, RefusesABadPath) {
  ASSERT_EQ(mkfifo(at("pipe").c_str(), S_IRWXU), 0);
  const auto refused = [&](const fs::path& path, ErrorKind kind, const char* problem) {
    EXPECT_THAT([&] { save(path, {{"w", ones({1})}}); }, throws(kind, problem));
    EXPECT_THAT([&] { save(path, {{"w", ones({1})}}, {.shard_bytes = 1}); }, throws(kind, problem));
  };
  refused("", ErrorKind::file, "empty");
  refused(at("a\0b"s), ErrorKind::file, "NUL");
  refused(at("absent/one"), ErrorKind::file, "its folder does not exist");
  refused(at("pipe"), ErrorKind::file, "not a regular file");
  refused(at("a.npz"), ErrorKind::argument, "lt::save_npz");
  refused(at("one.index.json"), ErrorKind::argument, "shard_bytes");
  EXPECT_THAT([&] { save_npy(folder.path(), ones({1})); }, throws(ErrorKind::file, "is a folder"));
  EXPECT_THAT(files(), ElementsAre("pipe"));
}

using Mapping = FileTest;

TEST_F(Mapping, UsesTheFileForAsLongAsATensorDoes) {
  const auto is_mapped = [&] {
    return contents_of("/proc/self/maps").find(at("one").native()) != std::string::npos;
  };
  save(at("one"), assortment());
  const auto before = metrics().live_bytes;
  NamedTensors tensors = load(at("one"), {.map = true});
  EXPECT_EQ(metrics().live_bytes, before);
  Tensor row = tensors.at("f32")[1];
  tensors = {};
  fs::remove(at("one"));
  EXPECT_TRUE(is_mapped());
  EXPECT_EQ(row.sum().item<int>(), 35);
  row = Tensor();
  EXPECT_FALSE(is_mapped());
}

TEST_F(Mapping, IsReadOnlyAlignedOrNot) {
  for (std::size_t padding = 0; padding < 4; ++padding) {
    const std::string header = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
    const auto path = folder.write(
        "one", safetensors(header + std::string(padding, ' '), bytes_of<float>({1, 2})));
    const Tensor w = load(path, {.map = true}).at("w");
    EXPECT_THAT([&] { w.add_(1); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("read-only")));
    EXPECT_THAT(w.clone().add_(1).to_vector<int>(), ElementsAre(2, 3));
    EXPECT_THAT(load(path).at("w").add_(2).to_vector<int>(), ElementsAre(3, 4));
    EXPECT_THAT(w.to_vector<int>(), ElementsAre(1, 2));
  }
}

}  // namespace
}  // namespace lt::test_files

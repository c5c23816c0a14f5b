// Finding and loading plug-ins.

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

namespace fs = std::filesystem;
using test_files::ScratchFolder;
using test_files::throws;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Loading : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* path = std::getenv("LT_DRIVER_PATH")) path_before_ = path;
    unsetenv("LT_DRIVER_PATH");
  }

  void TearDown() override {
    path_before_ ? setenv("LT_DRIVER_PATH", path_before_->c_str(), 1) : unsetenv("LT_DRIVER_PATH");
    fs::current_path(folder_before_);
    EXPECT_TRUE(cpu_works());
  }

  static void search(const std::string& path) { setenv("LT_DRIVER_PATH", path.c_str(), 1); }
  auto loading() const {
    return [this] { load_driver(mock.path()); };
  }
  auto naming() const {
    return [this] { return Device(mock.name()); };
  }

  Mock mock;

 private:
  std::optional<std::string> path_before_;
  fs::path folder_before_ = fs::current_path();
};

bool computes(const Device& device) {
  return sum(floats({1, 2}).to(device) * 2).item<float>() == 6;
}

TEST_F(Loading, NamesAndDescribesTheDevices) {
  const Device device = sample_device();
  EXPECT_EQ(device.name(), "sample:0");
  EXPECT_EQ(Device("sample"), device);
  EXPECT_EQ(Device("sample:0"), device);
  EXPECT_THAT(device.description(), HasSubstr("interpreter"));
  EXPECT_THAT([] { return Device("sample:1"); }, throws(ErrorKind::device, "sample:1"));
}

TEST_F(Loading, TheSameFileAgainGivesTheSameDevices) {
  const Device device = mock.load();
  fs::create_symlink(mock.path(), mock.folder() / "link.so");
  EXPECT_THAT(load_driver(mock.path()), ElementsAre(device));
  EXPECT_THAT(load_driver(mock.folder() / "link.so"), ElementsAre(device));
  EXPECT_TRUE(computes(device));
  EXPECT_EQ(mock->open.count, 1);
}

TEST_F(Loading, RefusesAnotherFileWithANameThatIsTaken) {
  const Device first = sample_device();
  mock->table.name = "sample";
  EXPECT_THAT(loading(), throws(ErrorKind::device, "sample", mock.path()));
  EXPECT_TRUE(computes(first));
  EXPECT_EQ(mock->launch.count, 0);
}

TEST_F(Loading, RefusesNamesThatNoDeviceCouldHave) {
  for (const char* name : {"cpu", "", "a:b", static_cast<const char*>(nullptr)}) {
    mock->table.name = name;
    EXPECT_THAT(loading(), throws(ErrorKind::device, mock.path()));
  }
}

TEST_F(Loading, NamesAMissingLibrary) {
  const fs::path missing = mock.folder() / "missing.so";
  EXPECT_THAT([&] { load_driver(missing); }, throws(ErrorKind::device, missing));
  EXPECT_THAT(naming(), throws(ErrorKind::device, "no driver", mock.path().filename()));
}

TEST_F(Loading, NamesAFileThatIsNoLibrary) {
  const ScratchFolder folder;
  const fs::path text = folder.write("text.so", "no library");
  EXPECT_THAT([&] { load_driver(text); }, throws(ErrorKind::device, text));
}

TEST_F(Loading, NamesAMissingEntryPoint) {
  EXPECT_THAT([] { load_driver(LT_NOT_A_DRIVER); },
              throws(ErrorKind::device, LT_NOT_A_DRIVER, "lt_get_driver"));
}

TEST_F(Loading, RefusesAnotherMajorVersionWithoutCallingIt) {
  mock->table.major = 37;
  EXPECT_THAT(loading(), throws(ErrorKind::device, mock.path(), "version", "37"));
  EXPECT_EQ(mock->count_devices.count, 0);
}

TEST_F(Loading, RefusesATableThatIsTooSmall) {
  mock->table.struct_size = LT_STRUCT_SIZE(lt_driver, launch);
  EXPECT_THAT(loading(), throws(ErrorKind::device, mock.path()));
  EXPECT_EQ(mock->count_devices.count, 0);
}

TEST_F(Loading, RefusesATableWithAMissingFunction) {
  mock->table.copy = nullptr;
  EXPECT_THAT(loading(), throws(ErrorKind::device, mock.path()));
}

TEST_F(Loading, TakesTheLargerTableOfALaterMinorVersion) {
  mock->table.minor = LT_DRIVER_MINOR + 1;
  mock->table.struct_size += sizeof mock->later_function;
  EXPECT_TRUE(computes(mock.load()));
  EXPECT_GT(mock->launch.count, 0);
}

TEST_F(Loading, SaysWhyADriverHasNoDevice) {
  mock->devices = 0;
  search(mock.folder());
  EXPECT_THAT(naming(), throws(ErrorKind::device, mock.name(), "the mock is unplugged"));
}

TEST_F(Loading, SaysWhyDevicesCannotBeCounted) {
  mock->count_devices.fail_after(0);
  search(mock.folder());
  EXPECT_THAT(naming(), throws(ErrorKind::device, mock.name(), mock_complaint));
}

TEST_F(Loading, SaysWhyADeviceDoesNotOpen) {
  mock->open.fail_after(0);
  EXPECT_THAT([&] { computes(mock.load()); },
              throws(ErrorKind::device, mock.name(), mock_complaint));
}

TEST_F(Loading, SearchesTheFoldersOfTheDriverPathInOrder) {
  const ScratchFolder empty;
  const ScratchFolder later;
  later.write(mock.path().filename(), "no library");
  search(":" + empty.path().string() + "::" + mock.folder().string() + ":" + later.path().string());
  EXPECT_TRUE(computes(Device(mock.name())));
  EXPECT_GT(mock->launch.count, 0);
}

TEST_F(Loading, TakesAFileInTheDriverPath) {
  search(mock.path());
  EXPECT_TRUE(computes(Device(mock.name())));
}

TEST_F(Loading, ListsTheDevicesOfTheDriverPathAfterTheCpu) {
  search(mock.folder());
  const std::vector<Device> all = devices();
  EXPECT_EQ(all.at(0), Device());
  EXPECT_THAT(all, Contains(testing::Property(&Device::name, mock.name() + ":0")));
}

TEST_F(Loading, LooksWhereDebianPackagesPutDriversWhateverThePrefix) {
  EXPECT_THAT(naming(), throws(ErrorKind::device, " /usr/lib/lt"));
}

TEST_F(Loading, RefusesARelativeDriverPath) {
  fs::current_path(mock.folder());
  search(".");
  EXPECT_THAT(naming(), throws(ErrorKind::device, "LT_DRIVER_PATH", "absolute"));
  EXPECT_EQ(mock->count_devices.count, 0);
}

TEST_F(Loading, NeverLooksInTheWorkingDirectory) {
  fs::current_path(mock.folder());
  EXPECT_THAT(naming(), throws(ErrorKind::device, mock.name()));
  // To a shell, an empty entry means the working directory.
  search(":");
  EXPECT_THAT(naming(), throws(ErrorKind::device, mock.name()));
  const std::string bare = mock.path().filename();
  EXPECT_THAT([&] { load_driver(bare); }, testing::ThrowsMessage<Error>(HasSubstr(bare)));
  EXPECT_EQ(mock->count_devices.count, 0);
  EXPECT_TRUE(computes(load_driver("./" + bare).at(0)));
}

}  // namespace
}  // namespace lt::test

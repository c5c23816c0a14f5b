#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <lt/lt.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/child_process.h"
#include "io/file_test.h"

namespace lt::test_files {
namespace {

namespace fs = std::filesystem;

constexpr const char* access_acl = "system.posix_acl_access";
constexpr const char* default_acl = "system.posix_acl_default";
constexpr uid_t stranger = 4321;

/// An ACL by which the owner and user 1234 may read and write.
std::string acl_for_one_user(std::uint16_t group_rights = 0) {
  constexpr auto nobody = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  return bytes_of<std::uint32_t>({POSIX_ACL_XATTR_VERSION}) +
         bytes_of<posix_acl_xattr_entry>({{ACL_USER_OBJ, 6, nobody},
                                          {ACL_USER, 6, 1234},
                                          {ACL_GROUP_OBJ, group_rights, nobody},
                                          {ACL_MASK, 6, nobody},
                                          {ACL_OTHER, 0, nobody}});
}

bool set_attribute(const fs::path& path, const char* name, const std::string& value) {
  return setxattr(path.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute(const fs::path& path, const char* name) {
  std::array<char, 256> value{};
  const ssize_t length = getxattr(path.c_str(), name, value.data(), value.size());
  return length < 0 ? "" : std::string(value.data(), length);
}

struct stat facts_of(const fs::path& path) {
  struct stat facts{};
  stat(path.c_str(), &facts);
  return facts;
}

mode_t mode_of(const fs::path& path) { return facts_of(path).st_mode & ALLPERMS; }

class Permissions : public FileTest {
 protected:
  using Write = std::function<void()>;

  Write saving(std::uint64_t shard_bytes) const {
    return [=, this] { save(folder.path(), model, {.shard_bytes = shard_bytes}); };
  }

  /// Calls `check` after each kind of save into an empty folder, with a save that replaces that.
  void for_each_replacement(const std::function<void(const Write&)>& check) const {
    const Write npy = [&] { save_npy(at("a.npy"), model.at("a")); };
    const Write npz = [&] { save_npz(at("a.npz"), model); };
    for (const auto& [first, second] : {std::pair(npy, npy),
                                        {npz, npz},
                                        {saving(0), saving(0)},
                                        {saving(0), saving(4)},
                                        {saving(4), saving(0)},
                                        {saving(4), saving(4)}}) {
      for (const std::string& name : files()) fs::remove(at(name));
      first();
      check(second);
    }
  }

  /// The inode of each file, which a save would change.
  std::map<std::string, ino_t> inodes() const {
    std::map<std::string, ino_t> result;
    for (const std::string& name : files()) result[name] = facts_of(at(name)).st_ino;
    return result;
  }

  /// Runs `write` as a user who owns the folder, and is in none of our groups.
  int as_stranger(const Write& write) const {
    EXPECT_EQ(chown(folder.path().c_str(), stranger, stranger), 0);
    return wait_for(start_child([&] {
      if (setgroups(0, nullptr) != 0 || setgid(stranger) != 0 || setuid(stranger) != 0) _exit(2);
      try {
        write();
      } catch (const Error& error) {
        _exit(std::string(error.what()).find("read-only") != std::string::npos ? refused : 1);
      }
    }));
  }

  static constexpr int refused = 3;
  const NamedTensors model{{"a", tensor(std::vector{1})}, {"b", tensor(std::vector{2})}};
};

class Acls : public Permissions {
 protected:
  void SetUp() override {
    const fs::path probe = folder.write("probe", "");
    if (!set_attribute(probe, access_acl, acl_for_one_user()) ||
        !set_attribute(probe, "user.origin", "lab")) {
      GTEST_SKIP() << "the temporary folder has no ACLs or extended attributes";
    }
    fs::remove(probe);
  }
};

TEST_F(Acls, PassToTheNewFilesWithOtherAttributes) {
  for_each_replacement([&](const Write& replace) {
    for (const std::string& name : files()) {
      set_attribute(at(name), access_acl, acl_for_one_user());
      set_attribute(at(name), "user.origin", "lab");
    }
    replace();
    for (const std::string& name : files()) {
      EXPECT_EQ(attribute(at(name), access_acl), acl_for_one_user()) << name;
      EXPECT_EQ(attribute(at(name), "user.origin"), "lab") << name;
    }
  });
}

TEST_F(Acls, OfTheFolderGoToNewFilesButNotToReplacements) {
  ASSERT_TRUE(set_attribute(folder.path(), default_acl, acl_for_one_user()));
  for_each_replacement([&](const Write& replace) {
    for (const std::string& name : files()) {
      EXPECT_EQ(attribute(at(name), access_acl), acl_for_one_user()) << name;
      removexattr(at(name).c_str(), access_acl);
      chmod(at(name).c_str(), 0640);
    }
    replace();
    for (const std::string& name : files()) {
      EXPECT_EQ(attribute(at(name), access_acl), "") << name;
      EXPECT_EQ(mode_of(at(name)), 0640) << name;
    }
  });
}

TEST_F(Permissions, OfTheMostPrivateShardGoToAllNewOnes) {
  saving(4)();
  for (const std::string& name : files()) chmod(at(name).c_str(), 0644);
  chmod(at("model-00002-of-00002.safetensors").c_str(), 0600);
  saving(4)();
  for (const std::string& name : files()) {
    EXPECT_EQ(mode_of(at(name)), name.ends_with(".json") ? 0644 : 0600) << name;
  }
}

TEST_F(Permissions, ProtectAReadOnlyFileEvenFromRoot) {
  for_each_replacement([&](const Write& replace) {
    const auto before = inodes();
    for (const std::string& name : files()) {
      chmod(at(name).c_str(), 0444);
      EXPECT_THAT(replace, throws(ErrorKind::file, name, "is read-only"));
      EXPECT_EQ(inodes(), before);
      chmod(at(name).c_str(), 0644);
    }
  });
}

TEST_F(Permissions, LetALinkToAReadOnlyFileBeReplaced) {
  chmod(folder.write("blob", "cached").c_str(), 0440);
  fs::create_symlink("blob", at("model.safetensors"));
  saving(0)();
  EXPECT_EQ(contents_of(at("blob")), "cached");
  EXPECT_EQ(mode_of(at("model.safetensors")), 0640);
}

TEST_F(Permissions, KeepTheOwnerAndProtectAnothersFile) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act for several users";
  for_each_replacement([&](const Write& replace) {
    for (const std::string& name : files()) {
      ASSERT_EQ(chown(at(name).c_str(), 1234, 5678), 0);
      chmod(at(name).c_str(), 0644);
    }
    const auto before = inodes();
    EXPECT_EQ(as_stranger(replace), refused);
    EXPECT_EQ(inodes(), before);
    replace();
    for (const std::string& name : files()) {
      EXPECT_EQ(facts_of(at(name)).st_uid, 1234);
      EXPECT_EQ(facts_of(at(name)).st_gid, 5678);
    }
  });
}

TEST_F(Acls, GiveAnotherGroupNothingThatItLacked) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act for several users";
  const fs::path path = at("model.safetensors");
  saving(0)();
  ASSERT_EQ(chown(path.c_str(), stranger, 5678), 0);
  chmod(path.c_str(), 0664);
  EXPECT_EQ(as_stranger(saving(0)), 0);
  EXPECT_EQ(mode_of(path), 0644);

  ASSERT_EQ(chown(path.c_str(), stranger, 5678), 0);
  set_attribute(path, access_acl, acl_for_one_user(ACL_READ));
  EXPECT_EQ(as_stranger(saving(0)), 0);
  EXPECT_EQ(attribute(path, access_acl), acl_for_one_user());
}

}  // namespace
}  // namespace lt::test_files

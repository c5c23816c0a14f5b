#include <fcntl.h>
#include <lt/lt.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <barrier>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "io/child_process.h"
#include "io/disk/destination.h"
#include "io/file_test.h"

namespace lt::test_files {
namespace {

namespace fs = std::filesystem;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;

/// Values of `shard_bytes` for two saves: one file, or two or four shards.
constexpr std::array<std::pair<int, int>, 4> rivals{{{4, 4}, {4, 8}, {0, 4}, {0, 0}}};

class ConcurrentSaves : public FileTest {
 protected:
  static NamedTensors model(int value) {
    NamedTensors tensors;
    for (const char* name : {"a", "b", "c", "d"}) tensors.set(name, tensor(std::vector{value}));
    return tensors;
  }

  /// The value of the model that loads, or -1 for a mixture.
  int loaded_value() const {
    const NamedTensors loaded = load(folder.path());
    const int value = loaded.at("a").item<int>();
    return bits_of(loaded) == bits_of(model(value)) ? value : -1;
  }

  void save_model(int value, std::uint64_t shard_bytes) const {
    save(folder.path(), model(value), {.shard_bytes = shard_bytes});
  }

  /// `race` saves model 1 and model 2 at once, into an empty folder or over an old model.
  template <class Race>
  void expect_one_winner(Race race) const {
    for (int round = 0; round < 3; ++round) {
      for (const auto& [first, second] : rivals) {
        for (const std::string& name : files()) fs::remove(at(name));
        if (round != 0) save_model(0, round == 1 ? 0 : 4);
        race(first, second);
        const int winner = loaded_value();
        ASSERT_THAT(winner, AnyOf(1, 2));
        const int shard_bytes = winner == 1 ? first : second;
        ASSERT_EQ(files().size(), shard_bytes == 0 ? 1 : 1 + 16 / shard_bytes);
      }
    }
  }
};

TEST_F(ConcurrentSaves, OfThreadsLeaveOneModelAndNothingElse) {
  expect_one_winner([&](int first, int second) {
    std::barrier start(2);
    const auto run = [&](int value, int shard_bytes) {
      start.arrive_and_wait();
      EXPECT_NO_THROW(save_model(value, shard_bytes));
    };
    const std::jthread other(run, 1, first);
    run(2, second);
  });
}

TEST_F(ConcurrentSaves, OfProcessesLeaveOneModelAndNothingElse) {
  expect_one_winner([&](int first, int second) {
    const pid_t one = start_child([&] { save_model(1, first); });
    const pid_t two = start_child([&] { save_model(2, second); });
    EXPECT_EQ(wait_for(one), 0);
    EXPECT_EQ(wait_for(two), 0);
  });
}

TEST_F(ConcurrentSaves, NeverFailALoadNorGiveItAMixture) {
  save_model(0, 4);
  std::atomic<bool> done = false;
  const std::jthread saver([&] {
    for (int value = 1; value <= 30; ++value) EXPECT_NO_THROW(save_model(value, value % 3 * 4));
    done = true;
  });
  for (int latest = 0; !done;) {
    int value = -1;
    ASSERT_NO_THROW(value = loaded_value());
    ASSERT_GE(value, latest);
    latest = value;
  }
}

TEST_F(ConcurrentSaves, ClearAwayWhatAKilledOneLeft) {
  NamedTensors large = model(1);
  large.set("z", tensor(std::vector<int>(1000)));
  for (const bool over_a_model : {false, true}) {
    if (over_a_model) save_model(0, 4);
    // The last shard is over the limit on a file's size, and the signal for that is fatal.
    const pid_t child = start_child([&] {
      std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
      const rlimit limit{2000, 2000};
      setrlimit(RLIMIT_FSIZE, &limit);
      save(folder.path(), large, {.shard_bytes = 4});
    });
    ASSERT_EQ(wait_for(child), -SIGKILL);
    ASSERT_THAT(files(), Contains(EndsWith(".tmp")));
    if (over_a_model) {
      EXPECT_EQ(loaded_value(), 0);
    }

    save_model(2, 0);
    EXPECT_EQ(loaded_value(), 2);
    EXPECT_THAT(files(), ElementsAre("model.safetensors"));
  }
}

TEST_F(ConcurrentSaves, DoNotWaitForTheChildOfAKilledOne) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const io::Descriptor reading(ends[0]);
  const io::Descriptor writing(ends[1]);
  const pid_t saver = start_child([&] {
    close(writing.get());
    const io::Destination destination(at("model.safetensors"), {"save", Location::current()});
    // This one lives until the test closes the pipe.
    start_child([&] {
      char byte = 0;
      std::ignore = read(reading.get(), &byte, 1);
    });
    raise(SIGKILL);
  });
  ASSERT_EQ(wait_for(saver), -SIGKILL);
  save_model(1, 0);
  EXPECT_THAT(files(), ElementsAre("model.safetensors"));
}

TEST_F(ConcurrentSaves, DoNotWaitForTheHostsOwnLockOnTheFolder) {
  const io::Descriptor opened(open(folder.path().c_str(), O_RDONLY));
  ASSERT_EQ(flock(opened.get(), LOCK_EX), 0);
  save_model(1, 4);
  EXPECT_EQ(loaded_value(), 1);
}

}  // namespace
}  // namespace lt::test_files

#include <gmock/gmock.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <latch>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "batcher.h"
#include "http/refusal.h"

namespace serve {
namespace {

using embed::TokenIds;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::SizeIs;
using ::testing::Throws;
using Lengths = std::vector<std::size_t>;

constexpr std::int64_t poison = -1;

TokenIds text(std::size_t length, std::int64_t id = 0) {
  TokenIds ids(length, id);
  return ids;
}

/// The model embeds a text as its first id. It is busy until `release`, so that what a test
/// submits before then is all in the queue at once.
class Batching : public ::testing::Test {
 protected:
  void start(const Limits& limits = {}) {
    batcher.emplace([this](std::span<const TokenIds> batch) { return model(batch); }, limits,
                    counters);
    submit({text(1)});
    entered.wait();
  }

  std::future<Rows> submit(const std::vector<TokenIds>& texts) {
    if (!batcher) throw std::logic_error("not started");
    return batcher->submit(texts);
  }

  void finish() {
    if (!released.try_wait()) released.count_down();
    batcher.reset();
  }

  void TearDown() override {
    finish();
    EXPECT_EQ(counters.queue.waiting, 0);
  }

  std::vector<float> model(std::span<const TokenIds> batch) {
    if (counters.queue.batches == 0) {
      entered.count_down();
      released.wait();
      return {0};
    }
    std::vector<float> values;
    Lengths lengths;
    for (const TokenIds& ids : batch) {
      if (ids.front() == poison) throw std::runtime_error("poison");
      values.push_back(ids.front());
      lengths.push_back(ids.size());
    }
    batches.push_back(lengths);
    return values;
  }

  std::latch entered{1};
  std::latch released{1};
  std::vector<Lengths> batches;
  Counters counters;
  std::optional<Batcher> batcher;
};

TEST_F(Batching, JoinsLikeLengthsAcrossRequestsAndKeepsEachOnesOrder) {
  start();
  auto first = submit({text(5, 1), text(200, 2), text(7, 3)});
  auto second = submit({text(210, 4), text(6, 5)});
  finish();
  EXPECT_THAT(batches, ElementsAre(Lengths{5, 7, 6}, Lengths{210, 200}));
  EXPECT_EQ(first.get(), (Rows{{1}, {2}, {3}}));
  EXPECT_EQ(second.get(), (Rows{{4}, {5}}));
  EXPECT_EQ(counters.padding_tokens, 3 + 10);
}

TEST_F(Batching, BoundsTheRowsOfABatch) {
  start();
  submit(std::vector(33, text(2)));
  finish();
  EXPECT_THAT(batches, ElementsAre(SizeIs(32), SizeIs(1)));
}

TEST_F(Batching, BoundsThePaddedTokensOfABatchButRunsAnyText) {
  start({.batch_tokens = 100});
  submit({text(30), text(30), text(34), text(101)});
  finish();
  EXPECT_THAT(batches, ElementsAre(Lengths{30, 30}, Lengths{34}, Lengths{101}));
}

TEST_F(Batching, LetsASmallRequestPassALargeOne) {
  start({.batch_tokens = 100});
  submit(std::vector(3, text(100)));
  submit({text(3)});
  finish();
  EXPECT_THAT(batches, ElementsAre(Lengths{100}, Lengths{3}, Lengths{100}, Lengths{100}));
}

TEST_F(Batching, FailsOnlyTheRequestThatTheModelFailsOn) {
  start();
  auto before = submit({text(4, 1)});
  auto bad = submit({text(4, poison), text(300)});
  auto after = submit({text(4, 2), text(100, 3)});
  finish();
  EXPECT_EQ(before.get(), Rows{{1}});
  EXPECT_THROW(bad.get(), std::runtime_error);
  EXPECT_EQ(after.get(), (Rows{{2}, {3}}));
  EXPECT_EQ(std::ranges::count(batches, Lengths{300}), 0) << "nobody waits for it any more";
}

TEST_F(Batching, RefusesWhatTheQueueHasNoRoomFor) {
  start({.queue_tokens = 10});
  auto accepted = submit({text(6, 1)});
  EXPECT_THAT([&] { submit({text(2), text(3)}); }, Throws<Refusal>(Field(&Refusal::status, 429)));
  EXPECT_THAT([&] { submit({text(11)}); }, Throws<Refusal>(Field(&Refusal::status, 400)))
      << "trying again would not help";
  auto last = submit({text(4, 2)});
  finish();
  EXPECT_EQ(accepted.get(), Rows{{1}});
  EXPECT_EQ(last.get(), Rows{{2}});
}

}  // namespace
}  // namespace serve

#pragma once

// MPI neither compares its arguments between ranks, nor lets one rank tell the others of an error.
// So before each collective, every rank announces what it is about to do, or why it cannot. All see
// the same announcements, and therefore all go ahead or all throw.

#include <lt/error.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/primitives/collective.h"

namespace lt::ranks {

struct Announcement {
  enum class State : std::uint8_t {
    ready,     ///< For a collective or a vote.
    finished,  ///< With a call, in which nothing has failed.
    failed,
    ended,
  };

  static Announcement of(const ir::Collective& collective, const ir::TensorType& operand,
                         const ir::TensorType& result);
  static Announcement of_failure(const Error& error);

  void set_text(std::string_view words) { text[words.copy(text.data(), text.size() - 1)] = '\0'; }

  State state = State::ready;
  ErrorKind failure = ErrorKind::device;
  bool is_in_function = false;
  bool vote = false;
  std::int64_t signature = 0;
  std::int64_t elements = 0;  ///< Of the larger of the operand and the result.
  /// For a collective of rows: those of this rank's shard, and of all shards together.
  std::int64_t own_rows = 0, all_rows = 0;
  /// The failure's message, or else the collective in words, which must be the same on all ranks.
  std::array<char, 456> text{};
};

/// Whether some ranks have finished a call while others go on. That is in order if any is in lazy
/// code, where each collective is a call. Those that go on must then announce theirs again.
bool is_interlude(std::span<const Announcement> all);

/// Why the ranks cannot go ahead, given each one's announcement.
std::optional<Error> objection_to(std::span<const Announcement> all);

}  // namespace lt::ranks

#include "device/ranks/announcement.h"

#include <algorithm>
#include <climits>
#include <string>

#include "ir/size/layout.h"

namespace lt::ranks {

Announcement Announcement::of(const ir::Collective& collective, const ir::TensorType& operand,
                              const ir::TensorType& result) {
  using enum ir::CollectiveKind;
  const bool gathers = collective.kind == all_gather;
  const ir::TensorType& whole = gathers ? result : operand;
  Announcement own{.signature = collective.signature, .elements = ir::product(whole.shape).value()};
  if (gathers || collective.kind == reduce_scatter) {
    own.own_rows = (gathers ? operand : result).shape[0].value();
    own.all_rows = whole.shape[0].value();
  }
  std::string words(name_of(collective.kind));
  if (gathers) {
    ir::TensorType row = whole;
    row.shape.erase(row.shape.begin());
    words += " of rows of " + to_string(row);
  } else {
    words += " of " + to_string(whole);
  }
  if (collective.kind == broadcast) words += " from rank " + std::to_string(collective.root);
  own.set_text(words);
  return own;
}

Announcement Announcement::of_failure(const Error& error) {
  Announcement own{.state = State::failed, .failure = error.kind()};
  own.set_text(error.what());
  return own;
}

bool is_interlude(std::span<const Announcement> all) {
  return std::ranges::count(all, Announcement::State::finished, &Announcement::state) != 0 &&
         !std::ranges::all_of(all, &Announcement::is_in_function);
}

std::optional<Error> objection_to(std::span<const Announcement> all) {
  using State = Announcement::State;
  const auto name = [&](const Announcement& one) {
    return "rank " + std::to_string(&one - all.data());
  };
  const auto text = [](const Announcement& one) { return std::string(one.text.data()); };
  std::int64_t rows = 0;
  for (const Announcement& one : all) {
    if (one.state == State::failed)
      return Error(one.failure, name(one) + " has failed: " + text(one));
    rows += one.own_rows;
  }
  for (const Announcement& one : all) {
    if (one.state == State::ended) return Error(ErrorKind::device, name(one) + text(one));
  }
  if (is_interlude(all)) return std::nullopt;
  for (const Announcement& one : all) {
    if (one.text != all[0].text) {
      return Error(ErrorKind::shape, "the ranks must agree, but rank 0 has " + text(all[0]) +
                                         " and " + name(one) + " has " + text(one));
    }
    if (one.signature != all[0].signature) {
      return Error(ErrorKind::shape,
                   "the ranks must agree, but rank 0 and " + name(one) +
                       " differ in the operation, or in the types or shapes of their tensors");
    }
  }
  for (const Announcement& one : all) {
    if (one.all_rows != rows) {
      return Error(ErrorKind::shape,
                   "the ranks have " + std::to_string(rows) + " rows together, but " + name(one) +
                       " expects " + std::to_string(one.all_rows) +
                       ": a first size that differs between ranks must be a symbol");
    }
    if (one.elements > INT_MAX) {
      return Error(ErrorKind::bound, "a collective may have at most " + std::to_string(INT_MAX) +
                                         " elements, but got " + std::to_string(one.elements));
    }
  }
  return std::nullopt;
}

}  // namespace lt::ranks

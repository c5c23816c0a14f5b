#pragma once

// What reverse-mode differentiation goes back through. The recorded graph will not do, since an
// evaluation drops a value's inputs, and the body of a gradient may evaluate at any time.

#include <functional>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "ir/graph/expr.h"
#include "record/value.h"

namespace lt::record {

/// The gradients of one number with respect to some values. An empty one stands for zeros.
using Cotangents = std::vector<std::optional<ir::Expr>>;

/// The nodes that depend on the watched values, in the order of recording. It follows those of one
/// trace, or of lazy code. A body inside that shows only as the node that it becomes.
class Tape {
 public:
  /// One node, or else several with a `pullback` that stands in for their rules.
  struct Entry {
    std::vector<ValueRef> inputs;
    ValueRef node{};
    /// With a pullback. They only identify values, whose addresses it must keep from being reused.
    std::vector<const Value*> outputs{};
    std::function<Cotangents(const Cotangents& of_outputs)> pullback{};
    /// Whether it has a collective. A gradient passes through that on all ranks if it does on one,
    /// even where none of a rank's own values leads there or onwards.
    bool communicates = false;
  };

  Tape();

  TraceId trace() const { return trace_; }
  const std::vector<Entry>& entries() const { return entries_; }
  bool follows(const Value& value) const { return followed_.contains(&value); }

  void watch(ValueRef value);
  /// Does nothing unless it follows one of the inputs, or the entry communicates.
  void add(Entry entry);
  /// Removes the entries from this position on. Their outputs stay followed.
  std::vector<Entry> take_from(std::size_t position);

 private:
  friend class TapeScope;

  TraceId trace_;
  std::shared_ptr<TapeOwner> owner_ = std::make_shared<TapeOwner>(nullptr);
  std::vector<ValueRef> watched_;
  std::vector<Entry> entries_;
  std::unordered_set<const Value*> followed_;
};

/// While one lives, what this thread records goes on the tape, as on those of the scopes around it.
class TapeScope {
 public:
  explicit TapeScope(Tape& tape) : tape_(&tape), enclosing_(std::exchange(context().tapes, this)) {
    *tape.owner_ = &context();
  }
  TapeScope(const TapeScope&) = delete;
  TapeScope& operator=(const TapeScope&) = delete;
  ~TapeScope() {
    *tape_->owner_ = nullptr;
    context().tapes = enclosing_;
  }

  Tape& tape() const { return *tape_; }
  const TapeScope* enclosing() const { return enclosing_; }

 private:
  Tape* tape_;
  const TapeScope* enclosing_;
};

/// Whether a tape of this thread follows the value.
bool is_followed(const Value& value);

/// Puts a node that has just been recorded on the tapes that follow one of its inputs.
void add_to_tapes(const ValueRef& node);

/// Throws if an open tape of another thread follows the value, as it would miss this thread's work.
void require_own_thread(const Value& value);

/// Throws if the value is about to leave the graph, so that its gradient would be lost.
void require_unfollowed(const Value& value, std::string_view what);

}  // namespace lt::record

// In the generated source, instruction 3 becomes the variable `v3`, and `a3` is the index that its
// form gives at the start of the row.

#include "device/gpu/codegen/loop_source.h"

#include <algorithm>
#include <set>
#include <utility>

#include "device/gpu/codegen/dialect.h"
#include "device/gpu/codegen/expression.h"
#include "device/gpu/codegen/types.h"

namespace lt::gpu {
namespace {

/// Ranks are padded to a multiple of this with extents of 1, so that they share kernels.
constexpr int kAxesAtOnce = 4;
/// A lane sums blocks of this many elements before it adds them to its total, which keeps long sums
/// accurate.
constexpr int kBlock = 64;
/// A row's lanes are combined in two rounds, of at most this many each.
constexpr int kFan = 16;
static_assert(kFan * kFan >= kMostGroupSize);

constexpr std::string_view kLanes = R"(const i32 lanes = 1 << lane_bits;
const i32 rows_in_group = GROUP_SIZE >> lane_bits;
const i32 lane_step = across ? rows_in_group : 1;
const i32 lane = ITEM / lane_step & (lanes - 1);
const i32 slot = across ? ITEM & (rows_in_group - 1) : ITEM >> lane_bits;
const i32 first_lane = ITEM - lane * lane_step;
)";

std::string value(int id) { return id == LT_NONE ? "" : cat("v", id); }

class LoopWriter {
 public:
  LoopWriter(const Loop& loop, int stage) : loop_(&loop), stage_(stage) {}

  LoopSource write(int most_parameters) && {
    if (unrolled() && !loop_->has_row) {
      write_unrolled_points();
    } else {
      write_position();
      write_body();
    }
    source_.numbers_in_table =
        kMostFixedParameters + std::ssize(source_.buffers) + std::ssize(source_.numbers) >
        most_parameters;
    source_.text = header() + body_ + "}\n";
    return std::move(source_);
  }

  LoopSource write_epilogue(int result, int type) && {
    result_ = result;
    write_body();
    std::string declarations;
    std::string names;
    for (const auto& [kind, name] : parameters()) {
      declarations += cat(", ", kind, " ", name);
      names += cat(", ", name);
    }
    source_.text =
        cat("#define EPILOGUE_PARAMETERS ", declarations, "\n#define EPILOGUE_ARGUMENTS ", names,
            "\nFUNCTION void epilogue(i64 point, ", traits(type).bits,
            " element EPILOGUE_PARAMETERS) {\n", body_, "}\n");
    return std::move(source_);
  }

 private:
  const Loop::Step& step(int id) const { return loop_->steps[id]; }
  std::string_view bits(int id) const { return traits(step(id).type).bits; }
  bool unrolled() const { return stage_ == kUnrolledLoop; }
  bool whole() const { return stage_ == kWholeLoop || unrolled(); }
  void line(const auto&... pieces) { body_ += cat(pieces..., "\n"); }

  std::string number(lt_number next) {
    source_.numbers.push_back(next);
    return cat("n", source_.numbers.size() - 1);
  }

  /// An unrolled loop has the commonest strides and offsets in its text.
  std::string stride(lt_number next) {
    const bool is_plain = next.argument == LT_NONE && (next.value == 0 || next.value == 1);
    return unrolled() && is_plain ? cat(next.value) : number(next);
  }

  /// The types and names of the parameters from the status on.
  std::vector<std::pair<std::string, std::string>> parameters() const {
    std::vector<std::pair<std::string, std::string>> all;
    if (source_.checks) all = {{"GLOBAL u32*", "status"}, {"i64", "first_check"}};
    for (std::size_t i = 0; i < buffers_.size(); ++i)
      all.emplace_back(cat("GLOBAL ", buffers_[i].second, "*"), cat("b", i));
    if (source_.numbers_in_table) {
      all.emplace_back("GLOBAL const i64*", "table");
    } else {
      for (std::size_t i = 0; i < source_.numbers.size(); ++i) all.emplace_back("i64", cat("n", i));
    }
    return all;
  }

  std::string header() const {
    std::string text = "KERNEL void run(i64 first_group, i64 count";
    if (loop_->has_row) text += ", i64 length, i64 lane_bits, i64 across";
    if (!whole()) text += ", i64 parts, i64 span, GLOBAL u64* partials";
    for (const auto& [kind, name] : parameters()) text += cat(", ", kind, " ", name);
    text += ") {\n";
    for (std::size_t i = 0; source_.numbers_in_table && i < source_.numbers.size(); ++i)
      text += cat("const i64 n", i, " = table[", i, "];\n");
    for (const std::string_view type : shared_)
      text += cat("SHARED ", type, " shared_", type, "[GROUP_SIZE];\n");
    return text;
  }

  void write_body() {
    write_forms();
    if (unrolled()) write_held_loads();
    for (int level = 0; level <= loop_->levels && (whole() || level <= stage_); ++level)
      write_level(level);
    if (whole() || stage_ > loop_->levels) write_work_per_row();
  }

  /// Each point has a scope inside that of the one before, so all loads come before any store.
  void write_unrolled_points() {
    line("const bool live = point < count;");
    write_forms();
    for (int id = 0; id < std::ssize(loop_->steps); ++id) {
      if (is_direct_load(step(id))) write_value(id);
    }
    const std::string loads = std::exchange(body_, {});
    for (int id = 0; id < std::ssize(loop_->steps); ++id) {
      if (!is_direct_load(step(id)) && !is_effect(step(id))) write_value(id);
    }
    write_work_per_row();
    const std::string rest = std::exchange(body_, {});
    for (int i = 0; i < kUnrolledPoints; ++i) {
      line("{\nconst i64 point = (GROUP * ", kUnrolledPoints, " + ", i, ") * GROUP_SIZE + ITEM;");
      body_ += loads;
    }
    for (int i = 0; i < kUnrolledPoints; ++i) line(rest, "}");
  }

  void open_held_elements() {
    line("#pragma unroll\nfor (i32 e = 0; e < ", kHeldElements, "; ++e) {");
    line("const i64 j = lane + e * lanes;");
  }

  void write_held_loads() {
    held_ = loop_->reduced_loads();
    for (const int id : held_) line(bits(id), " held", id, "[", kHeldElements, "];");
    open_held_elements();
    for (const int id : held_) line("held", id, "[e] = j < end ? ", place(id), " : 0;");
    line("}");
  }

  void write_position() {
    if (!loop_->has_row) return line("const i64 point = POSITION;\nif (point >= count) return;");
    body_ += kLanes;
    const bool in_parts = !whole() && stage_ <= loop_->levels;
    line("const i64 point = ", in_parts ? "GROUP / parts" : "GROUP", " * rows_in_group + slot;");
    // Work-items beyond the last row cannot return, since they must reach the barriers.
    line("const bool live = point < count;");
    if (!in_parts) return line("const i64 begin = 0, end = live ? length : 0;");
    line("const i64 part = GROUP % parts, begin = part * span;");
    line("const i64 end = live ? LESSER(length, begin + span) : 0;");
  }

  /// Each access computes its own index. Which accesses could share one depends on the shapes, and
  /// the text must not.
  void write_forms() {
    std::vector<int> users;
    for (int id = 0; id < std::ssize(loop_->steps); ++id) {
      if (step(id).form == LT_NONE || reads_result(id)) continue;
      users.push_back(id);
      line("i64 a", id, " = ", stride(loop_->form(step(id).form).back()), ";");
    }
    const int rank = loop_->outer_rank();
    const auto advance = [&](int axis, std::string_view coordinate) {
      for (const int id : users) {
        const lt_number distance =
            axis < rank ? loop_->form(step(id).form)[axis] : lt_number{0, LT_NONE};
        line("a", id, " += ", coordinate, " * ", stride(distance), ";");
      }
    };
    line("i64 rest = point;");
    const int padded_rank = (std::max(rank - 1, 0) / kAxesAtOnce * kAxesAtOnce) + kAxesAtOnce;
    for (int axis = (unrolled() ? rank : padded_rank) - 1; axis > 0; --axis) {
      const std::string extent = number(axis < rank ? loop_->extents[axis] : lt_number{1, LT_NONE});
      line(unrolled() ? "{" : cat("if (", extent, " != 1) {"));
      line("const i64 outer = quotient(rest, ", extent, "), p = rest - outer * ", extent, ";");
      advance(axis, "p");
      line("rest = outer;\n}");
    }
    advance(0, "rest");
  }

  std::string form_value(int id) {
    if (!step(id).varies) return cat("a", id);
    return cat("a", id, " + j * ", stride(loop_->form(step(id).form)[loop_->outer_rank()]));
  }

  std::string place(int id) {
    const std::pair buffer(step(id).buffer, bits(id));
    const auto position = std::ranges::find(buffers_, buffer) - buffers_.begin();
    if (position == std::ssize(buffers_)) {
      buffers_.push_back(buffer);
      source_.buffers.push_back(buffer.first);
    }
    const int index = step(id).operands[0];
    return cat("b", position, "[", form_value(id),
               index == LT_NONE ? "" : " + " + get(step(index).type, value(index)), "]");
  }

  std::string is_active(int id) const {
    const std::string predicate = step(id).predicate == LT_NONE ? "1" : value(step(id).predicate);
    const bool may_be_spare = (loop_->has_row || unrolled()) && !step(id).varies;
    return cat(may_be_spare ? "live && " : "", predicate);
  }

  bool reads_result(int id) const {
    return step(id).opcode == LT_OP_LOAD && step(id).buffer == result_;
  }

  std::string definition(int id) {
    const Loop::Step& self = step(id);
    const auto [a, b, c] = self.operands;
    if (reads_result(id)) return cat(is_active(id), " ? element : 0");
    if (std::ranges::count(held_, id) != 0) return cat("held", id, "[e]");
    switch (self.opcode) {
      case LT_OP_CONSTANT: return number(self.immediate);
      case LT_OP_INDEX: return form_value(id);
      case LT_OP_LOAD: return cat(is_active(id), " ? ", place(id), " : 0");
      default:
        return expression(self.opcode, self.type, step(a).type, value(a), value(b), value(c));
    }
  }

  void write_value(int id) { line("const ", bits(id), " v", id, " = ", definition(id), ";"); }

  void write_effect(int id) {
    const auto [a, b, c] = step(id).operands;
    if (step(id).opcode == LT_OP_STORE)
      return line("if (", is_active(id), ") ", place(id), " = v", b, ";");
    source_.checks = true;
    line("if (", is_active(id), " && !v", a, ") report(status, first_check + ",
         number(step(id).immediate), ", ", b == LT_NONE ? "0" : get(step(b).type, value(b)), ");");
  }

  void write_start(int id, const std::string& total) {
    line(bits(id), " ", total, " = ", identity(step(id).opcode, step(id).type), ";");
  }

  void write_combine(int id, const std::string& total, const std::string& next) {
    line(total, " = ", combined(step(id).opcode, step(id).type, total, next), ";");
  }

  void write_level(int level) {
    for (int id = 0; id < std::ssize(loop_->steps); ++id) {
      const Loop::Step& self = step(id);
      if (self.level == level && !self.varies && !is_effect(self) && !is_reduction(self))
        write_value(id);
    }
    const std::vector<int> work = loop_->work_of_pass(level);
    std::vector<int> reductions = work;
    std::erase_if(reductions, [&](int id) { return !is_reduction(step(id)); });
    for (const int id : reductions) write_start(id, value(id));
    const bool runs_pass = whole() || stage_ == level;
    if (runs_pass && !work.empty()) write_pass(work, reductions);
    for (const int id : reductions) {
      if (!runs_pass) {
        line("for (i64 p = lane; live && p < parts; p += lanes) {");
        line("const ", bits(id), " next = ", partial(id, "p"), ";");
        write_combine(id, value(id), "next");
        line("}");
      }
      write_group_reduction(id);
      if (stage_ == level) line("if (live && lane == 0) ", partial(id, "part"), " = v", id, ";");
    }
  }

  std::string partial(int id, std::string_view part) const {
    const auto earlier = std::ranges::count_if(std::span(loop_->steps).first(id), is_reduction);
    return cat("partials[(", earlier, " * count + point) * parts + ", part, "]");
  }

  /// Writes one pass over the row. Values that vary along it are computed again in each pass that
  /// needs them.
  void write_pass(const std::vector<int>& work, const std::vector<int>& reductions) {
    if (unrolled()) {
      open_held_elements();
      line("if (j < end) {");
      write_element(work, "v");
      return line("}\n}");
    }
    line("for (i64 j = begin + lane; j < end;) {");
    for (const int id : reductions) write_start(id, cat("block", id));
    line("for (const i64 stop = LESSER(end, j + ", kBlock, " * lanes); j < stop; j += lanes) {");
    write_element(work, "block");
    line("}");
    for (const int id : reductions) write_combine(id, value(id), cat("block", id));
    line("}");
  }

  /// Writes a pass's work on element `j`. The totals are the variables that begin with `total`.
  void write_element(const std::vector<int>& work, std::string_view total) {
    const std::vector<bool> needed = loop_->needed_by(work);
    for (int id = 0; id < std::ssize(needed); ++id) {
      if (needed[id]) write_value(id);
    }
    for (const int id : work) {
      if (is_effect(step(id))) {
        write_effect(id);
      } else {
        write_combine(id, cat(total, id), value(step(id).operands[0]));
      }
    }
  }

  void write_group_reduction(int id) {
    if (!shared_.insert(bits(id)).second) line("BARRIER;");
    body_ +=
        lane_reduction_source(step(id).opcode, step(id).type, value(id), cat("shared_", bits(id)));
  }

  void write_work_per_row() {
    const std::vector<int> work = loop_->work_per_row();
    if (work.empty()) return;
    const auto all_lanes_load = [&](const Loop::Step& s) {
      return s.opcode == LT_OP_LOAD && !loop_->moves(s);
    };
    // Other lanes may have yet to load what the first is about to overwrite.
    if (loop_->has_row && std::ranges::any_of(loop_->steps, all_lanes_load))
      line("GLOBAL_BARRIER;");
    if (loop_->has_row) line("if (lane != 0) return;");
    for (const int id : work) write_effect(id);
  }

  const Loop* loop_;
  int stage_;
  int result_ = LT_NONE;   ///< In an epilogue, the buffer whose element it is given.
  std::vector<int> held_;  ///< The loads whose elements stay in registers.
  LoopSource source_;
  std::string body_;
  std::vector<std::pair<int, std::string_view>> buffers_;  ///< With the type of the elements.
  std::set<std::string_view> shared_;                      ///< The types of the group's arrays.
};

}  // namespace

LoopSource write_loop(const Loop& loop, int stage, int most_parameters) {
  return LoopWriter(loop, stage).write(most_parameters);
}

LoopSource write_epilogue(const Loop& loop, int result, int type) {
  return LoopWriter(loop, kWholeLoop).write_epilogue(result, type);
}

std::string_view lanes_source() { return kLanes; }

// It takes two fixed rounds, because PoCL is slow to compile a barrier inside a loop.
std::string lane_reduction_source(int reduction, int type, const std::string& name,
                                  const std::string& shared) {
  const std::string take_in = cat(
      name, " = ", combined(reduction, type, name, shared + "[first_lane + l * lane_step]"), ";\n");
  const std::string publish = cat(shared, "[ITEM] = ", name, ";\n");
  return cat(publish, "BARRIER;\nif (lane < ", kFan, ") {\n",                          //
             "for (i32 l = lane + ", kFan, "; l < lanes; l += ", kFan, ") ", take_in,  //
             publish, "}\nBARRIER;\n", name, " = ", shared, "[first_lane];\n",         //
             "for (i32 l = 1; l < LESSER(lanes, ", kFan, "); ++l) ", take_in);
}

}  // namespace lt::gpu

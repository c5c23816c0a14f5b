#pragma once

#include <xbyak/xbyak.h>
#include <optional>

#include <array>
#include <cstdint>

#include "ir/loop/loop_program.h"

namespace lt::kernels {

/// Emits what one instruction of a loop program does, and hides how AVX2 and AVX-512 differ.
///
/// `i64` and `f64` have 64-bit lanes, and all else 32-bit ones: a boolean is 0 or -1, a narrow
/// integer is extended, and a half is its bits. In *wide* code, which has 64-bit lanes, the others
/// fill half a register. A result may be in the register of any operand.
/// rax, rcx, rdx, k2 and the first `kTemporaries` vectors are changed freely; rsi points at scratch
/// memory, of which the first `kOwnBytes` are this class's.
class Assembler : public Xbyak::CodeGenerator {
 public:
  using Vector = Xbyak::Xmm;
  static constexpr int kTemporaries = 2;
  static constexpr int kOwnBytes = 192;

  Assembler(bool avx512, bool wide);

  static int lane_bytes(DType type) { return size_of(type) == 8 ? 8 : 4; }
  static bool has_vector_op(const lt_instruction& step, DType source, bool avx512);
  static bool has_i64_op(const lt_instruction& step);

  int vector_bytes() const { return avx512_ ? 64 : 32; }
  int lanes() const { return vector_bytes() / (wide_ ? 8 : 4); }
  bool is_wide() const { return wide_; }
  int vector_count() const { return avx512_ ? 32 : 16; }
  /// Returns register `index` at the width that holds all lanes of `type`. With `narrow` it is an
  /// xmm register, for a value that all lanes share.
  Vector vector(int index, DType type, bool narrow = false) const;

  /// Stores the constants in scratch memory. Its code must run before any other from this class.
  void set_up_constants();

  /// Emits an element-wise instruction. `source` is the type of its first operand.
  void vector_op(const lt_instruction& step, DType source, const Vector& out,
                 const std::array<Vector, 3>& in);
  /// Combines `x` into the accumulator `total`, lane by lane.
  void accumulate(const lt_instruction& reduction, const Vector& total, const Vector& x);
  /// Reduces all lanes of `total` into its first, and clobbers register `spare`.
  void reduce_lanes(const lt_instruction& reduction, const Vector& total, int spare);

  /// These load one element into all lanes, and store the first lane.
  void broadcast(DType type, const Vector& out, const Xbyak::RegExp& address);
  void store_first(DType type, const Xbyak::RegExp& address, const Vector& x);

  /// Sets the mask for a loop's tail: the first rax lanes, at least one, become the active ones.
  void set_tail();
  /// out = x in the active lanes, and `other` in the rest.
  void blend_tail(DType type, const Vector& out, const Vector& x, const Vector& other);
  /// With `tail`, these touch the memory of active lanes alone. The address may use rax.
  void load(DType type, const Vector& out, const Xbyak::RegExp& address, bool tail);
  void store(DType type, const Xbyak::RegExp& address, const Vector& x, bool tail);

  /// Strided accesses, for code that is not wide. The 32-bit elements start at rax and are rcx
  /// bytes apart, and rax ends up past them. With AVX-512, only tails and `load_backwards` are
  /// supported.
  void load_strided(const Vector& out, bool tail);
  void load_backwards(const Vector& out);  ///< A whole vector, where rcx is -4.
  void store_strided(const Vector& x, bool tail);

  /// A gather, for wide code. It reads elements of 32 or 64 bits at rdx + `offsets` + `positions`,
  /// where `offsets` count bytes and the optional `positions` count elements. Lanes that the
  /// optional `condition` or the tail masks off get 0.
  void gather(DType type, const Vector& out, const Xbyak::RegExp& offsets,
              const std::optional<Vector>& positions, const std::optional<Vector>& condition,
              bool tail);
  /// Jumps to `none` unless an active lane of `holds` is false. Otherwise rax is that lane of
  /// `value`.
  void find_failure(const Vector& holds, const Vector& value,
                    const std::optional<Vector>& condition, bool tail, const Xbyak::Label& none);

  /// These move one element between memory and rcx, where it has the same form as in a lane.
  void load_scalar(DType type, const Xbyak::RegExp& address);
  void store_scalar(DType type, const Xbyak::RegExp& address);
  /// An instruction with an `i64` operand or result, from values in memory into rcx.
  void i64_op(const lt_instruction& step, DType source, const std::array<Xbyak::RegExp, 3>& in);

 private:
  enum class Constant : std::uint8_t { sign, one, real_one, bf16_bias, bf16_nan };

  /// Predicates of vcmpps. Their low three bits are those of vpcmpd.
  static constexpr std::uint8_t kUnordered = 0x03;
  static std::uint8_t predicate_for(int opcode);

  static Vector like(const Vector& model, int index);
  static Vector sized(int index, int bytes);
  /// Loads the tail's mask into the first temporary, and returns that.
  Vector tail_mask(DType type);
  Vector constant(Constant which, const Vector& into);
  void arithmetic(int opcode, bool real, const Vector& out, const Vector& a, const Vector& b);
  void compare(int opcode, bool real, const Vector& out, const Vector& a, const Vector& b);
  void select(const Vector& out, const Vector& condition, const Vector& a, const Vector& b);
  void fused_multiply_add(const Vector& out, const std::array<Vector, 3>& in);
  void convert(DType type, DType source, const Vector& out, const Vector& x);
  void round_to_bf16(const Vector& out, const Vector& x);
  /// The low 16 bits of each lane, side by side in a temporary of half the width.
  Vector pack_words(const Vector& x);

  void wide_op(const lt_instruction& step, DType source, const Vector& out,
               const std::array<Vector, 3>& in);
  void f64_arithmetic(int opcode, const Vector& out, const std::array<Vector, 3>& in);
  void i64_arithmetic(int opcode, const Vector& out, const Vector& a, const Vector& b);
  void i64_arithmetic_in_avx2(int opcode, const Vector& out, const Vector& a, const Vector& b);
  void wide_compare(int opcode, bool real, const Vector& out, const Vector& a, const Vector& b);
  void wide_convert(DType type, DType source, const Vector& out, const Vector& x);
  void take_low_halves(const Vector& out, const Vector& x);

  void copy_tail_bytes(std::size_t element_bytes, bool to_memory);
  void copy_strided_tail(bool to_memory);
  void i64_convert(DType type, DType source, const Xbyak::RegExp& x);
  void i64_divide(bool quotient, const Xbyak::RegExp& a, const Xbyak::RegExp& b);

  /// Where this class keeps things in scratch memory.
  static constexpr int kBounceAt = 0, kTailMaskAt = 64, kTailCountAt = 96, kConstantsAt = 128,
                       kWideSignAt = 160;

  bool avx512_;
  bool wide_;
};

}  // namespace lt::kernels

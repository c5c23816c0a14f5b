// What ONNX Runtime's tools write into language models.

#include "onnx/operators/attention.h"
#include "onnx/operators/common.h"
#include "onnx/operators/quantized_tensor.h"

namespace lt::onnx {
namespace {

/// The first `count` numbers of each row, whose bytes hold them from their lowest bits on.
Tensor unpacked(const Tensor& bytes, int bits, const Dim& count) {
  if (bytes.dtype() != u8)
    fail(ErrorKind::type,
         "packed numbers must be u8, but got " + std::string(to_string(bytes.dtype())));
  require_rank(bytes, 1, max_rank - 1);
  if (bits == 8) return bytes.narrow(-1, 0, count);
  const Tensor fields =
      (bytes.to(i32).unsqueeze(-1) >> (arange(8 / bits) * bits).to(i32)) & ((1 << bits) - 1);
  return fields.to(u8).flatten(-2).narrow(-1, 0, count);
}

/// The zero point of packed codes that come without one.
Tensor middle_code(int bits) { return full({}, 1 << (bits - 1), u8); }

std::int64_t block_size_of(const Call& call, std::optional<std::int64_t> otherwise = {}) {
  const std::int64_t block = call.integer("block_size", otherwise);
  if (block < 1)
    fail(ErrorKind::value, "the block size must be positive, but got " + std::to_string(block));
  return block;
}

/// What `make` gives for these inputs. If they are constants, then so is that.
QuantizedTensor weight_from(const Call& call, std::initializer_list<std::size_t> inputs,
                            QuantizedTensor (*make)(const Call&)) {
  std::optional<frontend::OutsideTrace> outside;
  if (std::ranges::all_of(inputs,
                          [&](std::size_t i) { return !call.has(i) || call.value(i).is_constant; }))
    outside.emplace();
  QuantizedTensor weight = make(call);
  weight.set_sources(call, inputs);
  return weight;
}

/// `MatMulNBits` pads each row to whole blocks, and its zero points to whole bytes.
QuantizedTensor matrix_of(const Call& call) {
  const auto bits = static_cast<int>(call.integer("bits", 4));
  const std::int64_t block = block_size_of(call);
  const Dim rows = call.integer("N");
  const Dim columns = call.integer("K");
  const Dim blocks = (columns + (block - 1)) / block;
  const auto fields = [&](std::size_t i, const Dim& room, const Dim& count) {
    return unpacked(call[i].reshape({rows, (room * bits + 7) / 8}), bits, count);
  };
  Tensor zero = middle_code(bits);
  if (call.has(3))
    zero =
        is_floating(call[3].dtype()) ? call[3].reshape({rows, blocks}) : fields(3, blocks, blocks);
  QuantizedTensor weight(fields(1, blocks * block, columns), call[2].reshape({rows, blocks}), zero,
                         1, block);
  weight.bits = bits;
  return weight;
}

/// `accuracy_level` only allows less accuracy. How much of that to use is for `lt::Precision` to
/// say.
Values low_bit_product(const Call& call) {
  if (call.has(4))
    fail(ErrorKind::unsupported, "its input g_idx, which reorders the columns, is not supported");
  call.refuse_inputs_from(6);
  const QuantizedTensor weight = weight_from(call, {1, 2, 3}, matrix_of);
  if (const std::optional<Quantized> packed = weight.packed(call.model()))
    return linear(call[0], *packed, call.optional(5));
  return linear(call[0], weight.dequantized(), call.optional(5));
}

/// The codes of `GatherBlockQuantized` have a narrow type, or else are packed along their rows.
QuantizedTensor table_of(const Call& call) {
  const std::int64_t axis = axis_in(call.integer("quantize_axis", 1), call[0].rank());
  const int narrow_bits = call.value(0).narrow_bits;
  const int bits = narrow_bits != 0 ? narrow_bits : static_cast<int>(call.integer("bits", 4));
  Tensor codes = call[0];
  std::optional<Tensor> zero = call.optional(3);
  if (narrow_bits == 0) {
    if (bits < 8 && axis != codes.rank() - 1)
      fail(ErrorKind::unsupported, "packed codes must be quantised along their last axis");
    codes = unpacked(codes, bits, codes.dim(-1) * (8 / bits));
    zero = zero ? unpacked(*zero, bits, call[2].dim(-1)) : middle_code(bits);
  }
  QuantizedTensor table(codes, call[2], zero, axis, block_size_of(call, 128));
  table.bits = bits;
  return table;
}

Values low_bit_gather(const Call& call) {
  call.refuse_inputs_from(4);
  return weight_from(call, {0, 2, 3}, table_of)
      .gathered(axis_in(call.integer("gather_axis", 0), call[0].rank()), call[1], call.model());
}

Values rotary_embedding(const Call& call) {
  call.refuse_inputs_from(4);
  if (call.real("scale", 1) != 1)
    fail(ErrorKind::unsupported, "a scale other than 1 is not supported");
  const bool is_merged = call[0].rank() == 3;
  const std::int64_t heads = call.integer("num_heads", 0);
  const std::int64_t turned = call.integer("rotary_embedding_dim", 0);
  if (is_merged && turned > 0 && heads == 0)
    fail(ErrorKind::format, "with rotary_embedding_dim, it needs num_heads");
  const Tensor x =
      is_merged ? split_heads(call[0], heads > 0 ? heads : call[0].dim(2) / (call[2].dim(-1) * 2))
                : call[0];
  require_rank(x, 4);
  // A single position is that of the first token.
  const Tensor positions =
      call[1].rank() < 2 ? call[1].reshape({1, 1}) + arange(x.dim(2)) : call[1];
  frontend::require_equal(positions.dim(-1), x.dim(2), "there must be a position for each token");
  const auto table = [&](std::size_t i) {
    return embedding(call[i], positions).narrow(-1, 0, (turned > 0 ? turned : x.dim(3)) / 2);
  };
  const Tensor y = rotated(x, table(2), table(3), call.flag("interleaved"));
  return is_merged ? merge_heads(y) : y;
}

/// The inputs of `GroupQueryAttention`.
enum GroupedInput : std::uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastKeys,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kSinks,
  kGroupedInputs,
};

/// The query, the key and the value in heads. They may all lie in the first input.
std::vector<Tensor> grouped_operands(const Call& call) {
  const Dim heads = call.integer("num_heads");
  const Dim shared = call.integer("kv_num_heads");
  if (!call.has(kKey) && !call.has(kValue))
    return split_heads(call[kQuery], heads + shared * 2)
        .split_with_sizes({heads, shared, shared}, 1);
  return {split_heads(call[kQuery], heads), split_heads(call[kKey], shared),
          split_heads(call[kValue], shared)};
}

/// A first prompt counts on from the first of the positions, whatever the others are.
Tensor given_positions(const Call& call, const Dim& tokens) {
  const Tensor given = call[kPositions];
  require_rank(given, 2);
  return where(call[kTotalLength].reshape({}) == tokens, given[0][0] + arange(tokens), given);
}

/// A cache of `length` tokens: each example's past, then `now` at its `places`, then zeros.
Tensor extended(const std::optional<Tensor>& past, const Tensor& now, const Tensor& places,
                const Tensor& past_lengths, const Dim& length) {
  const Tensor kept = past ? where(along(arange(length), 2, 4) < along(past_lengths, 0, 4),
                                   padded(*past, {0, 0}, {length - past->dim(2), 0}), 0)
                           : zeros({now.dim(0), now.dim(1), length, now.dim(3)}, now.dtype());
  return scatter(kept, 2, places.unsqueeze(1).unsqueeze(3).expand(now.shape()), now);
}

/// `attention` with the scores in memory, for a soft cap or for a sink: one more score in each
/// softmax, which has no value.
Tensor attend_in_steps(const Call& call, const std::vector<Tensor>& operands, const Tensor& places,
                       const AttentionOptions& options) {
  const Tensor query = widened(operands[0]);
  const Dim keys = operands[1].dim(2);
  Tensor scores = matmul(query, for_each_head(widened(operands[1]), query).transpose(2, 3));
  scores = options.scale ? scores * options.scale->value()
                         : scores * rsqrt(full({}, query.dim(3)).to(f32));
  if (const double cap = call.real("softcap", 0); cap > 0) scores = tanh(scores / cap) * cap;
  if (options.mask) scores = scores + *options.mask;
  const Tensor place = places.unsqueeze(1).unsqueeze(3);
  const Tensor age = place - arange(keys);
  scores =
      where(options.window ? (age >= 0) & (age < *options.window) : age >= 0, scores, -kInfinity);
  if (call.has(kSinks) || call.integer("smooth_softmax", 0) == 1) {
    const Tensor sinks = call.has(kSinks) ? along(call[kSinks].to(f32), 1, 4) : zeros({});
    scores = cat({scores, sinks.expand(part_of(scores.shape(), 0, 3, {1}))}, 3);
  }
  const Tensor y =
      matmul(softmax(scores, -1).narrow(3, 0, keys), for_each_head(widened(operands[2]), query));
  return where(place <= along(call[kLastKeys], 0, 4), y, 0).to(operands[0].dtype());
}

/// The new tokens are the last of each example. Only a first prompt may be shorter than its
/// tensor, and is then padded at its end.
Values grouped_attention(const Call& call) {
  call.refuse_inputs_from(kGroupedInputs);
  std::vector<Tensor> operands = grouped_operands(call);
  const Dim tokens = operands[0].dim(2);
  const Tensor lengths = call[kLastKeys].reshape({operands[0].dim(0)}).to(i64) + 1;
  const Tensor past_lengths = relu(lengths - tokens);
  const Tensor places = past_lengths.unsqueeze(1) + arange(tokens);
  if (call.flag("do_rotary")) {
    const Tensor positions = call.has(kPositions) ? given_positions(call, tokens) : places;
    const Tensor cosines = embedding(call[kCosines], positions);
    const Tensor sines = embedding(call[kSines], positions);
    for (const std::size_t i : {0, 1})
      operands[i] = rotated(operands[i], cosines, sines, call.flag("rotary_interleaved"));
  }
  // A past that already has room for the new tokens keeps its size.
  const Dim total = call.count(kTotalLength);
  const Dim past = call.has(kPastKey) ? call[kPastKey].dim(2) : 0;
  const auto require_total_within = [&](const Dim& most, std::string_view expectation) {
    frontend::require_equal(max(total, most), most, expectation);
  };
  require_total_within(past + tokens,
                       "the total length must not exceed the past and the new tokens");
  if (call.has(kBias))
    require_total_within(call[kBias].dim(-1), "the total length must not exceed that of the bias");
  const Dim length = max(total, past);
  operands[1] = extended(call.optional(kPastKey), operands[1], places, past_lengths, length);
  operands[2] = extended(call.optional(kPastValue), operands[2], places, past_lengths, length);

  AttentionOptions options{.causal = Causal::bottom_right,
                           .key_lengths = lengths,
                           .query_lengths = lengths - past_lengths};
  if (call.has(kBias)) options.mask = padded(call[kBias], {0}, {length - call[kBias].dim(-1)});
  if (const double scale = call.real("scale", 0); scale != 0) options.scale = scale;
  if (const std::int64_t window = call.integer("local_window_size", -1); window == 0) {
    fail(ErrorKind::value, "local_window_size must be positive, or -1 for none, but got 0");
  } else if (window > 0) {
    options.window = window;
  }
  const bool needs_scores =
      call.real("softcap", 0) > 0 || call.has(kSinks) || call.integer("smooth_softmax", 0) == 1;
  const Tensor y = needs_scores ? attend_in_steps(call, operands, places, options)
                                : attention(operands[0], operands[1], operands[2], options);
  return {merge_heads(y), operands[1], operands[2]};
}

constexpr std::array kOperators = {
    Operator{"com.microsoft.GatherBlockQuantized", low_bit_gather,
             "bits=2|4|8 block_size gather_axis quantize_axis"},
    Operator{"com.microsoft.GroupQueryAttention", grouped_attention,
             "num_heads kv_num_heads scale softcap local_window_size do_rotary=0|1 "
             "rotary_interleaved=0|1 smooth_softmax=-1|0|1 qk_output=0"},
    Operator{"com.microsoft.MatMulNBits", low_bit_product,
             "K N bits=2|4|8 block_size accuracy_level=0|1|2|3|4"},
    Operator{"com.microsoft.RotaryEmbedding", rotary_embedding,
             "interleaved num_heads rotary_embedding_dim scale is_packed_batching=0"},
};

}  // namespace

std::span<const Operator> language_model_operators() { return kOperators; }

}  // namespace lt::onnx

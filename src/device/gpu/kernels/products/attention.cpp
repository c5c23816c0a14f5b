// Attention and its gradient in memory that is linear in the length. A group owns a tile of
// queries, or of keys, and goes through the tiles of the other kind. It computes each tile of
// scores again wherever it is needed, and keeps a running softmax.
//
// The gradient takes three kernels. The first finds each query's softmax statistics, and the mean
// of its weights' gradients. The second gives the queries' gradients, and the third the others.
// None of them needs an atomic, so the results are repeatable.

#include <algorithm>

#include "device/gpu/codegen/parameters.h"
#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {
namespace {

constexpr std::string_view kTiles = R"(
// The extra column spreads the rows of a tile over the memory banks.
#define STEP (TILE + 1)
// A group computes this many columns of its result. Further ones take more groups.
#define WIDTH (2 * TILE)

// Each work-item has some elements of a tile, at (r, c). `e` counts them.
#define FOR_OWN(columns)                                                                          \
  _Pragma("unroll 8") for (i32 e = 0; e < TILE * (columns) / GROUP_SIZE; ++e)                     \
    for (i32 r = (u32)(e * GROUP_SIZE + ITEM) / (columns), c = (u32)(e * GROUP_SIZE + ITEM) % (columns), \
             once = 1; once; once = 0)
#define OWN(name, columns)                    \
  NUMBER name[TILE * (columns) / GROUP_SIZE]; \
  FOR_OWN(columns) name[e] = 0
#define FOR_ROWS for (i32 r = ITEM; r < TILE; r += GROUP_SIZE)

#define AT(x, head, token, column) \
  READ(x, x##_offset + example * x##_example + (head) * x##_head + (token) * x##_token + (column) * x##_column)
// Zero beyond the example's tokens and the operand's columns.
#define PADDED(x, head, token, tokens, column) \
  ((token) < (tokens) && (column) < x##_width ? AT(x, head, token, column) : 0)

// Adds the dot products of the queries from `top` on in x with the keys from `first_key` on in y.
#define ADD_DOTS(dots, x, y)                                                          \
  for (i64 done = 0; done < x##_width; done += TILE) {                                \
    BARRIER;                                                                          \
    FOR_OWN(TILE) {                                                                   \
      staged[r * STEP + c] = PADDED(x, head, top + r, own_queries, done + c);         \
      staged[(TILE + r) * STEP + c] = PADDED(y, kv_head, first_key + r, own_keys, done + c); \
    }                                                                                 \
    BARRIER;                                                                          \
    for (i32 t = 0; t < TILE; ++t) {                                                  \
      FOR_OWN(TILE) dots[e] = fma(staged[r * STEP + t], staged[(TILE + c) * STEP + t], dots[e]); \
    }                                                                                 \
  }

// Adds `factor`, an expression in r and t, times the tokens of x from `first` on. Where a query
// `skips_hidden` keys, their factor of 0 must not make NaN of a token that is not finite.
#define ADD_WEIGHTED(totals, factor, skips_hidden, x, x_head, first, tokens)                   \
  {                                                                                            \
    BARRIER;                                                                                   \
    FOR_OWN(WIDTH) staged[r * WIDTH + c] = PADDED(x, x_head, first + r, tokens, first_column + c); \
    BARRIER;                                                                                   \
    OWN(block, WIDTH);                                                                         \
    for (i32 t = 0; t < TILE; ++t) {                                                           \
      FOR_OWN(WIDTH) block[e] = fma(factor, staged[t * WIDTH + c], block[e]);                  \
    }                                                                                          \
    FOR_OWN(WIDTH) {                                                                           \
      const i64 last = top + r + lead - first;                                                 \
      totals[e] += skips_hidden && block[e] != block[e]                                        \
          ? weighted_sum(weights + r * STEP, staged + c, window > 0 ? last - window + 1 : 0, last) \
          : block[e];                                                                          \
    }                                                                                          \
  }
FUNCTION NUMBER weighted_sum(LOCAL const NUMBER* weights, LOCAL const NUMBER* column, i64 first, i64 last) {
  NUMBER total = 0;
#pragma unroll 1
  for (i64 t = GREATER(first, 0); t <= LESSER(last, TILE - 1); ++t) total = fma(weights[t], column[t * WIDTH], total);
  return total;
}

#if HAS_MASK
#define MASKED(score, i, j) ((score) + AT(mask, head, i, j))
#else
#define MASKED(score, i, j) (score)
#endif
#define SEES(i, j)                      \
  ((i) < own_queries && (j) < own_keys && \
   (!causal || ((j) <= (i) + lead && (window == 0 || (i) + lead - (j) < window))))
#define FIND_SCORES(scores)                                                    \
  OWN(scores, TILE);                                                           \
  ADD_DOTS(scores, query, key)                                                 \
  FOR_OWN(TILE) scores[e] = SEES(top + r, first_key + c)                       \
      ? MASKED(scores[e] * GET(scale), top + r, first_key + c) : (NUMBER)-INFINITY

#if HAS_LENGTHS
#define LENGTH(which, all) lengths[lengths_offset + example * lengths_example + (which) * lengths_column]
#else
#define LENGTH(which, all) (all)
#endif
// Finds the group's columns, its tile of `tokens`, its head of `all_heads` and its example.
#define LOCATE(first_token, tokens, own_head, all_heads)                                    \
  const i64 tiles = (tokens + TILE - 1) / TILE;                                             \
  const i64 tile = quotient(GROUP, chunks), first_column = (GROUP - tile * chunks) * WIDTH; \
  const i64 slice = quotient(tile, tiles), first_token = (tile - slice * tiles) * TILE;     \
  const i64 example = quotient(slice, all_heads), own_head = slice - example * all_heads;   \
  const i64 own_queries = LENGTH(0, queries), own_keys = LENGTH(1, keys);                   \
  const i64 lead = causal == 2 ? own_keys - own_queries : 0
// Goes through the tiles of keys of which a query from `top` on sees any.
#define FOR_KEY_TILES                                                                      \
  const i64 kv_head = quotient(head, sharers);                                             \
  const i64 end = top >= own_queries ? 0 : causal ? LESSER(own_keys, top + TILE + lead) : own_keys; \
  for (i64 first_key = causal && window > 0 ? GREATER(top + lead - window + 1, 0) : 0;     \
       first_key < end; first_key += TILE)

#define SHIFT_FOR(peak) ((peak) == -INFINITY ? 0 : (peak))
// For each query: its shift, the inverse of its sum, and the mean of its weights' gradients.
#define STATISTIC(i, which) statistics[((example * heads + head) * queries + (i)) * 3 + (which)]
// Puts a tile's weights into `weights`, and the gradients of its dot products into `slopes`.
#define FIND_GRADIENTS                                                                     \
  FIND_SCORES(scores);                                                                     \
  OWN(dots, TILE);                                                                         \
  ADD_DOTS(dots, gradient, value)                                                          \
  BARRIER;                                                                                 \
  FOR_OWN(TILE) {                                                                          \
    const i64 i = LESSER(top + r, queries - 1);                                            \
    const bool exists = top + r < queries && first_key + c < keys;                         \
    const NUMBER weight = exp(scores[e] - STATISTIC(i, 0)) * STATISTIC(i, 1);              \
    weights[r * STEP + c] = exists ? weight : 0;                                           \
    slopes[r * STEP + c] = exists ? weight * ((dots[e] - STATISTIC(i, 2)) * GET(scale)) : 0; \
  }
// Stores the group's columns of a result [example, tokens, heads, width] that begins at `start`.
#define STORE(element, start, first_token, tokens, own_head, all_heads, width)                  \
  FOR_OWN(WIDTH) {                                                                              \
    if (first_token + r < tokens && first_column + c < width)                                   \
      result[start + ((example * tokens + first_token + r) * all_heads + own_head) * width +    \
             first_column + c] = PUT(element);                                                  \
  }
)";

// With STATISTICS it is the gradient's first kernel, and otherwise attention itself.
constexpr std::string_view kRunningSoftmax = R"(
KERNEL void run(i64 first_group, i64 chunks, PARAMETERS) {
  SHARED NUMBER staged[2 * TILE * STEP];
  SHARED NUMBER weights[TILE * STEP];
  SHARED NUMBER peaks[TILE];
  SHARED NUMBER decays[TILE];
  SHARED NUMBER sums[TILE];
#if STATISTICS
  SHARED NUMBER means[TILE];
  FOR_ROWS means[r] = 0;
#else
  OWN(totals, WIDTH);
#endif
  LOCATE(top, queries, head, heads);
  FOR_ROWS {
    peaks[r] = -INFINITY;
    sums[r] = 0;
  }
  FOR_KEY_TILES {
    FIND_SCORES(scores);
#if STATISTICS
    OWN(dots, TILE);
    ADD_DOTS(dots, gradient, value)
#endif
    BARRIER;
    FOR_OWN(TILE) weights[r * STEP + c] = scores[e];
    BARRIER;
    FOR_ROWS {
      NUMBER peak = peaks[r];
      for (i32 t = 0; t < TILE; ++t) peak = GREATER(weights[r * STEP + t], peak);
      decays[r] = exp(peaks[r] - SHIFT_FOR(peak));
      peaks[r] = peak;
    }
    BARRIER;
    FOR_OWN(TILE) weights[r * STEP + c] = exp(scores[e] - SHIFT_FOR(peaks[r]));
#if STATISTICS
    FOR_OWN(TILE) staged[r * STEP + c] = dots[e];
    BARRIER;
    FOR_ROWS {
      NUMBER block = 0;
      for (i32 t = 0; t < TILE; ++t) block = fma(weights[r * STEP + t], staged[r * STEP + t], block);
      means[r] = means[r] * decays[r] + block;
    }
#else
    FOR_OWN(WIDTH) totals[e] *= decays[r];
    ADD_WEIGHTED(totals, weights[r * STEP + t], causal, value, kv_head, first_key, own_keys)
#endif
    FOR_ROWS {
      NUMBER block = 0;
      for (i32 t = 0; t < TILE; ++t) block += weights[r * STEP + t];
      sums[r] = sums[r] * decays[r] + block;
    }
  }
  BARRIER;
#if STATISTICS
  for (i32 r = ITEM; r < TILE && top + r < queries; r += GROUP_SIZE) {
    const NUMBER inverse = sums[r] == 0 ? 0 : 1 / sums[r];
    STATISTIC(top + r, 0) = SHIFT_FOR(peaks[r]);
    STATISTIC(top + r, 1) = inverse;
    STATISTIC(top + r, 2) = sums[r] == 0 ? 0 : means[r] / sums[r];
  }
#else
  STORE(sums[r] == 0 ? 0 : totals[e] / sums[r], 0, top, queries, head, heads, value_width)
#endif
}
)";

constexpr std::string_view kQueryGradient = R"(
KERNEL void run(i64 first_group, i64 chunks, PARAMETERS) {
  SHARED NUMBER staged[2 * TILE * STEP];
  SHARED NUMBER weights[TILE * STEP];
  SHARED NUMBER slopes[TILE * STEP];
  LOCATE(top, queries, head, heads);
  OWN(totals, WIDTH);
  FOR_KEY_TILES {
    FIND_GRADIENTS
    ADD_WEIGHTED(totals, slopes[r * STEP + t], false, key, kv_head, first_key, keys)
  }
  STORE(totals[e], 0, top, queries, head, heads, query_width)
}
)";

constexpr std::string_view kKeyAndValueGradients = R"(
KERNEL void run(i64 first_group, i64 chunks, PARAMETERS) {
  SHARED NUMBER staged[2 * TILE * STEP];
  SHARED NUMBER weights[TILE * STEP];
  SHARED NUMBER slopes[TILE * STEP];
  LOCATE(first_key, keys, kv_head, kv_heads);
  OWN(of_keys, WIDTH);
  OWN(of_values, WIDTH);
  // Each turn takes a tile of the queries that see these keys, in one of the heads that share them.
  const i64 begin = causal ? GREATER(first_key - lead, 0) : 0;
  const i64 turns = (GREATER(queries - begin, 0) + TILE - 1) / TILE * sharers;
  for (i64 turn = 0; turn < turns; ++turn) {
    const i64 band = quotient(turn, sharers), top = begin + band * TILE;
    const i64 head = kv_head * sharers + turn - band * sharers;
    FIND_GRADIENTS
    ADD_WEIGHTED(of_keys, slopes[t * STEP + r], false, query, head, top, queries)
    ADD_WEIGHTED(of_values, weights[t * STEP + r], false, gradient, head, top, queries)
  }
  STORE(of_keys[e], key_start, first_key, keys, kv_head, kv_heads, key_width)
  STORE(of_values[e], value_start, first_key, keys, kv_head, kv_heads, value_width)
}
)";

/// The kernels of one launch of attention, or of its gradient.
class Attention {
 public:
  Attention(Device& device, const PrimitiveArgs& args, bool has_mask, bool has_lengths)
      : device_(&device),
        type_(args.type),
        // Four tiles must fit into the 32 KiB of local memory that every device has.
        tile_(args.type == LT_F64 ? 16 : 32),
        query_(&args.operands.at(0)),
        value_(&args.operands.at(2)) {
    parameters.define("TILE", tile_);
    parameters.define("HAS_MASK", has_mask ? 1 : 0);
    parameters.define("HAS_LENGTHS", has_lengths ? 1 : 0);
    add("query", *query_);
    add("key", args.operands[1]);
    add("value", *value_);
    if (has_mask) add("mask", args.operands[3]);
    parameters.number("heads", query_->sizes[1]);
    parameters.number("queries", query_->sizes[2]);
    parameters.number("kv_heads", value_->sizes[1]);
    parameters.number("keys", value_->sizes[2]);
    parameters.number("sharers", query_->sizes[1] / std::max<std::int64_t>(value_->sizes[1], 1));
    parameters.number("scale", args.attribute("scale"));
    parameters.number("causal", args.attribute("causal"));
    parameters.number("window", has_lengths ? args.attribute("window") : 0);
    parameters.buffer("result", "BITS", args.result());
  }

  /// Adds an operand [examples, heads, tokens, width].
  void add(std::string_view name, const Operand& x) {
    parameters.input(name, x.type, x.buffer);
    parameters.number(cat(name, "_offset"), x.offset);
    parameters.number(cat(name, "_example"), x.strides[0]);
    parameters.number(cat(name, "_head"), x.strides[1]);
    parameters.number(cat(name, "_token"), x.strides[2]);
    parameters.number(cat(name, "_column"), x.strides[3]);
    parameters.number(cat(name, "_width"), x.sizes[3]);
  }

  void run_on_queries(std::string_view kernel, std::int64_t width) const {
    run(kernel, *query_, width);
  }
  void run_on_keys(std::string_view kernel, std::int64_t width) const {
    run(kernel, *value_, width);
  }

  Parameters parameters;

 private:
  /// Runs a group for each tile of that operand's tokens, and each chunk of so many columns.
  void run(std::string_view kernel, const Operand& owner, std::int64_t width) const {
    const std::int64_t chunks = divide_up(width, 2 * tile_);
    const std::int64_t groups =
        owner.sizes[0] * owner.sizes[1] * divide_up(owner.sizes[2], tile_) * chunks;
    if (groups == 0) return;
    Arguments arguments = parameters.arguments();
    arguments.insert(arguments.begin(), chunks);
    device_->run(*device_->compile(cat(element_macros(type_), parameters.macros(), kTiles, kernel)),
                 groups, arguments);
  }

  Device* device_;
  int type_;
  std::int64_t tile_;
  const Operand* query_;
  const Operand* value_;
};

}  // namespace

void run_attention(Device& device, const PrimitiveArgs& args) {
  const Operand& last = args.operands.back();
  const bool has_lengths = last.type == LT_I64;
  Attention attention(device, args, args.operands.size() == (has_lengths ? 5 : 4), has_lengths);
  attention.parameters.define("STATISTICS", 0);
  if (has_lengths) {
    attention.parameters.buffer("lengths", "const i64", last.buffer);
    attention.parameters.number("lengths_offset", last.offset);
    attention.parameters.number("lengths_example", last.strides[0]);
    attention.parameters.number("lengths_column", last.strides[1]);
  }
  attention.run_on_queries(kRunningSoftmax, args.operands[2].sizes[3]);
}

void run_attention_gradient(Device& device, const PrimitiveArgs& args) {
  const Operand& query = args.operands[0];
  const Operand& key = args.operands[1];
  Attention attention(device, args, args.operands.size() == 5, /*has_lengths=*/false);
  Operand gradient = args.operands.back();
  std::swap(gradient.strides[1], gradient.strides[2]);
  attention.add("gradient", gradient);
  const std::int64_t rows = product(std::span(query.sizes).first(3));
  const Scratch statistics =
      rows == 0 ? Scratch() : device.allocate(rows * 3 * traits(widened(args.type)).bytes);
  attention.parameters.define("STATISTICS", 1);
  attention.parameters.buffer("statistics", "NUMBER", statistics.get());
  attention.parameters.number("key_start", product(query.sizes));
  attention.parameters.number("value_start", product(query.sizes) + product(key.sizes));
  attention.run_on_queries(kRunningSoftmax, 1);
  attention.run_on_queries(kQueryGradient, query.sizes[3]);
  attention.run_on_keys(kKeyAndValueGradients, std::max(key.sizes[3], gradient.sizes[3]));
}

}  // namespace lt::gpu

#pragma once

// A quantised matrix is a few ordinary tensors, its *planes*. In each, sixteen rows lie side by
// side and make a *panel*, so that a vector has a row in each lane and a product needs no sums
// across lanes. Rows are padded to whole panels, and columns to *chunks* of 32.
//
// The codes are `i32` [panels, chunks, bits, 16]. A chunk is eight *steps* of four columns, one in
// each byte of a word. Codes of 5 or 6 bits are split into a field of their low 4 bits, whose words
// come first, and a field of the rest. A field of f bits takes f words, and step s lies in word
// s % f, from bit f * (s / f) of each byte on. The other planes are [panels, count, 16].

#include "ir/graph/expr.h"

namespace lt::ir {

inline constexpr std::int64_t kPanelRows = 16;
inline constexpr std::int64_t kChunkColumns = 32;

/// As in `lt::QuantizedParts`.
struct QuantizedFormat {
  std::int64_t rows = 0, columns = 0;
  std::int64_t bits = 8, group = 32, groups_per_scale = 1;
  bool has_zero_points = false, has_offsets = false, has_factors = false;
  bool transposed = false;  ///< Of a product: see `prim::quantized_matmul`.
  auto fields() {
    return ir::fields({{"rows", &rows},
                       {"columns", &columns},
                       {"bits", &bits},
                       {"group", &group},
                       {"groups_per_scale", &groups_per_scale},
                       {"has_zero_points", &has_zero_points},
                       {"has_offsets", &has_offsets},
                       {"has_factors", &has_factors},
                       {"transposed", &transposed}});
  }

  /// Where each plane is in the list of them, or -1. The codes and the scales come first.
  struct Places {
    int zero_points, offsets, scale_factors, offset_factors, count;
  };
  Places places() const {
    int next = 2;
    const auto place = [&](bool exists) { return exists ? next++ : -1; };
    return {place(has_zero_points), place(has_offsets), place(has_factors),
            place(has_factors && has_offsets), next};
  }
};

/// The planes of `u8` [rows, columns] codes, and of any [rows, count] numbers.
Expr pack_codes(const Expr& codes, std::int64_t bits);
Expr pack_numbers(const Expr& numbers);
/// And back.
Expr unpack_codes(const Expr& plane, const QuantizedFormat& format);
Expr unpack_numbers(const Expr& plane, std::int64_t rows);

/// The planes for an `f32` matrix, with `bf16` scales. The format has neither offsets nor factors.
std::vector<Expr> quantized(const Expr& matrix, const QuantizedFormat& format);
/// The `f32` matrix, or those of its rows that the one-dimensional `indices` name.
Expr dequantized(Operands planes, const QuantizedFormat& format);
Expr dequantized_rows(Operands planes, const QuantizedFormat& format, const Expr& indices);

}  // namespace lt::ir

namespace lt::prim {

/// (x, planes...) with `QuantizedFormat`: the `f32` [m, columns] x times the matrix's transpose. If
/// `transposed`, x is [m, rows], and is multiplied by the matrix itself.
extern const ir::Primitive quantized_matmul;

}  // namespace lt::prim

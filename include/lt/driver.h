/* All that a device driver sees of lt: a table of functions, and the plain data that they take.
 * docs/drivers.md walks through writing one.
 *
 * A struct that may grow begins with its size, as LT_STRUCT_SIZE gives it. A minor version only
 * appends fields and enumerators, and a reader looks at no field beyond that size. */
#ifndef LT_DRIVER_H
#define LT_DRIVER_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { LT_DRIVER_MAJOR = 1, LT_DRIVER_MINOR = 1 };

/* Unlike sizeof, this leaves out padding in which a later field could hide. */
#define LT_STRUCT_SIZE(type, last_field) \
  (offsetof(type, last_field) + sizeof(((type*)0)->last_field))

/* Element types. A boolean is one byte that holds 0 or 1. */
typedef enum lt_type {
  LT_BOOL,
  LT_U8,
  LT_I8,
  LT_I16,
  LT_I32,
  LT_I64,
  LT_F16,
  LT_BF16,
  LT_F32,
  LT_F64
} lt_type;

/* The operands are called a, b and c. They have the instruction's type unless the comment says
 * otherwise. Arithmetic is on LT_I32, LT_I64, LT_F32 and LT_F64 alone. Integers wrap. Each
 * floating-point instruction rounds once, to nearest even, and keeps subnormals, as far as the
 * device can. An index is LT_I64, or LT_I32 on a device whose indices have 32 bits. */
typedef enum lt_opcode {
  /* Any type. */
  LT_OP_CONSTANT, /* The low bits of `immediate`. */
  LT_OP_LOAD,     /* buffer[form + a]; a is an index and optional. 0 where inactive. */
  LT_OP_STORE,    /* buffer[form + a] = b; a is an index and optional. The type is that of b. */
  LT_OP_SELECT,   /* a ? b : c; a is LT_BOOL. */
  LT_OP_CAST,     /* Converts a. The narrow integers convert to and from LT_I32 alone, the half
                     types to and from LT_F32 alone. Reals truncate to integers, and give the
                     lowest integer if that does not fit. Anything but 0 is true. */

  LT_OP_INDEX,   /* The value of `form`, as an index. */
  LT_OP_CHECK,   /* Where the LT_BOOL a is false, reports `immediate` and the integer b in the
                    launch's status. The launch goes on. */
  LT_OP_BITCAST, /* The bits of a, whose type has the same size. */

  /* Integers and reals. */
  LT_OP_NEG,
  LT_OP_ABS,
  LT_OP_ADD,
  LT_OP_SUB,
  LT_OP_MUL,
  LT_OP_DIV, /* Integers truncate, and give 0 for b = 0. */
  LT_OP_REM, /* Has the sign of a. Integers give 0 for b = 0. */
  LT_OP_MIN, /* a < b ? a : b */
  LT_OP_MAX, /* a > b ? a : b */

  /* Integers and reals to LT_BOOL. */
  LT_OP_EQ,
  LT_OP_NE,
  LT_OP_LT,
  LT_OP_LE,

  /* Integers, and the first three booleans too. b is in [0, width) for the shifts. */
  LT_OP_AND,
  LT_OP_OR,
  LT_OP_XOR,
  LT_OP_SHL,
  LT_OP_SHR, /* Keeps the sign. */

  /* Reals. */
  LT_OP_FMA,   /* a * b + c */
  LT_OP_SCALE, /* a * 2^b, for |a| in [1/2, 2] and a whole b in [-200, 200]. LT_F32 alone. */
  LT_OP_SQRT,
  LT_OP_FLOOR,
  LT_OP_CEIL,
  LT_OP_TRUNC,
  LT_OP_ROUND, /* Ties to even. */
  LT_OP_EXP,
  LT_OP_LOG,
  LT_OP_TANH,
  LT_OP_ERF,
  LT_OP_EXP2,
  LT_OP_LOG2,
  LT_OP_LOG10,
  LT_OP_SIN,
  LT_OP_COS,
  LT_OP_TAN,
  LT_OP_ASIN,
  LT_OP_ACOS,
  LT_OP_ATAN,
  LT_OP_SINH,
  LT_OP_COSH,
  LT_OP_ERFC,
  LT_OP_ATAN2,
  LT_OP_POW, /* Integers too, where a negative b gives 0 unless a is 1 or -1. */

  /* Integers and reals: a over the whole row, in any order. The last two give NaN if any a is. */
  LT_OP_REDUCE_SUM,
  LT_OP_REDUCE_PROD,
  LT_OP_REDUCE_MIN,
  LT_OP_REDUCE_MAX
} lt_opcode;

/* Marks an operand, a predicate, a buffer, a form or an argument that is absent. */
enum { LT_NONE = -1 };

/* A number that is known when the kernel is compiled, or else is one of a launch's arguments. */
typedef struct lt_number {
  int64_t value; /* Used if `argument` is LT_NONE. */
  int64_t argument;
} lt_number;

/* Defines one value. Operands and predicates are the positions of earlier instructions. */
typedef struct lt_instruction {
  int32_t opcode; /* lt_opcode */
  int32_t type;   /* lt_type */
  int32_t operands[3];
  int32_t predicate; /* Where this LT_BOOL is false, a load, store or check does nothing at all. */
  int32_t buffer;
  int32_t form;
  lt_number immediate;
} lt_instruction;

/* A fused kernel: the instructions, run at every point of a box with `rank` axes.
 *
 * Form f is an affine function of the point p, in elements. With t = forms + f * (rank + 1), it is
 * t[0] * p[0] + ... + t[rank - 1] * p[rank - 1] + t[rank]. Any of t may be negative.
 *
 * If `has_row` is set, the last axis is the row. A value varies along the row if its form has a
 * stride there other than the constant 0, or if an operand or predicate does; a reduction does not.
 * What does not vary runs once per row, even an empty one. A reduction may use earlier ones.
 *
 * No two points store to one place, and a point loads no place that another stores to. Two buffers
 * may be the same memory, so a point loads before it stores, and a row before its own stores. */
typedef struct lt_loop_program {
  size_t struct_size;
  int32_t rank;
  int32_t has_row;
  const lt_number* extents;
  int32_t form_count;
  const lt_number* forms;
  int32_t instruction_count;
  const lt_instruction* instructions;
} lt_loop_program;

/* A failed LT_OP_CHECK. If several fail, any one of them. */
typedef struct lt_status {
  int64_t check; /* LT_NONE while none has failed. */
  int64_t value;
} lt_status;

/* What is too large for a loop. Results are row-major. `type` is that of the result. Each comment
 * ends with the names of the primitive's attributes. Those of version 1.0 also have them by
 * position, in `settings`, `value` and `option`. */
typedef enum lt_primitive_kind {
  /* Reals. ([batch..., m, k], [batch..., k, n]) -> [batch..., m, n] */
  LT_MATMUL,
  /* Reals. ([batch, channels, h, w], [filters, channels / groups, kh, kw]) -> [batch, filters, oh,
   * ow]. A cross-correlation with zero padding. `settings` has the stride, the padding and the
   * dilation, each in height and width, and `value` is the number of groups.
   * Attributes: stride, padding, dilation, groups. */
  LT_CONVOLUTION,
  /* Reals. (query [b, heads, q, d], key [b, kv, k, d], value [b, kv, k, e], and perhaps an additive
   * mask [b, heads, q, k]) -> [b, q, heads, e]. Head h reads h / (heads / kv). `value` has the bits
   * of the scale. If `option` is 1, query i sees keys 0 to i, and if it is 2, keys 0 to i + k - q.
   * One that sees only -inf gives 0. Attributes: scale, causal. */
  LT_ATTENTION,
  /* Any type. (LT_I64 positions, source), both dense and of one shape. The result already has its
   * old contents. Each element of the source in turn is combined into it at its position, which is
   * in range, as the lt_combine `option` says. Sums and products may take any order.
   * Attribute: combine. */
  LT_SCATTER,
  /* The arithmetic types. (x) -> running sums along the last dimension, or products if `option` is
   * 1, in any association. Attribute: multiply. */
  LT_SCAN,
  /* (x [..., n]) -> LT_I64 [..., k]: the positions of each row's first k elements in a stable
   * order, descending if `option` is 1. NaN is the largest. Attributes: count, descending. */
  LT_ARGSORT,
  /* (sorted [..., n], x [..., m]), both dense -> LT_I64 [..., m]. From low = 0 and high = n, while
   * low < high: with middle = (low + high) / 2, high = middle if x <= sorted[middle] (x < if
   * `option` is 1), else low = middle + 1. The result is low. Attribute: right. */
  LT_SEARCH,
  /* (a dense LT_BOOL mask) -> LT_I64 []: how many elements are true. */
  LT_COUNT,
  /* (a dense LT_BOOL mask of rank r) -> LT_I64 [n, r]: the coordinates of its first n true elements
   * in row-major order, and rows of `value` if there are fewer. Attributes: rows, padding. */
  LT_NONZERO,
  /* (dense LT_I32 or LT_I64) -> LT_I64 [n]: how often each of 0 to n - 1 occurs. Other integers do
   * not count. Attribute: bins. */
  LT_HISTOGRAM,

  /* Since 1.1. Only a driver with `takes_primitive` is offered these. */

  /* The arithmetic types. (dense x, of n elements) -> four results: LT_I64 [], the number of
   * distinct elements; [n], those in rising order, where each NaN is distinct and last; LT_I64 [n],
   * how often each occurs; and LT_I64 in the shape of x, the position of each element among them.
   * The two lists need to be set only up to that number. */
  LT_UNIQUE,
  /* Reals. (x [batch..., m, n]) -> three results, with k = min(m, n): u [batch..., m, k], s
   * [batch..., k] in falling order, and vh [batch..., k, n]. With square_factors, u and vh are
   * square. A matrix that is not finite gives NaN. Attribute: square_factors. */
  LT_SVD,
  /* Reals. (x [batch..., n, n], of which the lower triangle is read) -> two results: the
   * eigenvalues [batch..., n] in rising order, and the eigenvectors as the columns of [batch..., n,
   * n]. */
  LT_EIGH,
  /* The rest are composites: a driver that declines one gets it as loops and the primitives above.
   */
  /* Reals. (x) -> along the last dimension. */
  LT_SOFTMAX,
  LT_LOG_SOFTMAX,
  /* Reals. (x [..., n], then a weight [n] if has_weight, then a bias [n] if has_bias) -> along the
   * last dimension. Attributes: eps, has_weight, has_bias. */
  LT_LAYER_NORM,
  LT_RMS_NORM,
  /* Reals. ([batch, sizes..., groups * inputs], [groups, outputs, inputs, taps...]) -> [batch,
   * output..., groups * outputs], in one to three dimensions. Along each, tap t takes input i *
   * stride + t * dilation - padding to output i. If transposed, it takes input i to that output.
   * Attributes: stride, padding, dilation, output, transposed. */
  LT_CHANNELS_LAST_CONVOLUTION,
  /* Reals. (the input of such a convolution that is not transposed, the gradient of its result) ->
   * the gradient of its weight. Attributes: stride, padding, dilation, filters. */
  LT_FILTER_GRADIENT,
  /* LT_ATTENTION with a last operand, LT_I64 [b, 2]: the q and the k of each example. Its other
   * queries give 0, and its other keys and values may hold anything. Unless the window is 0, a
   * causal query sees only the last so many of its keys. Attributes: scale, causal, window. */
  LT_BOUNDED_ATTENTION,
  /* Reals. (the operands of LT_ATTENTION, the gradient of its result) -> the gradients of the
   * query, the key and the value, one after the other in one dimension. Each is [b, tokens, heads,
   * width]. Attributes: scale, causal. */
  LT_ATTENTION_GRADIENT,
  /* LT_F32. (x [m, columns], the planes of a quantised [rows, columns] matrix), all dense -> x
   * times the matrix's transpose. If transposed, x is [m, rows], and is multiplied by the matrix
   * itself. docs/drivers.md describes the planes. Attributes: rows, columns, bits, group,
   * groups_per_scale, has_zero_points, has_offsets, has_factors, transposed. */
  LT_QUANTIZED_MATMUL
} lt_primitive_kind;

/* Narrow types combine in LT_I32 or LT_F32, and wrap or round each time. For booleans, a sum is
 * "or" and a product "and". A minimum or maximum is NaN if either side is. */
typedef enum lt_combine {
  LT_REPLACE, /* Of several writes to one place, the last stays. */
  LT_ADD,
  LT_MULTIPLY,
  LT_MINIMUM,
  LT_MAXIMUM
} lt_combine;

/* Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ... of a launch's buffer.
 * Strides are never negative, and may be 0. A dense operand is row-major from its offset on. */
typedef struct lt_operand {
  int32_t buffer;
  int32_t type; /* lt_type */
  int32_t rank;
  const lt_number* sizes;
  const lt_number* strides;
  lt_number offset;
} lt_operand;

/* A setting of a primitive. A flag is 0 or 1, a real has the bits of the primitive's type, and a
 * setting for each spatial dimension has that many values. */
typedef struct lt_attribute {
  const char* name;
  int32_t count;
  const lt_number* values;
} lt_attribute;

/* One result of a primitive. */
typedef struct lt_output {
  int32_t buffer; /* LT_NONE if nobody needs it. */
  int32_t type;   /* lt_type */
  int32_t rank;
  const lt_number* sizes;
} lt_output;

/* Any size may be 0. A result's buffer is none of the operands'. */
typedef struct lt_primitive {
  size_t struct_size;
  int32_t kind; /* lt_primitive_kind */
  int32_t type; /* lt_type */
  int32_t operand_count;
  const lt_operand* operands;
  int32_t result; /* A buffer. */
  int32_t result_rank;
  const lt_number* result_sizes;
  const lt_number* settings;
  lt_number value;
  int64_t option;

  /* Since 1.1. */
  int32_t attribute_count;
  const lt_attribute* attributes;
  /* All the results. `result`, `result_rank` and `result_sizes` repeat the first. */
  int32_t output_count;
  const lt_output* outputs;
  /* NULL, or a loop to run over the one result, in the same launch and with the same buffers and
   * arguments. It has no row. Its last axis is the result's last dimension, and the others count
   * through the result's rows in order. Each point loads its own element from the result's buffer,
   * which nothing else reads, so a driver may pass that on in a register instead. One of the loop's
   * own results may be that same memory. */
  const lt_loop_program* epilogue;
  /* Bit i is set if operand i is constant: a buffer that is bound there keeps its contents, and is
   * not released, while the kernel may still be launched. The kernel may keep what it has made of
   * one, such as a packed copy. It may be launched with several, as for the layers of a model. */
  uint32_t constant_operands;
  /* 0 for full accuracy. From 1 on, errors may follow an element's neighbours, and a product may
   * round its operands to TF32. From 2 on to bf16, and from 3 on, if one is constant, to 8 bits. */
  int32_t precision;
  /* The most that each of the first arguments can be, or INT64_MAX. They are all that the fields
   * above mention, except for the epilogue. */
  int32_t bound_count;
  const int64_t* argument_bounds;
} lt_primitive;

/* What a driver is asked whether it takes. All its types are among the device's.
 *
 * Every driver must run, for its own types: constants, loads and stores with or without an index
 * operand and a predicate, LT_OP_SELECT, LT_OP_INDEX and LT_OP_CHECK; on indices, addition,
 * multiplication, division, remainder and comparison; and LT_OP_AND on booleans. */
typedef struct lt_operation {
  size_t struct_size;
  int32_t primitive; /* lt_primitive_kind, or else LT_NONE. */
  /* lt_opcode, or else LT_NONE. LT_OP_LOAD asks about a gather: a load whose index is data. */
  int32_t opcode;
  int32_t type;         /* Of the result. */
  int32_t operand_type; /* Of the last operand. */
} lt_operation;

/* lt zeroes this and sets its size, and the driver fills in what it knows. */
typedef struct lt_abilities {
  size_t struct_size;
  char description[128];
  /* Bit t is set if kernels take the lt_type t. LT_BOOL and the type of an index always count.
   * Other types can still be stored, and are computed on the CPU. */
  uint32_t types;
  /* 32 or 64. With 32, no launch meets a tensor that has 2^31 elements or more. */
  int32_t index_bits;
  int32_t most_buffers;      /* Of one launch, at least 16. 0 for no limit. */
  int64_t most_buffer_bytes; /* Of one buffer. 0 for no limit. */
} lt_abilities;

typedef enum lt_result { LT_OK, LT_OUT_OF_MEMORY, LT_FAILED } lt_result;

/* Where a function that fails or declines may say why, as text that ends in a 0. */
typedef struct lt_message {
  char text[1024];
} lt_message;

/* The driver defines these three as it likes. */
typedef struct lt_device lt_device;
typedef struct lt_buffer lt_buffer;
typedef struct lt_kernel lt_kernel;

typedef struct lt_launch {
  size_t struct_size;
  int32_t buffer_count;
  lt_buffer* const* buffers;
  int32_t argument_count;
  const int64_t* arguments;
  /* A buffer with an lt_status, or NULL if the kernel has no LT_OP_CHECK. A check that fails writes
   * `first_check + immediate` there, unless its `check` is other than LT_NONE already. */
  lt_buffer* status;
  int64_t first_check;
} lt_launch;

/* Any thread may call any function at any time, with the same device and kernel too. What the
 * pointers in an argument lead to lasts only for the call, except for the target of a download.
 *
 * `upload`, `download`, `copy` and `launch` may return before their work is done. A device does
 * that work in the order of the calls. Its failure may be reported by the next `synchronize`. */
typedef struct lt_driver {
  size_t struct_size;
  int32_t major; /* LT_DRIVER_MAJOR */
  int32_t minor; /* LT_DRIVER_MINOR */
  /* Lower-case letters, digits and underscores. Its devices are "name:0", "name:1" and so on. */
  const char* name;

  /* If there are none, the message may say why. */
  lt_result (*count_devices)(int32_t* count, lt_message* why);
  /* Succeeds at most once for each device, which then lasts as long as the process. */
  lt_result (*open)(int32_t index, lt_device** device, lt_abilities* abilities, lt_message* why);
  /* The answer must not change, and must be false for an enumerator that the driver does not know.
   */
  bool (*takes)(lt_device* device, const lt_operation* operation, lt_message* why_not);

  /* `bytes` is never 0. Work that has been queued may still use a buffer that is released. */
  lt_result (*allocate)(lt_device* device, size_t bytes, lt_buffer** buffer, lt_message* why);
  void (*release)(lt_device* device, lt_buffer* buffer);
  /* These write from the start of `to`. Offsets are in bytes, and `bytes` is never 0. */
  lt_result (*upload)(lt_device* device, lt_buffer* to, const void* from, size_t bytes,
                      lt_message* why);
  lt_result (*download)(lt_device* device, void* to, lt_buffer* from, size_t offset, size_t bytes,
                        lt_message* why);
  lt_result (*copy)(lt_device* device, lt_buffer* to, lt_buffer* from, size_t offset, size_t bytes,
                    lt_message* why);

  /* These get only what the driver takes. `compile_primitive` may be NULL if that is nothing. */
  lt_result (*compile_loop)(lt_device* device, const lt_loop_program* program, lt_kernel** kernel,
                            lt_message* why);
  lt_result (*compile_primitive)(lt_device* device, const lt_primitive* primitive,
                                 lt_kernel** kernel, lt_message* why);
  /* Launches of the kernel may still be queued. */
  void (*discard)(lt_device* device, lt_kernel* kernel);
  /* Any extent may be 0. */
  lt_result (*launch)(lt_device* device, lt_kernel* kernel, const lt_launch* launch,
                      lt_message* why);

  /* Waits for all the work that has been queued. Even if it fails, no download writes afterwards.
   */
  lt_result (*synchronize)(lt_device* device, lt_message* why);

  /* Since 1.1, and may be NULL. If it is there, it is asked about primitives instead of `takes`,
   * and sees each as `compile_primitive` would. It may be offered two things more. If it declines
   * either, it is asked again without.
   *   - Operands of LT_F16 or LT_BF16 where the primitive computes in LT_F32, to be widened as they
   *     are read.
   *   - An epilogue, which at this point has no instructions. It will have only those that `takes`
   *     allows.
   * The answer must be the same for any buffers, strides and offsets and for any constant operands,
   * which may all differ by the time that the primitive is compiled. */
  bool (*takes_primitive)(lt_device* device, const lt_primitive* primitive, lt_message* why_not);

  /* Since 1.1, and both may be NULL. They let tensors share memory with other libraries, on a
   * device whose memory has addresses. `wrap` makes a buffer over the caller's memory, and `bytes`
   * is never 0. To release that buffer frees nothing, and waits for the work that uses it. */
  lt_result (*wrap)(lt_device* device, void* address, size_t bytes, lt_buffer** buffer,
                    lt_message* why);
  void* (*address_of)(lt_device* device, lt_buffer* buffer);
} lt_driver;

/* The one function that a driver's shared library exports. The table lasts for good. */
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const lt_driver*
lt_get_driver(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif

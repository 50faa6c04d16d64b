// Generated from the C++ headers by `tools/dev c-api`. Do not edit.
//
// Trefoil for C99, and for languages that bind C. docs/c-api.md has the rules. In short:
// - A call returns NULL, or an error. What it makes goes to `result`.
// - Errors, and results that are pointers to something other than const, are released with trefoil_free.
// - Start a descriptor from its `_default` function: many defaults are not zero.
// - Comments use the C++ names: KvFormat::int8 is TREFOIL_KV_FORMAT_INT8, and so on.
#ifndef TREFOIL_C_H
#define TREFOIL_C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Releases a handle, an error, a list or a string that a call gave. NULL is allowed.
void trefoil_free(void *object);

typedef struct trefoil_bytes {
    const void *data;
    size_t size;
} trefoil_bytes;

typedef struct trefoil_writable_bytes {
    void *data;
    size_t size;
} trefoil_writable_bytes;

typedef struct trefoil_memory trefoil_memory;
typedef struct trefoil_mutex trefoil_mutex;

struct VkInstance_T;
/// PFN_vkGetInstanceProcAddr.
typedef void (*(*trefoil_vulkan_lookup)(struct VkInstance_T *instance, const char *name))(void);

// NOLINTBEGIN(bugprone-reserved-identifier): OpenCL's own tags start with an underscore.

typedef uint32_t trefoil_error_code;
enum {
    TREFOIL_ERROR_CODE_INVALID_ARGUMENT = 0, ///< The call makes no sense. Nothing was encoded.
    TREFOIL_ERROR_CODE_UNSUPPORTED = 1, ///< The call makes sense, but this device or library cannot do it.
    TREFOIL_ERROR_CODE_OUT_OF_MEMORY = 2,
    TREFOIL_ERROR_CODE_COMPILE_FAILURE = 3,
    TREFOIL_ERROR_CODE_DEVICE_LOST =
        4, ///< The driver failed. Destroy the device's objects and open it again.
};

/// The message names the op, the field and the value at fault.
typedef struct trefoil_error {
    trefoil_error_code code;
    const char *message;
} trefoil_error;
trefoil_error trefoil_error_default(void);

/// How a cache stores one head of one token. For all but `floats` that is a row of u8.
typedef uint32_t trefoil_kv_format;
enum {
    TREFOIL_KV_FORMAT_FLOATS = 0,
    TREFOIL_KV_FORMAT_INT8 = 1, ///< Signed bytes, times the row's scale.
    TREFOIL_KV_FORMAT_FP8 = 2,  ///< E4M3, times the row's scale.
    TREFOIL_KV_FORMAT_Q8_0 = 3, ///< GGUF blocks of 32 values in 34 bytes, from an even address.
    TREFOIL_KV_FORMAT_Q4_0 = 4, ///< The same in 18 bytes.
};

/// The shape of one matrix-unit product with f32 sums. Each size divides 16; all 0 without a unit.
typedef struct trefoil_matrix_shape {
    int m;
    int n;
    int k;
} trefoil_matrix_shape;
trefoil_matrix_shape trefoil_matrix_shape_default(void);

/// All that planners and kernels know about a device. The defaults are the least device supported.
typedef struct trefoil_capabilities {
    int compute_units /* = 8 */; ///< SMs, CUs or cores; an estimate where the API does not tell.
    int max_threads /* = 128 */; ///< In one workgroup.
    int shared_bytes /* = 16384 */;
    int argument_bytes /* = 128 */; ///< Arguments past this size reach a kernel through memory.
    uint64_t max_allocation /* = uint64_t{1} << 27 */;
    int subgroup_size; ///< A width that every kernel is sure to run at, with shuffles; or 0.
    bool half2;        ///< Arithmetic on pairs of f16.
    bool dot4;         ///< One instruction multiplies and sums four pairs of bytes.
    trefoil_matrix_shape matrix_f16;
    trefoil_matrix_shape matrix_bf16;
    bool tile_registers;     ///< It is known which lane holds which element of a matrix tile.
    bool wgmma;              ///< sm_90a's asynchronous matrix unit.
    bool workgroup_ordering; ///< Atomics order memory between the workgroups of a launch.
    bool dependent_launch;   ///< A launch can start before the previous one ends.
    int ptx;                 ///< The SM version (90 for sm_90) if kernels may use inline PTX.
    bool batch_invariant;    ///< As in DeviceOptions.
} trefoil_capabilities;
trefoil_capabilities trefoil_capabilities_default(void);

/// Switches capabilities off or lowers them: a way round a driver bug, or to imitate a small device.
typedef struct trefoil_limits {
    int max_threads /* = INT_MAX */;    ///< At least 128.
    int shared_bytes /* = INT_MAX */;   ///< At least 16384.
    int argument_bytes /* = INT_MAX */; ///< At least 128.
    uint64_t max_allocation /* = UINT64_MAX */;
    bool subgroups /* = true */;
    bool half2 /* = true */;
    bool dot4 /* = true */;
    bool matrix /* = true */;
    bool tile_registers /* = true */;
    bool wgmma /* = true */;
    bool workgroup_ordering /* = true */;
    bool dependent_launch /* = true */;
} trefoil_limits;
trefoil_limits trefoil_limits_default(void);

/// `capabilities` under `limits`, less whatever depends on something that was switched off.
trefoil_error *trefoil_limited(const trefoil_capabilities *capabilities, const trefoil_limits *limits,
                               trefoil_capabilities *result);

typedef uint32_t trefoil_dtype;
enum {
    TREFOIL_DTYPE_F32 = 0,
    TREFOIL_DTYPE_F16 = 1,
    TREFOIL_DTYPE_BF16 = 2,
    TREFOIL_DTYPE_I32 = 3,
    TREFOIL_DTYPE_I64 = 4,
    TREFOIL_DTYPE_U8 = 5,
};

trefoil_error *trefoil_size_of(trefoil_dtype dtype, size_t *result);
trefoil_error *trefoil_name_of_dtype(trefoil_dtype dtype, const char **result);

/// Device memory, from Device::allocate or borrowed from the engine. Queued and recorded work keeps allocated
/// memory alive.
typedef struct trefoil_buffer trefoil_buffer;
trefoil_error *trefoil_buffer_size(const trefoil_buffer *self, size_t *result);

extern const int trefoil_max_rank;

/// A shape or its strides. More than `max_rank` values make a tensor that every call refuses.
typedef struct trefoil_dims {
    int rank;
    int64_t values[6];
} trefoil_dims;
trefoil_dims trefoil_dims_default(void);

/// A view of a buffer, which must outlive it. A default tensor stands for an absent operand.
///
/// Strides count elements and are not negative. The offset counts bytes and is a multiple of the
/// element size. A wrong slice, select, transpose or reshape gives a view with `fault` set, and the
/// call that receives that view reports it.
typedef struct trefoil_tensor {
    trefoil_memory *memory;
    size_t offset;
    trefoil_dtype dtype /* = DType::u8 */;
    trefoil_dims shape;
    trefoil_dims strides;
    const char *fault;
} trefoil_tensor;
trefoil_tensor trefoil_tensor_default(void);
/// A dense row-major view.
trefoil_error *trefoil_tensor_make(const trefoil_buffer *buffer, trefoil_dtype dtype,
                                   const trefoil_dims *shape, size_t offset, trefoil_tensor *result);
trefoil_error *trefoil_tensor_make_strided(const trefoil_buffer *buffer, trefoil_dtype dtype,
                                           const trefoil_dims *shape, const trefoil_dims *strides,
                                           size_t offset, trefoil_tensor *result);
trefoil_error *trefoil_tensor_slice(const trefoil_tensor *self, int axis, int64_t first, int64_t count,
                                    trefoil_tensor *result);
/// One index of an axis, without that axis.
trefoil_error *trefoil_tensor_select(const trefoil_tensor *self, int axis, int64_t index,
                                     trefoil_tensor *result);
trefoil_error *trefoil_tensor_transpose(const trefoil_tensor *self, int axis, int other,
                                        trefoil_tensor *result);
/// The same elements in another shape. Axes that are joined must follow each other in memory.
trefoil_error *trefoil_tensor_reshape(const trefoil_tensor *self, const trefoil_dims *new_shape,
                                      trefoil_tensor *result);
trefoil_error *trefoil_tensor_rank(const trefoil_tensor *self, int *result);
trefoil_error *trefoil_tensor_elements(const trefoil_tensor *self, int64_t *result);
trefoil_error *trefoil_tensor_dense(const trefoil_tensor *self, bool *result);

typedef uint32_t trefoil_api;
enum {
    TREFOIL_API_VULKAN = 0,
    TREFOIL_API_OPENCL = 1,
    TREFOIL_API_CUDA = 2,
};

trefoil_error *trefoil_name_of_api(trefoil_api api, const char **result);

typedef struct trefoil_api_list {
    const trefoil_api *data;
    size_t size;
} trefoil_api_list;

/// The backends in this build, whether or not they find a driver.
trefoil_error *trefoil_built_apis(trefoil_api_list **result);

typedef struct trefoil_device_info {
    trefoil_api api /* = Api::vulkan */;
    int index; ///< Among this API's devices. GPUs come first, discrete before integrated. -1 if borrowed.
    const char *name;
    const char *driver;
    bool is_gpu;
    uint64_t memory_bytes; ///< All of its own, or what it may take of the host's.
} trefoil_device_info;
trefoil_device_info trefoil_device_info_default(void);

typedef struct trefoil_device_info_list {
    const trefoil_device_info *data;
    size_t size;
} trefoil_device_info_list;

/// The usable devices of one API: none when its backend is not built or its driver is missing.
trefoil_error *trefoil_list_devices_of(trefoil_api api, trefoil_device_info_list **result);
trefoil_error *trefoil_list_devices(trefoil_device_info_list **result);

typedef struct trefoil_optional_string {
    bool set;
    const char *value;
} trefoil_optional_string;

typedef struct trefoil_bytes_list {
    const trefoil_bytes *data;
    size_t size;
} trefoil_bytes_list;

typedef struct trefoil_device_options {
    trefoil_limits limits;
    /// Where compiled programs are kept between runs; empty for nowhere. The default is
    /// $TREFOIL_CACHE_DIR, or else `trefoil` in the user's cache folder.
    trefoil_optional_string cache_dir;
    /// Past this size, the programs there that were used longest ago are deleted.
    uint64_t cache_bytes /* = uint64_t{1} << 30 */;
    /// From Device::export_pack. They are copied, and tried before the cache and the compiler. Those for
    /// other devices or versions are passed over, and a damaged one is refused.
    trefoil_bytes_list packs;
    /// A table from `trefoil-bench --tune`, which is copied. Ops take the variants that it names. Entries for
    /// other devices or versions are passed over, and a damaged table is refused.
    trefoil_bytes tuning;
    /// A row's bits, and in attention a sequence's, do not depend on what else is in the call. Each op then
    /// keeps to one variant and splits no sum, which is slower, and `tuning` is not used.
    bool batch_invariant;
} trefoil_device_options;
trefoil_device_options trefoil_device_options_default(void);

/// How the programs of this device's ops were obtained so far.
typedef struct trefoil_program_counts {
    int compiled;
    int from_disk;
    int from_pack;
} trefoil_program_counts;
trefoil_program_counts trefoil_program_counts_default(void);

/// One device of one API. Threads may share it. What was made from it keeps it alive.
typedef struct trefoil_device trefoil_device;
trefoil_error *trefoil_device_open(trefoil_api api, int index,
                                   const trefoil_device_options *options /* or NULL */,
                                   trefoil_device **result);
trefoil_error *trefoil_device_get_info(const trefoil_device *self, trefoil_device_info **result);
trefoil_error *trefoil_device_capabilities(const trefoil_device *self, trefoil_capabilities *result);
trefoil_error *trefoil_device_program_counts(const trefoil_device *self, trefoil_program_counts *result);
/// How many of the ops created so far took a variant from DeviceOptions::tuning, at any size.
trefoil_error *trefoil_device_tuned_ops(const trefoil_device *self, int *result);
/// The device memory that is allocated now: buffers, caches, scratch and the ops' tables. It leaves out
/// borrowed buffers, programs and a backend's staging memory.
trefoil_error *trefoil_device_allocated_bytes(const trefoil_device *self, uint64_t *result);
/// The programs of all ops created so far, for DeviceOptions::packs.
trefoil_error *trefoil_device_export_pack(const trefoil_device *self, trefoil_bytes **result);
/// Uninitialised device memory that starts on a 16-byte boundary. Size 0 is allowed.
trefoil_error *trefoil_device_allocate(const trefoil_device *self, size_t bytes, trefoil_buffer **result);

/// Work that was encoded once and can be replayed. It keeps its buffers and programs alive.
typedef struct trefoil_recording trefoil_recording;

/// An ordered queue of work, used by one thread at a time. Results are as if each call ran after the
/// one before. Two streams are not ordered: finish one before the other uses its results.
/// If the driver fails in its queue, earlier work may be lost, so the stream refuses all later work too.
typedef struct trefoil_stream trefoil_stream;
trefoil_error *trefoil_stream_create(const trefoil_device *device, trefoil_stream **result);
/// Copies to a dense view of exactly that size. `from` may be reused as soon as this returns.
trefoil_error *trefoil_stream_upload(trefoil_stream *self, const trefoil_tensor *to, trefoil_bytes from);
/// Waits for the work so far, then copies a dense view of exactly that size.
trefoil_error *trefoil_stream_download(trefoil_stream *self, trefoil_writable_bytes to,
                                       const trefoil_tensor *from);
/// Copies the bytes of one dense view to another of the same size. Elementwise copies any view.
trefoil_error *trefoil_stream_copy(trefoil_stream *self, const trefoil_tensor *to,
                                   const trefoil_tensor *from);
/// Repeats a 32-bit pattern over a dense view whose offset and size are multiples of 4 bytes.
trefoil_error *trefoil_stream_fill(trefoil_stream *self, const trefoil_tensor *to, uint32_t pattern);
/// Hands the work so far to the device, without waiting.
trefoil_error *trefoil_stream_submit(trefoil_stream *self);
/// Waits for the work so far, and lets go of the buffers that it kept alive.
trefoil_error *trefoil_stream_finish(trefoil_stream *self);
/// Until end_recording, ops, copies and fills are stored and not run. Other calls are refused.
trefoil_error *trefoil_stream_begin_recording(trefoil_stream *self);
trefoil_error *trefoil_stream_end_recording(trefoil_stream *self, trefoil_recording **result);
/// Submits a recording made on this stream. Refused once a KvCache that it uses has grown, or once
/// the cache whose slots or page table it reads is destroyed.
trefoil_error *trefoil_stream_replay(trefoil_stream *self, const trefoil_recording *recording);
trefoil_error *trefoil_stream_start_timer(trefoil_stream *self);
/// Waits, and returns the seconds that passed on the device since start_timer.
trefoil_error *trefoil_stream_stop_timer(trefoil_stream *self, double *result);

/// The largest size or stride of any axis, and the most bytes in a row.
extern const int64_t trefoil_max_extent;

/// The values that a size may take at encode. A narrow range compiles fewer kernels.
typedef struct trefoil_range {
    int64_t min;
    int64_t max /* = max_extent */;
} trefoil_range;
trefoil_range trefoil_range_default(void);
trefoil_error *trefoil_range_exactly(int64_t size, trefoil_range *result);

/// `gelu` is the exact form, with erf.
typedef uint32_t trefoil_activation;
enum {
    TREFOIL_ACTIVATION_NONE = 0,
    TREFOIL_ACTIVATION_RELU = 1,
    TREFOIL_ACTIVATION_RELU6 = 2,
    TREFOIL_ACTIVATION_GELU = 3,
    TREFOIL_ACTIVATION_GELU_TANH = 4,
    TREFOIL_ACTIVATION_SILU = 5,
};

// An operation compiled for one device and one descriptor. Immutable: threads may share it.
//
// Unless an op says otherwise, its operands may have any offset and any outer strides, and their last
// axis is contiguous. An optional operand is given exactly when the descriptor asks for it.

/// The two channels that pair i rotates, with R = rotary and D = dim.
typedef uint32_t trefoil_pairing;
enum {
    TREFOIL_PAIRING_HALF = 0,     ///< (i, i + R/2), by pos * theta^(-2i/R)
    TREFOIL_PAIRING_SPLIT = 1,    ///< (i, i + D/2), by pos * theta^(-2i/D)
    TREFOIL_PAIRING_ADJACENT = 2, ///< (2i, 2i + 1), by pos * theta^(-2i/R)
};

typedef struct trefoil_rotation_args {
    trefoil_tensor positions; ///< i32 [S], or with `axes` [A, S], where A is more than any of them.
    trefoil_tensor cos;       ///< [S, R], or [S, D] for `split`
    trefoil_tensor sin;
    trefoil_tensor factors; ///< f32 [R/2]
    trefoil_tensor q_gamma; ///< f32 [D]
    trefoil_tensor k_gamma;
} trefoil_rotation_args;
trefoil_rotation_args trefoil_rotation_args_default(void);

typedef struct trefoil_double_list {
    const double *data;
    size_t size;
} trefoil_double_list;

typedef struct trefoil_int_list {
    const int *data;
    size_t size;
} trefoil_int_list;

typedef struct trefoil_optional_dtype {
    bool set;
    trefoil_dtype value;
} trefoil_optional_dtype;

typedef struct trefoil_optional_float {
    bool set;
    float value;
} trefoil_optional_float;

/// What rotary position embedding does to the heads of q and k of S tokens: an optional RMS norm over each
/// head, and then the rotation.
typedef struct trefoil_rotation_desc {
    int rotary; ///< Even; 0 means the whole head. The other channels are copied.
    trefoil_pairing pairing /* = Pairing::half */;
    double theta /* = 10000 */;
    trefoil_double_list frequencies; ///< Radians a position for each of R/2 pairs, in place of theta's.
    /// M-RoPE: for each of R/2 pairs, the row of `positions` that turns it.
    trefoil_int_list axes;
    float magnitude /* = 1 */;     ///< A factor on cos and sin.
    trefoil_optional_dtype tables; ///< The type of `cos` and `sin`, if they replace `positions`.
    bool factors;                  ///< Each frequency, which must then be under 2 pi, is divided by a factor.
    trefoil_optional_float q_eps;  ///< If set, q is normalised with `q_gamma`.
    trefoil_optional_float k_eps;
} trefoil_rotation_desc;
trefoil_rotation_desc trefoil_rotation_desc_default(void);

typedef struct trefoil_attention_args {
    trefoil_tensor q;          ///< [B, Sq, H, D]
    trefoil_tensor k;          ///< [B, T, Hkv, D]
    trefoil_tensor v;          ///< [B, T, Hkv, Dv]
    trefoil_tensor kv_len;     ///< i32 [B], clamped to 0..T on the device.
    trefoil_tensor q_pos;      ///< i32 [B]: the position of query 0, in place of L - Sq.
    trefoil_tensor mask;       ///< [B or 1, H or 1, Sq, Mk]; with Mk < L it covers the last Mk keys.
    trefoil_tensor sinks;      ///< f32 [H]
    trefoil_tensor slopes;     ///< f32 [H], a factor on the mask.
    trefoil_tensor out;        ///< [B, Sq, H, Dv]
    trefoil_tensor lse;        ///< f32 [B, Sq, H], dense: the log of the softmax denominator.
    trefoil_tensor page_table; ///< i32 [B, pages]. A number outside the pool counts as its last page.
    trefoil_tensor q_offsets;  ///< i32 [B + 1], rising, with `ragged`: where each sequence's queries start.
    trefoil_tensor k_scale;    ///< f32 [B, T, Hkv] for int8 and fp8. Any stride may be 0, to share scales.
    trefoil_tensor v_scale;
    trefoil_tensor new_k;           ///< [B, Sq, Hkv, D] of `dtype`, with `rotation`.
    trefoil_tensor new_v;           ///< [B, Sq, Hkv, Dv]; absent if v is a run of the channels of k.
    trefoil_rotation_args rotation; ///< For B * Sq tokens.
} trefoil_attention_args;
trefoil_attention_args trefoil_attention_args_default(void);

typedef struct trefoil_optional_rotation_desc {
    bool set;
    trefoil_rotation_desc value;
} trefoil_optional_rotation_desc;

/// softmax(scale * q k^T + mask) v, with grouped heads. docs/ops.md has the formula.
///
/// With L = kv_len[b] (or else T), query i sits at position L - Sq + i. A row that sees no key gives 0.
typedef struct trefoil_attention_desc {
    int heads;
    int kv_heads;                           ///< Divides `heads`; 0 means `heads`.
    int dim;                                ///< At most 576.
    int dim_v;                              ///< At most 576; 0 means `dim`.
    trefoil_dtype dtype /* = DType::f16 */; ///< Of q.
    trefoil_optional_dtype kv_dtype;        ///< For KvFormat::floats. Default: `dtype`.
    trefoil_kv_format kv_format /* = KvFormat::floats */;
    trefoil_optional_dtype out_dtype; ///< Default: `dtype`.
    trefoil_optional_dtype compute;   ///< The type that factors may be rounded to. Default: `dtype`.
    trefoil_optional_float scale;     ///< Default: dim^-1/2.
    bool causal;
    int window;                  ///< Position p sees only keys past p - window; 0 for no limit.
    float softcap;               ///< 0 for none.
    trefoil_optional_dtype mask; ///< The type of the additive mask, if there is one.
    /// If not 0, k, v and their scales are pools [P, page, Hkv, ...], and T is `page` times the width of
    /// `page_table`.
    int page;
    /// q, out and lse pack the queries of all sequences: B is 1 there and in the mask, and Sq counts them
    /// all.
    bool ragged;
    /// If set, the launch first does Rope's work: it rotates q, and writes `new_k`, rotated, and `new_v` to
    /// the cache at the queries' positions. It is meant for a few queries in each sequence. With many, Rope
    /// is faster.
    trefoil_optional_rotation_desc rotation;
    /// v is in Layout::c4nhw4, [C4, B * T, 1, 1, 4], with the heads of a token as its channels. Not for GGUF
    /// blocks.
    bool c4_values;
    bool c4_inputs; ///< So are q, `new_k` and `new_v`, [C4, B * Sq, 1, 1, 4].
    bool c4_out;    ///< So is out.
    bool kv_len;
    bool q_pos;
    bool sinks;
    bool slopes; ///< Needs a mask.
    bool lse;
    trefoil_range queries;
    bool aligned; ///< Promises that each row of k and v starts on a 16-byte boundary.
} trefoil_attention_desc;
trefoil_attention_desc trefoil_attention_desc_default(void);

typedef struct trefoil_attention trefoil_attention;
/// Checks the descriptor and compiles the variants that its ranges need. This may be slow.
/// A name from variants() forces that variant at every size.
trefoil_error *trefoil_attention_create(const trefoil_device *device, const trefoil_attention_desc *desc,
                                        const char *variant, trefoil_attention **result);
/// Says why create would refuse. Compiles nothing.
trefoil_error *trefoil_attention_supports(const trefoil_device *device, const trefoil_attention_desc *desc);

typedef struct trefoil_string_list {
    const char *const *data;
    size_t size;
} trefoil_string_list;

/// Every variant that can run this descriptor, the preferred ones first. Needs no device.
/// A name that ends in `_aligned` takes only operands whose rows start on 16-byte boundaries.
trefoil_error *trefoil_attention_variants(const trefoil_capabilities *capabilities,
                                          const trefoil_attention_desc *desc, trefoil_string_list **result);
/// Reserves scratch memory on a stream, after which encode allocates no device memory.
/// Optional: the first encode does it otherwise.
trefoil_error *trefoil_attention_prepare(const trefoil_attention *self, trefoil_stream *stream);
/// Checks the operands and queues the work. It never compiles.
trefoil_error *trefoil_attention_encode(const trefoil_attention *self, trefoil_stream *stream,
                                        const trefoil_attention_args *args);
/// The variant that encode would run for these operands.
trefoil_error *trefoil_attention_variant(const trefoil_attention *self, const trefoil_attention_args *args,
                                         char **result);
/// Returns `table`, which may be empty, with an entry by which calls like this one take the variant that
/// was forced on this op, or the library's choice if none was. It is for DeviceOptions::tuning.
trefoil_error *trefoil_attention_add_to_tuning(const trefoil_attention *self,
                                               const trefoil_attention_args *args, trefoil_bytes table,
                                               trefoil_bytes **result);

/// What a device does when it does nothing else.
typedef struct trefoil_ceilings {
    double read_bytes_per_second;
    double f32_flops;
    double matrix_flops; ///< f16 products with f32 sums, as the matrix tier issues them; 0 without a unit.
} trefoil_ceilings;
trefoil_ceilings trefoil_ceilings_default(void);

/// Runs three small kernels, for about a second in all, on up to 1 GiB of memory.
trefoil_error *trefoil_measure_ceilings(const trefoil_device *device, trefoil_ceilings *result);

/// `copy` takes no b. With a NaN, `min` and `max` give NaN.
typedef uint32_t trefoil_arithmetic;
enum {
    TREFOIL_ARITHMETIC_COPY = 0,
    TREFOIL_ARITHMETIC_ADD = 1,
    TREFOIL_ARITHMETIC_SUB = 2,
    TREFOIL_ARITHMETIC_MUL = 3,
    TREFOIL_ARITHMETIC_DIV = 4,
    TREFOIL_ARITHMETIC_MIN = 5,
    TREFOIL_ARITHMETIC_MAX = 6,
};

typedef struct trefoil_elementwise_args {
    trefoil_tensor a;
    trefoil_tensor b;
    trefoil_tensor out; ///< May be `a` or `b` itself.
} trefoil_elementwise_args;
trefoil_elementwise_args trefoil_elementwise_args_default(void);

/// out = act(a op b), on floats, or a plain copy of i32. Inputs broadcast to out's shape, and any axis may be
/// strided.
typedef struct trefoil_elementwise_desc {
    trefoil_arithmetic op /* = Arithmetic::copy */;
    trefoil_activation act /* = Activation::none */;
    trefoil_dtype dtype /* = DType::f16 */; ///< Of a.
    trefoil_optional_dtype b_dtype;         ///< Default: `dtype`.
    trefoil_optional_dtype out_dtype;       ///< Default: `dtype`.
} trefoil_elementwise_desc;
trefoil_elementwise_desc trefoil_elementwise_desc_default(void);

typedef struct trefoil_elementwise trefoil_elementwise;
trefoil_error *trefoil_elementwise_create(const trefoil_device *device, const trefoil_elementwise_desc *desc,
                                          const char *variant, trefoil_elementwise **result);
trefoil_error *trefoil_elementwise_supports(const trefoil_device *device,
                                            const trefoil_elementwise_desc *desc);
trefoil_error *trefoil_elementwise_variants(const trefoil_capabilities *capabilities,
                                            const trefoil_elementwise_desc *desc,
                                            trefoil_string_list **result);
trefoil_error *trefoil_elementwise_prepare(const trefoil_elementwise *self, trefoil_stream *stream);
trefoil_error *trefoil_elementwise_encode(const trefoil_elementwise *self, trefoil_stream *stream,
                                          const trefoil_elementwise_args *args);
trefoil_error *trefoil_elementwise_variant(const trefoil_elementwise *self,
                                           const trefoil_elementwise_args *args, char **result);
trefoil_error *trefoil_elementwise_add_to_tuning(const trefoil_elementwise *self,
                                                 const trefoil_elementwise_args *args, trefoil_bytes table,
                                                 trefoil_bytes **result);

/// Image layouts, and the shape of a tensor in each, with C4 = ceil(C / 4).
typedef uint32_t trefoil_layout;
enum {
    TREFOIL_LAYOUT_NCHW = 0,   ///< [N, C, H, W]
    TREFOIL_LAYOUT_NHWC = 1,   ///< [N, H, W, C]
    TREFOIL_LAYOUT_NC4HW4 = 2, ///< [N, C4, H, W, 4]
    TREFOIL_LAYOUT_C4NHW4 = 3, ///< [C4, N, H, W, 4]
};

typedef struct trefoil_reorder_args {
    trefoil_tensor x;
    trefoil_tensor out;
} trefoil_reorder_args;
trefoil_reorder_args trefoil_reorder_args_default(void);

/// Converts between layouts and float types. Spare lanes are written as 0. Any axis may be strided.
typedef struct trefoil_reorder_desc {
    int64_t channels;
    trefoil_layout from /* = Layout::nchw */;
    trefoil_layout to /* = Layout::nc4hw4 */;
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype out_dtype; ///< Default: `dtype`.
} trefoil_reorder_desc;
trefoil_reorder_desc trefoil_reorder_desc_default(void);

typedef struct trefoil_reorder trefoil_reorder;
trefoil_error *trefoil_reorder_create(const trefoil_device *device, const trefoil_reorder_desc *desc,
                                      const char *variant, trefoil_reorder **result);
trefoil_error *trefoil_reorder_supports(const trefoil_device *device, const trefoil_reorder_desc *desc);
trefoil_error *trefoil_reorder_variants(const trefoil_capabilities *capabilities,
                                        const trefoil_reorder_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_reorder_prepare(const trefoil_reorder *self, trefoil_stream *stream);
trefoil_error *trefoil_reorder_encode(const trefoil_reorder *self, trefoil_stream *stream,
                                      const trefoil_reorder_args *args);
trefoil_error *trefoil_reorder_variant(const trefoil_reorder *self, const trefoil_reorder_args *args,
                                       char **result);
trefoil_error *trefoil_reorder_add_to_tuning(const trefoil_reorder *self, const trefoil_reorder_args *args,
                                             trefoil_bytes table, trefoil_bytes **result);

/// docs/weights.md says how each stores its values.
typedef uint32_t trefoil_weight_type;
enum {
    TREFOIL_WEIGHT_TYPE_F32 = 0,
    TREFOIL_WEIGHT_TYPE_F16 = 1,
    TREFOIL_WEIGHT_TYPE_BF16 = 2,
    TREFOIL_WEIGHT_TYPE_FP8 = 3, ///< E4M3, times a scale.
    /// W = scale * (code - zero) + offset, with unsigned codes.
    TREFOIL_WEIGHT_TYPE_INT2 = 4,
    TREFOIL_WEIGHT_TYPE_INT3 = 5,
    TREFOIL_WEIGHT_TYPE_INT4 = 6,
    TREFOIL_WEIGHT_TYPE_INT8 = 7,
    /// GGUF blocks. k is a multiple of 256 for the _k types, and of 32 for the others.
    TREFOIL_WEIGHT_TYPE_Q4_0 = 8,
    TREFOIL_WEIGHT_TYPE_Q4_1 = 9,
    TREFOIL_WEIGHT_TYPE_Q5_0 = 10,
    TREFOIL_WEIGHT_TYPE_Q8_0 = 11,
    TREFOIL_WEIGHT_TYPE_Q4_K = 12,
    TREFOIL_WEIGHT_TYPE_Q5_K = 13,
    TREFOIL_WEIGHT_TYPE_Q6_K = 14,
    TREFOIL_WEIGHT_TYPE_IQ4_NL = 15,
    TREFOIL_WEIGHT_TYPE_MXFP4 = 16,
};

trefoil_error *trefoil_name_of_weight_type(trefoil_weight_type type, const char **result);

/// Where the zero of an integer type comes from.
typedef uint32_t trefoil_zero;
enum {
    TREFOIL_ZERO_FIXED = 0,   ///< One for the whole matrix.
    TREFOIL_ZERO_INTEGER = 1, ///< A code for each group.
    TREFOIL_ZERO_REAL = 2,    ///< A float for each group.
};

typedef struct trefoil_optional_int {
    bool set;
    int value;
} trefoil_optional_int;

/// The values of a weight matrix [n, k]. `group` and `scale_dtype` are for fp8 and the integer types, and
/// the fields after them only for the integer types.
typedef struct trefoil_weight_format {
    trefoil_weight_type type /* = WeightType::f16 */;
    int64_t n;
    int64_t k;
    int64_t group;                                ///< Weights of a row that share a scale; 0 means `k`.
    trefoil_dtype scale_dtype /* = DType::f16 */; ///< Of scales, real zeros and offsets.
    trefoil_zero zero /* = Zero::fixed */;
    trefoil_optional_int fixed_zero; ///< Default: 2^(bits - 1).
    bool offset;
    bool permuted; ///< A group's columns are not neighbours, as with GPTQ's g_idx.
    bool raw;      ///< For a GGUF type: its rows of blocks are read where they lie, unpacked and more slowly.
} trefoil_weight_format;
trefoil_weight_format trefoil_weight_format_default(void);

/// The bytes that a matrix takes once packed, on any device.
trefoil_error *trefoil_packed_size(const trefoil_weight_format *format, size_t *result);

/// The id of the order that this version of Trefoil packs weights in.
extern const uint32_t trefoil_weight_layout;

/// A view of packed weights. Pack fills it; Linear and Gather read it.
typedef struct trefoil_packed_weights {
    trefoil_tensor bytes;
    trefoil_weight_format format;
    uint32_t layout /* = weight_layout */; ///< Keep it with saved bytes: ops refuse any other layout.
} trefoil_packed_weights;
trefoil_packed_weights trefoil_packed_weights_default(void);
/// packed_size(format) bytes of `buffer`, from an offset that is a multiple of 16, or of 2 if `raw`.
trefoil_error *trefoil_packed_weights_make(const trefoil_buffer *buffer, const trefoil_weight_format *format,
                                           size_t offset, trefoil_packed_weights *result);
/// `count` matrices back to back, for Experts.
trefoil_error *trefoil_packed_weights_stack(const trefoil_buffer *buffer, const trefoil_weight_format *format,
                                            int64_t count, size_t offset, trefoil_packed_weights *result);
/// One matrix of a stack, for Pack or Linear.
trefoil_error *trefoil_packed_weights_expert(const trefoil_packed_weights *self, int64_t index,
                                             trefoil_packed_weights *result);

/// How a checkpoint lays a format's values out in tensors. docs/weights.md has their shapes.
typedef uint32_t trefoil_container;
enum {
    TREFOIL_CONTAINER_PLAIN = 0, ///< Floats, GGUF blocks, or one code a byte.
    TREFOIL_CONTAINER_GPTQ = 1,  ///< Version 1, whose zeros are stored less one.
    TREFOIL_CONTAINER_GPTQ_V2 = 2,
    TREFOIL_CONTAINER_AWQ = 3, ///< The "gemm" version.
    TREFOIL_CONTAINER_COMPRESSED_TENSORS = 4,
    TREFOIL_CONTAINER_MATMUL_NBITS = 5,
    TREFOIL_CONTAINER_MNN = 6,
    TREFOIL_CONTAINER_GPT_OSS = 7, ///< mxfp4 with a tensor of scales.
};

trefoil_error *trefoil_name_of_container(trefoil_container container, const char **result);

typedef struct trefoil_pack_args {
    trefoil_tensor w;
    trefoil_tensor scale;
    trefoil_tensor zero;
    trefoil_tensor offset;
    trefoil_packed_weights packed;
} trefoil_pack_args;
trefoil_pack_args trefoil_pack_args_default(void);

typedef struct trefoil_int32_list {
    const int32_t *data;
    size_t size;
} trefoil_int32_list;

/// Rearranges weights, once, into the order that the kernels read. Each keeps its exact value.
typedef struct trefoil_pack_desc {
    trefoil_weight_format format;
    trefoil_container container /* = Container::plain */;
    int64_t scale_rows /* = 1 */; ///< Rows of a plain matrix that share scales, as with fp8's blocks.
    trefoil_int32_list g_idx;     ///< Each column's group, for a permuted format.
} trefoil_pack_desc;
trefoil_pack_desc trefoil_pack_desc_default(void);

typedef struct trefoil_pack trefoil_pack;
trefoil_error *trefoil_pack_create(const trefoil_device *device, const trefoil_pack_desc *desc,
                                   const char *variant, trefoil_pack **result);
trefoil_error *trefoil_pack_supports(const trefoil_device *device, const trefoil_pack_desc *desc);
trefoil_error *trefoil_pack_variants(const trefoil_capabilities *capabilities, const trefoil_pack_desc *desc,
                                     trefoil_string_list **result);
trefoil_error *trefoil_pack_prepare(const trefoil_pack *self, trefoil_stream *stream);
trefoil_error *trefoil_pack_encode(const trefoil_pack *self, trefoil_stream *stream,
                                   const trefoil_pack_args *args);
trefoil_error *trefoil_pack_variant(const trefoil_pack *self, const trefoil_pack_args *args, char **result);
trefoil_error *trefoil_pack_add_to_tuning(const trefoil_pack *self, const trefoil_pack_args *args,
                                          trefoil_bytes table, trefoil_bytes **result);

/// The reverse of Pack: writes a container's tensors from packed weights. It leaves their padding as it is.
typedef struct trefoil_unpack_desc {
    trefoil_weight_format format;
    trefoil_container container /* = Container::plain */;
    int64_t scale_rows /* = 1 */;
} trefoil_unpack_desc;
trefoil_unpack_desc trefoil_unpack_desc_default(void);

typedef struct trefoil_unpack trefoil_unpack;
trefoil_error *trefoil_unpack_create(const trefoil_device *device, const trefoil_unpack_desc *desc,
                                     const char *variant, trefoil_unpack **result);
trefoil_error *trefoil_unpack_supports(const trefoil_device *device, const trefoil_unpack_desc *desc);
trefoil_error *trefoil_unpack_variants(const trefoil_capabilities *capabilities,
                                       const trefoil_unpack_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_unpack_prepare(const trefoil_unpack *self, trefoil_stream *stream);
trefoil_error *trefoil_unpack_encode(const trefoil_unpack *self, trefoil_stream *stream,
                                     const trefoil_pack_args *args);
trefoil_error *trefoil_unpack_variant(const trefoil_unpack *self, const trefoil_pack_args *args,
                                      char **result);
trefoil_error *trefoil_unpack_add_to_tuning(const trefoil_unpack *self, const trefoil_pack_args *args,
                                            trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_linear_args {
    trefoil_tensor x; ///< [M, K]
    trefoil_packed_weights weights;
    trefoil_packed_weights gate; ///< G
    trefoil_tensor bias;         ///< [N]
    trefoil_tensor gate_bias;    ///< [N], with `gated` and `bias`.
    trefoil_tensor gamma;        ///< f32 [K]
    trefoil_tensor residual;     ///< [M, N]; may be `out` itself.
    trefoil_tensor out;          ///< [M, N]
} trefoil_linear_args;
trefoil_linear_args trefoil_linear_args_default(void);

typedef struct trefoil_optional_weight_format {
    bool set;
    trefoil_weight_format value;
} trefoil_optional_weight_format;

typedef struct trefoil_optional_layout {
    bool set;
    trefoil_layout value;
} trefoil_optional_layout;

/// out = act(x W^T + bias) + residual. With `layout` it is a 1x1 convolution.
typedef struct trefoil_linear_desc {
    trefoil_weight_format weights;
    trefoil_dtype dtype /* = DType::f16 */; ///< Of x.
    trefoil_optional_dtype out_dtype;       ///< Default: `dtype`.
    trefoil_optional_dtype compute;         ///< The type that factors may be rounded to. Default: `dtype`.
    bool int8_activations;       ///< In place of `compute`: x is rounded to int8, 32 values to a scale.
    trefoil_optional_dtype bias; ///< The type of the bias, if there is one.
    trefoil_activation act /* = Activation::none */;
    bool gated;                                 ///< out = act(x G^T + gate_bias) * (x W^T + bias) + residual
    trefoil_optional_weight_format gate_format; ///< Of G. Default: `weights`.
    trefoil_optional_float norm_eps;            ///< If set, x first goes through an RMS norm with `gamma`.
    trefoil_optional_dtype residual;            ///< The type of the residual, if there is one.
    /// If set, x is a batch of images with K channels, shaped as Layout says, and each pixel is a row.
    trefoil_optional_layout layout;
    trefoil_optional_layout
        out_layout; ///< Of out and the residual, which have N channels. Default: `layout`.
    trefoil_range rows;
    bool aligned; ///< Promises that each row of x starts on a 16-byte boundary.
} trefoil_linear_desc;
trefoil_linear_desc trefoil_linear_desc_default(void);

typedef struct trefoil_linear trefoil_linear;
trefoil_error *trefoil_linear_create(const trefoil_device *device, const trefoil_linear_desc *desc,
                                     const char *variant, trefoil_linear **result);
trefoil_error *trefoil_linear_supports(const trefoil_device *device, const trefoil_linear_desc *desc);
trefoil_error *trefoil_linear_variants(const trefoil_capabilities *capabilities,
                                       const trefoil_linear_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_linear_prepare(const trefoil_linear *self, trefoil_stream *stream);
trefoil_error *trefoil_linear_encode(const trefoil_linear *self, trefoil_stream *stream,
                                     const trefoil_linear_args *args);
trefoil_error *trefoil_linear_variant(const trefoil_linear *self, const trefoil_linear_args *args,
                                      char **result);
trefoil_error *trefoil_linear_add_to_tuning(const trefoil_linear *self, const trefoil_linear_args *args,
                                            trefoil_bytes table, trefoil_bytes **result);

/// The first two axes of x and of out must follow each other in memory.
typedef struct trefoil_experts_args {
    trefoil_tensor x;               ///< [M, 1, K] with `shared_input`, or else [M, top_k, K]
    trefoil_packed_weights weights; ///< From PackedWeights::stack.
    trefoil_packed_weights gate;
    trefoil_tensor bias; ///< [experts, N], dense.
    trefoil_tensor gate_bias;
    trefoil_tensor ids;     ///< i32 [M, top_k], dense.
    trefoil_tensor factors; ///< f32 [M, top_k], with `weighted`.
    trefoil_tensor out;     ///< [M, N] with `weighted`, or else [M, top_k, N]
} trefoil_experts_args;
trefoil_experts_args trefoil_experts_args_default(void);

/// A mixture of experts: each token goes through the `top_k` linears that `ids` names, with no host in the
/// loop. An id outside 0..experts-1 gives zeros, so that a device may hold only some of the experts.
typedef struct trefoil_experts_desc {
    /// One expert, with no norm, residual, layout, int8 activations, permuted weights or gate_format.
    /// `rows` counts tokens.
    trefoil_linear_desc linear;
    int experts;                    ///< At most 4096.
    int top_k;                      ///< At most 1024.
    bool shared_input /* = true */; ///< All of a token's experts read one row of x.
    bool weighted;                  ///< out is the sum over a token's experts, times `factors`.
} trefoil_experts_desc;
trefoil_experts_desc trefoil_experts_desc_default(void);

typedef struct trefoil_experts trefoil_experts;
trefoil_error *trefoil_experts_create(const trefoil_device *device, const trefoil_experts_desc *desc,
                                      const char *variant, trefoil_experts **result);
trefoil_error *trefoil_experts_supports(const trefoil_device *device, const trefoil_experts_desc *desc);
trefoil_error *trefoil_experts_variants(const trefoil_capabilities *capabilities,
                                        const trefoil_experts_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_experts_prepare(const trefoil_experts *self, trefoil_stream *stream);
trefoil_error *trefoil_experts_encode(const trefoil_experts *self, trefoil_stream *stream,
                                      const trefoil_experts_args *args);
trefoil_error *trefoil_experts_variant(const trefoil_experts *self, const trefoil_experts_args *args,
                                       char **result);
trefoil_error *trefoil_experts_add_to_tuning(const trefoil_experts *self, const trefoil_experts_args *args,
                                             trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_gather_args {
    trefoil_tensor table; ///< [N, width]
    trefoil_packed_weights weights;
    trefoil_tensor indices; ///< [rows]
    trefoil_tensor out;     ///< [rows, width]
} trefoil_gather_args;
trefoil_gather_args trefoil_gather_args_default(void);

/// out[i] = table[indices[i]]. An index outside the table gives a row of zeros.
///
/// `indices` and `out` may have a first axis B. A float table may then have it too, for a table to each
/// batch.
typedef struct trefoil_gather_desc {
    int64_t width;
    trefoil_dtype dtype /* = DType::f16 */;       ///< Of a float table.
    trefoil_optional_weight_format packed;        ///< If set, rows come from packed weights with k = `width`.
    trefoil_optional_dtype out_dtype;             ///< Default: `dtype`.
    trefoil_dtype index_dtype /* = DType::i32 */; ///< i32 or i64
} trefoil_gather_desc;
trefoil_gather_desc trefoil_gather_desc_default(void);

typedef struct trefoil_gather trefoil_gather;
trefoil_error *trefoil_gather_create(const trefoil_device *device, const trefoil_gather_desc *desc,
                                     const char *variant, trefoil_gather **result);
trefoil_error *trefoil_gather_supports(const trefoil_device *device, const trefoil_gather_desc *desc);
trefoil_error *trefoil_gather_variants(const trefoil_capabilities *capabilities,
                                       const trefoil_gather_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_gather_prepare(const trefoil_gather *self, trefoil_stream *stream);
trefoil_error *trefoil_gather_encode(const trefoil_gather *self, trefoil_stream *stream,
                                     const trefoil_gather_args *args);
trefoil_error *trefoil_gather_variant(const trefoil_gather *self, const trefoil_gather_args *args,
                                      char **result);
trefoil_error *trefoil_gather_add_to_tuning(const trefoil_gather *self, const trefoil_gather_args *args,
                                            trefoil_bytes table, trefoil_bytes **result);

/// Which half goes through the activation.
typedef uint32_t trefoil_gate;
enum {
    TREFOIL_GATE_FIRST = 0,
    TREFOIL_GATE_SECOND = 1,
};

/// Where column i of the first and of the second half lie.
typedef uint32_t trefoil_halves;
enum {
    TREFOIL_HALVES_JOINED = 0,      ///< At i and F + i of x.
    TREFOIL_HALVES_INTERLEAVED = 1, ///< At 2i and 2i + 1 of x.
    TREFOIL_HALVES_SEPARATE = 2,    ///< At i of x and of `second`.
};

/// gpt-oss's form: g * sigmoid(alpha g) * (clamp(other, -limit, limit) + 1), with g = min(gate, limit).
typedef struct trefoil_glu_clamp {
    float alpha /* = 1.702F */;
    float limit /* = 7 */;
} trefoil_glu_clamp;
trefoil_glu_clamp trefoil_glu_clamp_default(void);

typedef struct trefoil_glu_args {
    trefoil_tensor x;      ///< [rows, 2F], or [rows, F] if the halves are separate.
    trefoil_tensor bias;   ///< [2F]: interleaved if the halves are, and otherwise joined.
    trefoil_tensor out;    ///< [rows, F]
    trefoil_tensor second; ///< [rows, F], if the halves are separate.
} trefoil_glu_args;
trefoil_glu_args trefoil_glu_args_default(void);

typedef struct trefoil_optional_glu_clamp {
    bool set;
    trefoil_glu_clamp value;
} trefoil_optional_glu_clamp;

/// SplitGeLU and its family: out = act(gate half) * other half, after adding the bias.
typedef struct trefoil_glu_desc {
    int64_t width; ///< F
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype out_dtype; ///< Default: `dtype`.
    trefoil_activation act /* = Activation::gelu */;
    trefoil_gate gate /* = Gate::second */;
    trefoil_optional_dtype bias; ///< The type of the bias, if there is one.
    trefoil_halves halves /* = Halves::joined */;
    trefoil_optional_dtype second_dtype; ///< For separate halves. Default: `dtype`.
    trefoil_optional_glu_clamp clamp;    ///< In place of `act`.
} trefoil_glu_desc;
trefoil_glu_desc trefoil_glu_desc_default(void);

typedef struct trefoil_glu trefoil_glu;
trefoil_error *trefoil_glu_create(const trefoil_device *device, const trefoil_glu_desc *desc,
                                  const char *variant, trefoil_glu **result);
trefoil_error *trefoil_glu_supports(const trefoil_device *device, const trefoil_glu_desc *desc);
trefoil_error *trefoil_glu_variants(const trefoil_capabilities *capabilities, const trefoil_glu_desc *desc,
                                    trefoil_string_list **result);
trefoil_error *trefoil_glu_prepare(const trefoil_glu *self, trefoil_stream *stream);
trefoil_error *trefoil_glu_encode(const trefoil_glu *self, trefoil_stream *stream,
                                  const trefoil_glu_args *args);
trefoil_error *trefoil_glu_variant(const trefoil_glu *self, const trefoil_glu_args *args, char **result);
trefoil_error *trefoil_glu_add_to_tuning(const trefoil_glu *self, const trefoil_glu_args *args,
                                         trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_kv_cache_desc {
    int layers /* = 1 */; ///< All layers and all sequences of the batch have one length.
    int batch /* = 1 */;
    int kv_heads;
    int dim;
    int dim_v;                    ///< 0 means `dim`.
    trefoil_optional_dtype dtype; ///< For KvFormat::floats. Default: f16.
    trefoil_kv_format format /* = KvFormat::floats */;
    int64_t capacity /* = 256 */; ///< Tokens that fit before the first growth.
    int page;                     ///< The tokens in a page, as Attention's `page`; 0 for flat storage.
    /// With `page`: for each layer the `window` of its Attention, or 0 if it sees all keys. A window layer
    /// lets go of older rows.
    trefoil_int_list windows;
    /// How many tokens back from its greatest length a cache with window layers can be cut.
    int rollback;
} trefoil_kv_cache_desc;
trefoil_kv_cache_desc trefoil_kv_cache_desc_default(void);

/// Key and value storage for engines that have none of their own. One thread uses it at a time.
///
/// Give keys(), values(), their scales, page_table() and lengths() to an Attention with `kv_len`. Lengths,
/// tables and slots live on the device, so one recording serves every step: call extend before each replay,
/// and let the recording write rows() at slots() with Rope or Scatter. Calls that take a stream cannot be
/// recorded. A call that is refused, or that lacks memory, leaves the contents as they were.
typedef struct trefoil_kv_cache trefoil_kv_cache;

typedef struct trefoil_kv_cache_span {
    int64_t first;
    int64_t count;
} trefoil_kv_cache_span;
trefoil_kv_cache_span trefoil_kv_cache_span_default(void);

/// A layer by slot, as Rope and Scatter write it.
typedef struct trefoil_kv_cache_rows {
    trefoil_tensor k; ///< [slots, Hkv, D], as the format stores it.
    trefoil_tensor v;
    trefoil_tensor k_scale; ///< f32 [slots, Hkv] for int8 and fp8, or else absent.
    trefoil_tensor v_scale;
} trefoil_kv_cache_rows;
trefoil_kv_cache_rows trefoil_kv_cache_rows_default(void);

trefoil_error *trefoil_kv_cache_create(const trefoil_device *device, const trefoil_kv_cache_desc *desc,
                                       trefoil_kv_cache **result);
/// Another handle on the same cache, for instance for a prefill and a decode stage.
trefoil_error *trefoil_kv_cache_share(const trefoil_kv_cache *self, trefoil_kv_cache **result);
/// A cache with the same tokens and capacity. No later call on one changes the tokens of the other.
///
/// Flat storage is copied. Pages are shared until one side writes to them, and come from one pool: so one
/// thread at a time uses or drops any of these caches, and their work on the device must be ordered, as
/// it is on one stream.
trefoil_error *trefoil_kv_cache_fork(trefoil_kv_cache *self, trefoil_stream *stream,
                                     trefoil_kv_cache **result);
/// extend and store in one, for a cache of one layer.
trefoil_error *trefoil_kv_cache_append(trefoil_kv_cache *self, trefoil_stream *stream,
                                       const trefoil_tensor *k, const trefoil_tensor *v);
/// Adds rows whose contents are yet to be written. A full cache doubles, or grows by less if memory is
/// short.
trefoil_error *trefoil_kv_cache_extend(trefoil_kv_cache *self, trefoil_stream *stream, int64_t tokens);
/// Writes k [B, S, Hkv, D] and v [B, S, Hkv, Dv], of any float type, to a layer's last S rows.
trefoil_error *trefoil_kv_cache_store(trefoil_kv_cache *self, trefoil_stream *stream, int layer,
                                      const trefoil_tensor *k, const trefoil_tensor *v);
/// Keeps the first `length` tokens. Refused if a window layer has let go of rows in their window.
trefoil_error *trefoil_kv_cache_truncate(trefoil_kv_cache *self, trefoil_stream *stream, int64_t length);

typedef struct trefoil_kv_cache_span_list {
    const trefoil_kv_cache_span *data;
    size_t size;
} trefoil_kv_cache_span_list;

/// Cuts the last `tail` tokens, except for `spans` of them, which move down in order. Spans count from
/// the start of the tail, and each starts at or after the end of the one before. The tokens that stay
/// where they are must be a length that truncate accepts.
trefoil_error *trefoil_kv_cache_keep(trefoil_kv_cache *self, trefoil_stream *stream, int64_t tail,
                                     trefoil_kv_cache_span_list spans);
/// Grows to hold `capacity` tokens.
trefoil_error *trefoil_kv_cache_reserve(trefoil_kv_cache *self, trefoil_stream *stream, int64_t capacity);
trefoil_error *trefoil_kv_cache_length(const trefoil_kv_cache *self, int64_t *result);
trefoil_error *trefoil_kv_cache_capacity(const trefoil_kv_cache *self, int64_t *result);
/// When this changes, views are void and recordings must be remade. It does so when this cache grows, and
/// when a fork makes their pool grow.
trefoil_error *trefoil_kv_cache_generation(const trefoil_kv_cache *self, int64_t *result);
/// Each view of a layer is absent if there is no such layer.
/// [B, capacity, Hkv, D], or [P, page, Hkv, D]
trefoil_error *trefoil_kv_cache_keys(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);
trefoil_error *trefoil_kv_cache_values(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);
/// Absent except for int8 and fp8.
trefoil_error *trefoil_kv_cache_key_scales(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);
trefoil_error *trefoil_kv_cache_value_scales(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);
/// i32 [B, pages]; absent for flat storage.
trefoil_error *trefoil_kv_cache_page_table(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);
/// i32 [B]
trefoil_error *trefoil_kv_cache_lengths(const trefoil_kv_cache *self, trefoil_tensor *result);
trefoil_error *trefoil_kv_cache_get_rows(const trefoil_kv_cache *self, int layer,
                                         trefoil_kv_cache_rows *result);
/// i32 [B * S]: the slots of the S tokens that the last extend added to each sequence in turn. After
/// fork, truncate or keep there are none, and a view from before holds -1, so that a replay writes
/// nothing.
trefoil_error *trefoil_kv_cache_slots(const trefoil_kv_cache *self, int layer, trefoil_tensor *result);

typedef struct trefoil_matmul_args {
    trefoil_tensor a;    ///< [..., M, K], or [..., K, M] with `ta`
    trefoil_tensor b;    ///< [..., K, N], or [..., N, K] with `tb`
    trefoil_tensor bias; ///< [N]
    trefoil_tensor out;  ///< [..., M, N]
} trefoil_matmul_args;
trefoil_matmul_args trefoil_matmul_args_default(void);

/// out = a b + bias. Leading axes broadcast as in NumPy.
typedef struct trefoil_matmul_desc {
    trefoil_dtype dtype /* = DType::f16 */; ///< Of a.
    trefoil_optional_dtype b_dtype;         ///< Default: `dtype`.
    trefoil_optional_dtype out_dtype;       ///< Default: `dtype`.
    trefoil_optional_dtype compute; ///< Factors may be rounded to it. Default: a's and b's, or else f32.
    bool ta;
    bool tb;
    trefoil_optional_dtype bias; ///< The type of the bias, if there is one.
    trefoil_range m;
    trefoil_range n;
    trefoil_range batch; ///< The product of out's leading axes.
    bool aligned;        ///< Promises that rows of a and b start on 16 bytes and hold multiples of 8.
} trefoil_matmul_desc;
trefoil_matmul_desc trefoil_matmul_desc_default(void);

typedef struct trefoil_matmul trefoil_matmul;
trefoil_error *trefoil_matmul_create(const trefoil_device *device, const trefoil_matmul_desc *desc,
                                     const char *variant, trefoil_matmul **result);
trefoil_error *trefoil_matmul_supports(const trefoil_device *device, const trefoil_matmul_desc *desc);
trefoil_error *trefoil_matmul_variants(const trefoil_capabilities *capabilities,
                                       const trefoil_matmul_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_matmul_prepare(const trefoil_matmul *self, trefoil_stream *stream);
trefoil_error *trefoil_matmul_encode(const trefoil_matmul *self, trefoil_stream *stream,
                                     const trefoil_matmul_args *args);
trefoil_error *trefoil_matmul_variant(const trefoil_matmul *self, const trefoil_matmul_args *args,
                                      char **result);
trefoil_error *trefoil_matmul_add_to_tuning(const trefoil_matmul *self, const trefoil_matmul_args *args,
                                            trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_merge_args {
    trefoil_tensor a;     ///< [S, H, Dv]
    trefoil_tensor a_lse; ///< f32 [S, H], dense, as are the other two.
    trefoil_tensor b;
    trefoil_tensor b_lse;
    trefoil_tensor out; ///< May be `a` or `b` itself.
    trefoil_tensor lse; ///< May be `a_lse` or `b_lse` itself.
} trefoil_merge_args;
trefoil_merge_args trefoil_merge_args_default(void);

/// Joins two results of Attention, each over its own keys, into the result over all of them. At most one may
/// have had sinks. S counts the queries of all sequences.
typedef struct trefoil_merge_desc {
    int heads;
    int dim_v;
    trefoil_dtype dtype /* = DType::f16 */; ///< Of a and b.
    trefoil_optional_dtype out_dtype;       ///< Default: `dtype`.
    bool lse;
} trefoil_merge_desc;
trefoil_merge_desc trefoil_merge_desc_default(void);

typedef struct trefoil_merge trefoil_merge;
trefoil_error *trefoil_merge_create(const trefoil_device *device, const trefoil_merge_desc *desc,
                                    const char *variant, trefoil_merge **result);
trefoil_error *trefoil_merge_supports(const trefoil_device *device, const trefoil_merge_desc *desc);
trefoil_error *trefoil_merge_variants(const trefoil_capabilities *capabilities,
                                      const trefoil_merge_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_merge_prepare(const trefoil_merge *self, trefoil_stream *stream);
trefoil_error *trefoil_merge_encode(const trefoil_merge *self, trefoil_stream *stream,
                                    const trefoil_merge_args *args);
trefoil_error *trefoil_merge_variant(const trefoil_merge *self, const trefoil_merge_args *args,
                                     char **result);
trefoil_error *trefoil_merge_add_to_tuning(const trefoil_merge *self, const trefoil_merge_args *args,
                                           trefoil_bytes table, trefoil_bytes **result);

typedef uint32_t trefoil_norm_kind;
enum {
    TREFOIL_NORM_KIND_RMS = 0,
    TREFOIL_NORM_KIND_LAYER = 1,
};

typedef uint32_t trefoil_residual_add;
enum {
    TREFOIL_RESIDUAL_ADD_NONE = 0,
    TREFOIL_RESIDUAL_ADD_BEFORE =
        1, ///< sum = x + residual; out = norm(sum), from the sum before it is rounded.
    TREFOIL_RESIDUAL_ADD_AFTER = 2, ///< out = norm(x) + residual
};

/// An output may be `x` or `residual` itself.
typedef struct trefoil_norm_args {
    trefoil_tensor x;        ///< [rows, width]
    trefoil_tensor gamma;    ///< f32 [width]
    trefoil_tensor beta;     ///< f32 [width]
    trefoil_tensor residual; ///< [rows, width]
    trefoil_tensor sum;      ///< [rows, width], written with ResidualAdd::before.
    trefoil_tensor out;      ///< [rows, width]
} trefoil_norm_args;
trefoil_norm_args trefoil_norm_args_default(void);

/// Normalises each row, then multiplies by gamma and adds beta.
typedef struct trefoil_norm_desc {
    int64_t width;
    trefoil_norm_kind kind /* = NormKind::rms */;
    float eps /* = 1e-6F */;
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype out_dtype; ///< Default: `dtype`.
    bool gamma /* = true */;
    bool one_plus_gamma; ///< Multiplies by 1 + gamma, as Gemma does.
    bool beta;
    trefoil_residual_add add /* = ResidualAdd::none */;
    trefoil_optional_dtype residual_dtype; ///< Of `residual` and `sum`. Default: `dtype`.
} trefoil_norm_desc;
trefoil_norm_desc trefoil_norm_desc_default(void);

typedef struct trefoil_norm trefoil_norm;
trefoil_error *trefoil_norm_create(const trefoil_device *device, const trefoil_norm_desc *desc,
                                   const char *variant, trefoil_norm **result);
trefoil_error *trefoil_norm_supports(const trefoil_device *device, const trefoil_norm_desc *desc);
trefoil_error *trefoil_norm_variants(const trefoil_capabilities *capabilities, const trefoil_norm_desc *desc,
                                     trefoil_string_list **result);
trefoil_error *trefoil_norm_prepare(const trefoil_norm *self, trefoil_stream *stream);
trefoil_error *trefoil_norm_encode(const trefoil_norm *self, trefoil_stream *stream,
                                   const trefoil_norm_args *args);
trefoil_error *trefoil_norm_variant(const trefoil_norm *self, const trefoil_norm_args *args, char **result);
trefoil_error *trefoil_norm_add_to_tuning(const trefoil_norm *self, const trefoil_norm_args *args,
                                          trefoil_bytes table, trefoil_bytes **result);

extern const size_t trefoil_projections_max_outputs;

/// out = act(x W^T + bias). The fields are LinearDesc's, as are those below.
typedef struct trefoil_projections_output {
    trefoil_weight_format weights;
    trefoil_optional_dtype out_dtype;
    trefoil_optional_dtype bias;
    trefoil_activation act /* = Activation::none */;
} trefoil_projections_output;
trefoil_projections_output trefoil_projections_output_default(void);

typedef struct trefoil_projections_args_output {
    trefoil_packed_weights weights;
    trefoil_tensor bias; ///< [N]
    trefoil_tensor out;  ///< [M, N]
} trefoil_projections_args_output;
trefoil_projections_args_output trefoil_projections_args_output_default(void);

typedef struct trefoil_projections_args {
    trefoil_tensor x;     ///< [M, K]
    trefoil_tensor gamma; ///< f32 [K]
    trefoil_projections_args_output outputs[4];
} trefoil_projections_args;
trefoil_projections_args trefoil_projections_args_default(void);

typedef struct trefoil_projections_output_list {
    const trefoil_projections_output *data;
    size_t size;
} trefoil_projections_output_list;

/// Several linears of one x, such as q, k and v, in one launch. Each has its own weights, in any format.
typedef struct trefoil_projections_desc {
    trefoil_projections_output_list outputs; ///< With the same k.
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype compute;
    bool int8_activations;
    trefoil_optional_float norm_eps;
    trefoil_range rows;
    bool aligned;
} trefoil_projections_desc;
trefoil_projections_desc trefoil_projections_desc_default(void);

typedef struct trefoil_projections trefoil_projections;
trefoil_error *trefoil_projections_create(const trefoil_device *device, const trefoil_projections_desc *desc,
                                          const char *variant, trefoil_projections **result);
trefoil_error *trefoil_projections_supports(const trefoil_device *device,
                                            const trefoil_projections_desc *desc);
trefoil_error *trefoil_projections_variants(const trefoil_capabilities *capabilities,
                                            const trefoil_projections_desc *desc,
                                            trefoil_string_list **result);
trefoil_error *trefoil_projections_prepare(const trefoil_projections *self, trefoil_stream *stream);
trefoil_error *trefoil_projections_encode(const trefoil_projections *self, trefoil_stream *stream,
                                          const trefoil_projections_args *args);
trefoil_error *trefoil_projections_variant(const trefoil_projections *self,
                                           const trefoil_projections_args *args, char **result);
trefoil_error *trefoil_projections_add_to_tuning(const trefoil_projections *self,
                                                 const trefoil_projections_args *args, trefoil_bytes table,
                                                 trefoil_bytes **result);

typedef struct trefoil_rope_args {
    trefoil_tensor q; ///< [S, H, D]
    trefoil_tensor k; ///< [S, Hkv, D]
    trefoil_tensor v; ///< [S, Hkv, Dv], with a cache.
    trefoil_rotation_args rotation;
    trefoil_tensor
        slots; ///< i32 [S], with a cache. A slot outside 0..T-1 writes nothing; those inside differ.
    trefoil_tensor q_out; ///< May be `q` itself.
    trefoil_tensor k_out; ///< May be `k` itself, without a cache.
    trefoil_tensor v_out;
    trefoil_tensor k_scale; ///< f32 [T, Hkv] with any strides, written for int8 and fp8.
    trefoil_tensor v_scale;
} trefoil_rope_args;
trefoil_rope_args trefoil_rope_args_default(void);

/// Rotary position embedding of q and k, each after an optional RMS norm over its head.
///
/// With `cache_dtype` or a `cache_format` there is a cache: k_out and v_out are [T, Hkv, ...], and the k and
/// v of token s go to row slots[s].
typedef struct trefoil_rope_desc {
    int heads;
    int kv_heads; ///< 0 for no k.
    int dim;      ///< At most 1024.
    int dim_v;    ///< With a cache. At most 1024; 0 means `dim`.
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_rotation_desc rotation;
    trefoil_optional_dtype cache_dtype; ///< For KvFormat::floats.
    trefoil_kv_format cache_format /* = KvFormat::floats */;
    /// q, k and v are in Layout::c4nhw4, [C4, S, 1, 1, 4], with the heads of a token as its channels.
    bool c4_inputs;
    bool c4_outputs; ///< So are q_out, and k_out unless it is a cache.
    trefoil_range tokens;
} trefoil_rope_desc;
trefoil_rope_desc trefoil_rope_desc_default(void);

typedef struct trefoil_rope trefoil_rope;
trefoil_error *trefoil_rope_create(const trefoil_device *device, const trefoil_rope_desc *desc,
                                   const char *variant, trefoil_rope **result);
trefoil_error *trefoil_rope_supports(const trefoil_device *device, const trefoil_rope_desc *desc);
trefoil_error *trefoil_rope_variants(const trefoil_capabilities *capabilities, const trefoil_rope_desc *desc,
                                     trefoil_string_list **result);
trefoil_error *trefoil_rope_prepare(const trefoil_rope *self, trefoil_stream *stream);
trefoil_error *trefoil_rope_encode(const trefoil_rope *self, trefoil_stream *stream,
                                   const trefoil_rope_args *args);
trefoil_error *trefoil_rope_variant(const trefoil_rope *self, const trefoil_rope_args *args, char **result);
trefoil_error *trefoil_rope_add_to_tuning(const trefoil_rope *self, const trefoil_rope_args *args,
                                          trefoil_bytes table, trefoil_bytes **result);

typedef uint32_t trefoil_scoring;
enum {
    TREFOIL_SCORING_SOFTMAX = 0,
    TREFOIL_SCORING_SIGMOID = 1,
};

typedef struct trefoil_route_args {
    trefoil_tensor logits;  ///< [M, experts]
    trefoil_tensor factors; ///< f32 [M, top_k]
    trefoil_tensor ids;     ///< i32 [M, top_k]
} trefoil_route_args;
trefoil_route_args trefoil_route_args_default(void);

/// Chooses each token's experts: the `top_k` largest logits, in TopK's order, and their scores.
typedef struct trefoil_route_desc {
    int experts;
    int top_k; ///< At most `experts`, and at most 1024.
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_scoring scoring /* = Scoring::softmax */;
    bool renormalize /* = true */; ///< Makes a token's factors sum to 1.
} trefoil_route_desc;
trefoil_route_desc trefoil_route_desc_default(void);

typedef struct trefoil_route trefoil_route;
trefoil_error *trefoil_route_create(const trefoil_device *device, const trefoil_route_desc *desc,
                                    const char *variant, trefoil_route **result);
trefoil_error *trefoil_route_supports(const trefoil_device *device, const trefoil_route_desc *desc);
trefoil_error *trefoil_route_variants(const trefoil_capabilities *capabilities,
                                      const trefoil_route_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_route_prepare(const trefoil_route *self, trefoil_stream *stream);
trefoil_error *trefoil_route_encode(const trefoil_route *self, trefoil_stream *stream,
                                    const trefoil_route_args *args);
trefoil_error *trefoil_route_variant(const trefoil_route *self, const trefoil_route_args *args,
                                     char **result);
trefoil_error *trefoil_route_add_to_tuning(const trefoil_route *self, const trefoil_route_args *args,
                                           trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_scatter_args {
    trefoil_tensor x;       ///< [rows, width], or [rows, heads, width]
    trefoil_tensor indices; ///< [rows]
    trefoil_tensor out;     ///< [T, width], or [T, heads, width], with rows as `out_format` stores them.
    trefoil_tensor scale;   ///< f32 [T] or [T, heads] with any strides, written for int8 and fp8.
} trefoil_scatter_args;
trefoil_scatter_args trefoil_scatter_args_default(void);

/// out[indices[i]] = x[i]. An index outside `out` writes nothing. Indices inside it must differ.
typedef struct trefoil_scatter_desc {
    int64_t width;
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype out_dtype; ///< For KvFormat::floats. Default: `dtype`.
    trefoil_kv_format out_format /* = KvFormat::floats */;
    trefoil_dtype index_dtype /* = DType::i32 */; ///< i32 or i64
} trefoil_scatter_desc;
trefoil_scatter_desc trefoil_scatter_desc_default(void);

typedef struct trefoil_scatter trefoil_scatter;
trefoil_error *trefoil_scatter_create(const trefoil_device *device, const trefoil_scatter_desc *desc,
                                      const char *variant, trefoil_scatter **result);
trefoil_error *trefoil_scatter_supports(const trefoil_device *device, const trefoil_scatter_desc *desc);
trefoil_error *trefoil_scatter_variants(const trefoil_capabilities *capabilities,
                                        const trefoil_scatter_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_scatter_prepare(const trefoil_scatter *self, trefoil_stream *stream);
trefoil_error *trefoil_scatter_encode(const trefoil_scatter *self, trefoil_stream *stream,
                                      const trefoil_scatter_args *args);
trefoil_error *trefoil_scatter_variant(const trefoil_scatter *self, const trefoil_scatter_args *args,
                                       char **result);
trefoil_error *trefoil_scatter_add_to_tuning(const trefoil_scatter *self, const trefoil_scatter_args *args,
                                             trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_softmax_args {
    trefoil_tensor x;   ///< [rows, width]
    trefoil_tensor out; ///< May be `x` itself.
} trefoil_softmax_args;
trefoil_softmax_args trefoil_softmax_args_default(void);

/// softmax(scale * x) over each row. A row that is all -inf gives zeros.
typedef struct trefoil_softmax_desc {
    int64_t width;
    trefoil_dtype dtype /* = DType::f16 */;
    trefoil_optional_dtype out_dtype; ///< Default: `dtype`.
    float scale /* = 1 */;            ///< Positive.
} trefoil_softmax_desc;
trefoil_softmax_desc trefoil_softmax_desc_default(void);

typedef struct trefoil_softmax trefoil_softmax;
trefoil_error *trefoil_softmax_create(const trefoil_device *device, const trefoil_softmax_desc *desc,
                                      const char *variant, trefoil_softmax **result);
trefoil_error *trefoil_softmax_supports(const trefoil_device *device, const trefoil_softmax_desc *desc);
trefoil_error *trefoil_softmax_variants(const trefoil_capabilities *capabilities,
                                        const trefoil_softmax_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_softmax_prepare(const trefoil_softmax *self, trefoil_stream *stream);
trefoil_error *trefoil_softmax_encode(const trefoil_softmax *self, trefoil_stream *stream,
                                      const trefoil_softmax_args *args);
trefoil_error *trefoil_softmax_variant(const trefoil_softmax *self, const trefoil_softmax_args *args,
                                       char **result);
trefoil_error *trefoil_softmax_add_to_tuning(const trefoil_softmax *self, const trefoil_softmax_args *args,
                                             trefoil_bytes table, trefoil_bytes **result);

typedef struct trefoil_top_k_args {
    trefoil_tensor x;       ///< [rows, width]
    trefoil_tensor values;  ///< f32 [rows, k]
    trefoil_tensor indices; ///< i32 [rows, k]
} trefoil_top_k_args;
trefoil_top_k_args trefoil_top_k_args_default(void);

/// The k largest values of each row, largest first. Of equal values the lower index comes first, and
/// NaN counts as larger than every number. With k = 1 it is argmax.
typedef struct trefoil_top_k_desc {
    int64_t width;
    int k /* = 1 */; ///< At most `width`, and at most 1024.
    trefoil_dtype dtype /* = DType::f16 */;
} trefoil_top_k_desc;
trefoil_top_k_desc trefoil_top_k_desc_default(void);

typedef struct trefoil_top_k trefoil_top_k;
trefoil_error *trefoil_top_k_create(const trefoil_device *device, const trefoil_top_k_desc *desc,
                                    const char *variant, trefoil_top_k **result);
trefoil_error *trefoil_top_k_supports(const trefoil_device *device, const trefoil_top_k_desc *desc);
trefoil_error *trefoil_top_k_variants(const trefoil_capabilities *capabilities,
                                      const trefoil_top_k_desc *desc, trefoil_string_list **result);
trefoil_error *trefoil_top_k_prepare(const trefoil_top_k *self, trefoil_stream *stream);
trefoil_error *trefoil_top_k_encode(const trefoil_top_k *self, trefoil_stream *stream,
                                    const trefoil_top_k_args *args);
trefoil_error *trefoil_top_k_variant(const trefoil_top_k *self, const trefoil_top_k_args *args,
                                     char **result);
trefoil_error *trefoil_top_k_add_to_tuning(const trefoil_top_k *self, const trefoil_top_k_args *args,
                                           trefoil_bytes table, trefoil_bytes **result);

// These link only if the vulkan backend is built. docs/interop.md has the rules.
struct VkInstance_T;

typedef struct trefoil_vulkan_instance {
    struct VkInstance_T *handle;
    uint32_t api_version;         ///< From its VkApplicationInfo; at least 1.1.
    trefoil_vulkan_lookup lookup; ///< The engine's vkGetInstanceProcAddr.
} trefoil_vulkan_instance;
trefoil_vulkan_instance trefoil_vulkan_instance_default(void);

/// What to create a device with, so that kernels can use all that a physical device offers.
typedef struct trefoil_vulkan_wishes trefoil_vulkan_wishes;
struct VkPhysicalDevice_T;
/// Refuses a physical device that cannot run Trefoil.
trefoil_error *trefoil_vulkan_wishes_query(const trefoil_vulkan_instance *instance,
                                           struct VkPhysicalDevice_T *physical_device,
                                           trefoil_vulkan_wishes **result);
trefoil_error *trefoil_vulkan_wishes_extensions(const trefoil_vulkan_wishes *self,
                                                trefoil_string_list **result);
struct VkPhysicalDeviceFeatures2;
/// A chain for VkDeviceCreateInfo::pNext, which lives as long as this.
trefoil_error *trefoil_vulkan_wishes_features(const trefoil_vulkan_wishes *self,
                                              const struct VkPhysicalDeviceFeatures2 **result);
trefoil_error *trefoil_vulkan_wishes_queue_family(const trefoil_vulkan_wishes *self, uint32_t *result);
struct VkDevice_T;
struct VkDeviceCreateInfo;
struct VkQueue_T;

typedef struct trefoil_vulkan_device_handles {
    trefoil_vulkan_instance instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    /// What `device` was created with. Kernels use only the features that it enables.
    const struct VkDeviceCreateInfo *created_with;
    /// For uploads, and all other work that goes into no command buffer of the engine's.
    struct VkQueue_T *queue;
    uint32_t queue_family;
    /// Held around each submit to `queue`. It is needed if the engine's threads submit there meanwhile.
    trefoil_mutex *queue_mutex;
} trefoil_vulkan_device_handles;
trefoil_vulkan_device_handles trefoil_vulkan_device_handles_default(void);

trefoil_error *trefoil_vulkan_borrow_device(const trefoil_vulkan_device_handles *handles,
                                            const trefoil_device_options *options /* or NULL */,
                                            trefoil_device **result);
struct VkBuffer_T;
/// The first `bytes` of a buffer that has memory bound, and the usages SHADER_DEVICE_ADDRESS, TRANSFER_SRC
/// and TRANSFER_DST. Its device address and `bytes` are multiples of 16.
trefoil_error *trefoil_vulkan_borrow_buffer(const trefoil_device *device, struct VkBuffer_T *buffer,
                                            size_t bytes, trefoil_buffer **result);
struct VkCommandBuffer_T;
/// Stream::begin_recording, but into a command buffer that the engine has begun, outside a render pass. It
/// first waits for the stream's earlier work. The Recording from end_recording cannot be replayed. Keep it
/// until the command buffer has run for the last time, since it keeps the commands' memory alive.
trefoil_error *trefoil_vulkan_begin_recording(trefoil_stream *stream, struct VkCommandBuffer_T *commands);

// These link only if the opencl backend is built. docs/interop.md has the rules.
struct _cl_context;
struct _cl_device_id;
trefoil_error *trefoil_opencl_borrow_device(struct _cl_context *context, struct _cl_device_id *device,
                                            const trefoil_device_options *options /* or NULL */,
                                            trefoil_device **result);
struct _cl_command_queue;
/// Work goes onto that queue as it is encoded. The queue must be in order.
trefoil_error *trefoil_opencl_borrow_stream(const trefoil_device *device, struct _cl_command_queue *queue,
                                            trefoil_stream **result);
struct _cl_mem;
/// A buffer or a sub-buffer whose size is a multiple of 16.
trefoil_error *trefoil_opencl_borrow_buffer(const trefoil_device *device, struct _cl_mem *buffer,
                                            trefoil_buffer **result);

// These link only if the cuda backend is built. docs/interop.md has the rules.
struct CUctx_st;
/// Device::open uses the primary context, as the runtime API does. This is for any other.
trefoil_error *trefoil_cuda_borrow_device(struct CUctx_st *context,
                                          const trefoil_device_options *options /* or NULL */,
                                          trefoil_device **result);
struct CUstream_st;
/// Work goes onto that stream as it is encoded, also while the engine captures a graph from it.
trefoil_error *trefoil_cuda_borrow_stream(const trefoil_device *device, struct CUstream_st *stream,
                                          trefoil_stream **result);
/// The address and the size are multiples of 16.
trefoil_error *trefoil_cuda_borrow_buffer(const trefoil_device *device, const void *pointer, size_t bytes,
                                          trefoil_buffer **result);

// NOLINTEND(bugprone-reserved-identifier)

/// A lock for trefoil_vulkan_device_handles::queue_mutex. It must outlive the device.
trefoil_error *trefoil_mutex_create(trefoil_mutex **result);
trefoil_error *trefoil_mutex_lock(trefoil_mutex *self);
trefoil_error *trefoil_mutex_unlock(trefoil_mutex *self);

#ifdef __cplusplus
}
#endif
#endif

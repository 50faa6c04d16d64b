// What the C programs in this folder share. They run on the API that their argument names.
#pragma once
// NOLINTBEGIN(modernize-use-nullptr): the example includes this as C99.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trefoil/trefoil_c.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EXPECT(condition) expect(condition, #condition, __LINE__)

static inline void expect(bool holds, const char *condition, int line) {
    if (!holds) {
        printf("line %d: expected %s\n", line, condition);
        exit(1);
    }
}

static inline void check(trefoil_error *error) {
    if (error != NULL) {
        puts(error->message);
        exit(1);
    }
}

static inline trefoil_api api_named_by(int argc, char **argv) {
    EXPECT(argc == 2);
    for (trefoil_api api = 0;; api++) {
        const char *name = NULL;
        check(trefoil_name_of_api(api, &name));
        if (strcmp(name, argv[1]) == 0) {
            return api;
        }
    }
}

/// A device, a stream, and one buffer that tensors are cut from in turn.
typedef struct Engine {
    trefoil_device *device;
    trefoil_stream *stream;
    trefoil_buffer *memory;
    size_t used;
} Engine;

static inline Engine start_engine(trefoil_api api, const trefoil_device_options *options) {
    Engine engine = {0};
    check(trefoil_device_open(api, 0, options, &engine.device));
    check(trefoil_stream_create(engine.device, &engine.stream));
    check(trefoil_device_allocate(engine.device, 1 << 20, &engine.memory));
    return engine;
}

static inline void stop_engine(Engine *engine) {
    trefoil_free(engine->stream);
    trefoil_free(engine->memory);
    trefoil_free(engine->device);
}

/// The offset of that many unused bytes.
static inline size_t reserve(Engine *engine, size_t bytes) {
    const size_t offset = engine->used;
    engine->used += (bytes + 15) / 16 * 16;
    return offset;
}

static inline size_t count_of(const trefoil_tensor *tensor) {
    int64_t count = 0;
    check(trefoil_tensor_elements(tensor, &count));
    return (size_t)count;
}

/// A new f32 tensor, which holds `values` unless that is NULL.
static inline trefoil_tensor floats(Engine *engine, trefoil_dims shape, const float *values) {
    trefoil_tensor tensor;
    check(trefoil_tensor_make(engine->memory, TREFOIL_DTYPE_F32, &shape, 0, &tensor));
    const trefoil_bytes bytes = {values, count_of(&tensor) * sizeof(float)};
    tensor.offset = reserve(engine, bytes.size);
    if (values != NULL) {
        check(trefoil_stream_upload(engine->stream, &tensor, bytes));
    }
    return tensor;
}

/// Whether an f32 tensor holds `wanted`, to rounding.
static inline bool holds(const Engine *engine, const trefoil_tensor *tensor, const float *wanted) {
    float found[64];
    const size_t count = count_of(tensor);
    EXPECT(count > 0 && count <= COUNT(found));
    check(trefoil_stream_download(engine->stream, (trefoil_writable_bytes){found, count * sizeof(float)},
                                  tensor));
    bool close = true;
    for (size_t i = 0; i < count; i++) {
        close = close && found[i] > wanted[i] - 1e-4F && found[i] < wanted[i] + 1e-4F;
    }
    return close;
}

/// The f32 matrix `w`, [n, k], in the order that the kernels read.
static inline trefoil_packed_weights packed(Engine *engine, trefoil_tensor w) {
    trefoil_pack_desc desc = trefoil_pack_desc_default();
    desc.format.type = TREFOIL_WEIGHT_TYPE_F32;
    desc.format.n = w.shape.values[0];
    desc.format.k = w.shape.values[1];
    size_t bytes = 0;
    check(trefoil_packed_size(&desc.format, &bytes));
    trefoil_pack_args args = {.w = w};
    check(trefoil_packed_weights_make(engine->memory, &desc.format, reserve(engine, bytes), &args.packed));

    trefoil_pack *pack = NULL;
    check(trefoil_pack_create(engine->device, &desc, NULL, &pack));
    check(trefoil_pack_encode(pack, engine->stream, &args));
    trefoil_free(pack);
    return args.packed;
}

/// For double_in_place.
static inline trefoil_elementwise *create_doubling(const trefoil_device *device) {
    trefoil_elementwise_desc desc = trefoil_elementwise_desc_default();
    desc.op = TREFOIL_ARITHMETIC_ADD;
    desc.dtype = TREFOIL_DTYPE_F32;
    trefoil_elementwise *add = NULL;
    check(trefoil_elementwise_create(device, &desc, NULL, &add));
    return add;
}

static inline trefoil_error *double_in_place(const trefoil_elementwise *add, trefoil_stream *stream,
                                             trefoil_tensor x) {
    return trefoil_elementwise_encode(add, stream, &(trefoil_elementwise_args){x, x, x});
}
// NOLINTEND(modernize-use-nullptr)

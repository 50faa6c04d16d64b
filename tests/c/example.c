// Attention and then a linear, as an engine in C99 would run them.
#include "support.h"

/// One query on two keys. The scores are 0 and ln 3, so the values weigh 1/4 and 3/4.
static trefoil_tensor attend(Engine *engine) {
    trefoil_attention_desc desc = trefoil_attention_desc_default();
    desc.heads = 1;
    desc.dim = 2;
    desc.dtype = TREFOIL_DTYPE_F32;
    desc.scale = (trefoil_optional_float){true, 1.0986123F};
    desc.queries = (trefoil_range){1, 1};
    trefoil_attention *attention = NULL;
    check(trefoil_attention_create(engine->device, &desc, NULL, &attention));

    const trefoil_dims query = {4, {1, 1, 1, 2}};
    const trefoil_dims cache = {4, {1, 2, 1, 2}};
    const trefoil_attention_args args = {
        .q = floats(engine, query, (float[]){1, 0}),
        .k = floats(engine, cache, (float[]){0, 5, 1, 7}),
        .v = floats(engine, cache, (float[]){-1, 4, 3, 8}),
        .out = floats(engine, query, NULL),
    };
    check(trefoil_attention_encode(attention, engine->stream, &args));
    trefoil_free(attention);
    return args.out;
}

/// relu(x W^T + bias)
static trefoil_tensor project(Engine *engine, trefoil_tensor x) {
    const trefoil_linear_args args = {
        .x = x,
        .weights = packed(engine, floats(engine, (trefoil_dims){2, {3, 2}}, (float[]){1, 10, -1, 2, 1, -1})),
        .bias = floats(engine, (trefoil_dims){1, {3}}, (float[]){0.5F, 1, 2}),
        .out = floats(engine, (trefoil_dims){2, {1, 3}}, NULL),
    };

    trefoil_linear_desc desc = trefoil_linear_desc_default();
    desc.weights = args.weights.format;
    desc.dtype = TREFOIL_DTYPE_F32;
    desc.bias = (trefoil_optional_dtype){true, TREFOIL_DTYPE_F32};
    desc.act = TREFOIL_ACTIVATION_RELU;
    desc.rows = (trefoil_range){1, 1};
    trefoil_linear *linear = NULL;
    check(trefoil_linear_create(engine->device, &desc, NULL, &linear));
    check(trefoil_linear_encode(linear, engine->stream, &args));
    trefoil_free(linear);
    return args.out;
}

int main(int argc, char **argv) {
    Engine engine = start_engine(api_named_by(argc, argv), NULL);

    trefoil_tensor x = attend(&engine);
    EXPECT(holds(&engine, &x, (float[]){2, 7}));

    check(trefoil_tensor_reshape(&x, &(trefoil_dims){2, {1, 2}}, &x));
    const trefoil_tensor out = project(&engine, x);
    EXPECT(holds(&engine, &out, (float[]){72.5F, 13, 0}));

    stop_engine(&engine);
}

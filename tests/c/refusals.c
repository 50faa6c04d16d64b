// Mistakes that only C can make come back as errors, as do those that the C++ API refuses.
#include "support.h"

static void fails(trefoil_error *error, trefoil_error_code code, const char *words) {
    if (error == nullptr || error->code != code || strstr(error->message, words) == nullptr) {
        printf("expected error %u with \"%s\", but got: %s\n", code, words,
               error != nullptr ? error->message : "none");
        exit(1);
    }
    trefoil_free(error);
}

static void refused(trefoil_error *error, const char *words) {
    fails(error, TREFOIL_ERROR_CODE_INVALID_ARGUMENT, words);
}

static void null_pointers(Engine *engine) {
    trefoil_stream *stream = engine->stream;
    refused(trefoil_stream_create(nullptr, &stream), "trefoil_stream_create: device is null");
    EXPECT(stream == nullptr);
    refused(trefoil_stream_create(engine->device, nullptr), "result is null");
    refused(trefoil_stream_finish(nullptr), "self is null");
    refused(trefoil_stream_replay(engine->stream, nullptr), "recording is null");
    refused(trefoil_linear_supports(engine->device, nullptr), "desc is null");
    refused(trefoil_mutex_lock(nullptr), "self is null");

    const trefoil_tensor x = floats(engine, (trefoil_dims){1, {2}}, nullptr);
    refused(trefoil_stream_upload(engine->stream, &x, (trefoil_bytes){nullptr, 8}),
            "from.data is null, but its size is 8");
    trefoil_rope_desc rope = trefoil_rope_desc_default();
    rope.rotation.axes.size = 3;
    refused(trefoil_rope_supports(engine->device, &rope), "desc.rotation.axes.data is null");
    rope.rotation.axes = (trefoil_int_list){(int[]){0}, SIZE_MAX};
    refused(trefoil_rope_supports(engine->device, &rope), "more than memory holds");
    trefoil_free(nullptr);
}

static void values_out_of_range(Engine *engine) {
    trefoil_device *device = nullptr;
    refused(trefoil_device_open(TREFOIL_API_CUDA + 1, 0, nullptr, &device),
            "api is 3, which is not a trefoil_api");

    trefoil_projections_output outputs[2] = {0};
    trefoil_projections_desc desc = trefoil_projections_desc_default();
    desc.outputs = (trefoil_projections_output_list){outputs, COUNT(outputs)};
    outputs[0].bias = (trefoil_optional_dtype){false, 77}; // Not set, so not read.
    outputs[1].bias = (trefoil_optional_dtype){true, 99};
    refused(trefoil_projections_supports(engine->device, &desc),
            "desc.outputs[1].bias is 99, which is not a trefoil_dtype");

    trefoil_tensor x = floats(engine, (trefoil_dims){1, {2}}, nullptr);
    x.strides.rank = -1;
    refused(trefoil_stream_fill(engine->stream, &x, 0), "to.strides.rank is -1, outside 0..6");
    x.shape.rank = 7;
    refused(trefoil_stream_fill(engine->stream, &x, 0), "to.shape.rank is 7");
}

static void errors_of_the_library(Engine *engine, trefoil_api api) {
    trefoil_device *device = nullptr;
    fails(trefoil_device_open(api, 1000, nullptr, &device), TREFOIL_ERROR_CODE_UNSUPPORTED, "device 1000");
    trefoil_buffer *buffer = nullptr;
    fails(trefoil_device_allocate(engine->device, SIZE_MAX, &buffer), TREFOIL_ERROR_CODE_OUT_OF_MEMORY,
          "largest allocation");
    trefoil_device_options options = trefoil_device_options_default();
    options.packs = (trefoil_bytes_list){&(trefoil_bytes){"no pack", 7}, 1};
    refused(trefoil_device_open(api, 0, &options, &device), "pack");

    trefoil_elementwise *add = create_doubling(engine->device);
    trefoil_tensor x = floats(engine, (trefoil_dims){1, {2}}, (float[]){1, 2});
    refused(trefoil_elementwise_encode(add, engine->stream, &(trefoil_elementwise_args){.a = x, .b = x}),
            "elementwise: out is missing");
    trefoil_tensor outside;
    check(trefoil_tensor_slice(&x, 0, 1, 2, &outside));
    refused(double_in_place(add, engine->stream, outside), "was sliced outside its shape");

    check(double_in_place(add, engine->stream, x));
    EXPECT(holds(engine, &x, (float[]){2, 4}));
    trefoil_free(add);
}

int main(int argc, char **argv) {
    const trefoil_api api = api_named_by(argc, argv);
    Engine engine = start_engine(api, nullptr);
    null_pointers(&engine);
    values_out_of_range(&engine);
    errors_of_the_library(&engine, api);
    stop_engine(&engine);
}

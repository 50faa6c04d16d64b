// Each kind of value that crosses the C API, in each direction.
#include "support.h"

static void defaults_are_those_of_cpp(void) {
    const trefoil_norm_desc norm = trefoil_norm_desc_default();
    EXPECT(norm.eps == 1e-6F && norm.gamma && norm.dtype == TREFOIL_DTYPE_F16 && !norm.out_dtype.set);
    const trefoil_rope_desc rope = trefoil_rope_desc_default();
    EXPECT(rope.rotation.theta == 10000 && rope.rotation.axes.size == 0 &&
           rope.tokens.max == trefoil_max_extent);
    EXPECT(trefoil_packed_weights_default().layout == trefoil_weight_layout);
}

static void the_device_is_listed(const Engine *engine, trefoil_api api) {
    trefoil_device_info *info = nullptr;
    trefoil_device_info_list *listed = nullptr;
    check(trefoil_device_get_info(engine->device, &info));
    check(trefoil_list_devices_of(api, &listed));
    EXPECT(listed->size > 0 && listed->data[0].api == api && info->api == api);
    EXPECT(strlen(info->name) > 0 && strcmp(info->name, listed->data[0].name) == 0);
    trefoil_free(listed);
    trefoil_free(info);
}

static void a_listed_variant_can_be_forced(Engine *engine) {
    trefoil_softmax_desc desc = trefoil_softmax_desc_default();
    desc.width = 4;
    desc.dtype = TREFOIL_DTYPE_F32;
    trefoil_capabilities capabilities;
    check(trefoil_device_capabilities(engine->device, &capabilities));
    trefoil_string_list *names = nullptr;
    check(trefoil_softmax_variants(&capabilities, &desc, &names));
    const char *const last = names->data[names->size - 1];

    trefoil_softmax *softmax = nullptr;
    check(trefoil_softmax_create(engine->device, &desc, last, &softmax));
    const trefoil_tensor x = floats(engine, (trefoil_dims){2, {1, 4}}, nullptr);
    char *chosen = nullptr;
    check(trefoil_softmax_variant(softmax, &(trefoil_softmax_args){x, x}, &chosen));
    EXPECT(strcmp(chosen, last) == 0);
    trefoil_free(chosen);
    trefoil_free(softmax);
    trefoil_free(names);
}

static void a_recording_replays(Engine *engine) {
    trefoil_elementwise *add = create_doubling(engine->device);
    trefoil_tensor x = floats(engine, (trefoil_dims){1, {2}}, (float[]){1, 3});
    x.shape.values[3] = 99; // Past the rank.
    check(trefoil_elementwise_prepare(add, engine->stream));
    check(trefoil_stream_begin_recording(engine->stream));
    check(double_in_place(add, engine->stream, x));
    trefoil_recording *recording = nullptr;
    check(trefoil_stream_end_recording(engine->stream, &recording));
    trefoil_free(add);

    check(trefoil_stream_replay(engine->stream, recording));
    check(trefoil_stream_replay(engine->stream, recording));
    EXPECT(holds(engine, &x, (float[]){4, 12}));
    trefoil_free(recording);
}

static void a_pack_replaces_the_compiler(const Engine *engine, trefoil_api api) {
    trefoil_free(create_doubling(engine->device));
    trefoil_bytes *pack = nullptr;
    check(trefoil_device_export_pack(engine->device, &pack));
    trefoil_device_options options = trefoil_device_options_default();
    options.cache_dir = (trefoil_optional_string){true, ""};
    options.packs = (trefoil_bytes_list){pack, 1};
    Engine other = start_engine(api, &options);
    trefoil_free(pack);

    trefoil_free(create_doubling(other.device));
    trefoil_program_counts counts;
    check(trefoil_device_program_counts(other.device, &counts));
    EXPECT(counts.from_pack > 0 && counts.compiled == 0 && counts.from_disk == 0);
    stop_engine(&other);
}

static void projections_take_a_list_and_an_array(Engine *engine) {
    const trefoil_dims row = {2, {1, 2}};
    trefoil_projections_args args = {.x = floats(engine, row, (float[]){1, 2})};
    trefoil_projections_output outputs[2];
    for (int i = 0; i < 2; i++) {
        const float w[] = {1, 10, -1, (float)i};
        args.outputs[i].weights = packed(engine, floats(engine, (trefoil_dims){2, {2, 2}}, w));
        args.outputs[i].out = floats(engine, row, nullptr);
        outputs[i] = trefoil_projections_output_default();
        outputs[i].weights = args.outputs[i].weights.format;
    }
    outputs[0].act = TREFOIL_ACTIVATION_RELU;

    trefoil_projections_desc desc = trefoil_projections_desc_default();
    desc.outputs = (trefoil_projections_output_list){outputs, COUNT(outputs)};
    desc.dtype = TREFOIL_DTYPE_F32;
    check(trefoil_range_exactly(1, &desc.rows));
    trefoil_projections *projections = nullptr;
    check(trefoil_projections_create(engine->device, &desc, nullptr, &projections));
    check(trefoil_projections_encode(projections, engine->stream, &args));
    EXPECT(holds(engine, &args.outputs[0].out, (float[]){21, 0}));
    EXPECT(holds(engine, &args.outputs[1].out, (float[]){21, 1}));
    trefoil_free(projections);
}

static bool keys_are(const Engine *engine, const trefoil_kv_cache *cache, int64_t count,
                     const float *wanted) {
    int64_t length = 0;
    trefoil_tensor keys;
    check(trefoil_kv_cache_length(cache, &length));
    check(trefoil_kv_cache_keys(cache, 0, &keys));
    check(trefoil_tensor_slice(&keys, 1, 0, length, &keys));
    return length == count && holds(engine, &keys, wanted);
}

static void a_cache_forks_and_keeps_spans(Engine *engine) {
    trefoil_kv_cache_desc desc = trefoil_kv_cache_desc_default();
    desc.kv_heads = 1;
    desc.dim = 2;
    desc.dtype = (trefoil_optional_dtype){true, TREFOIL_DTYPE_F32};
    trefoil_kv_cache *cache = nullptr;
    check(trefoil_kv_cache_create(engine->device, &desc, &cache));
    const float all[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const trefoil_tensor tokens = floats(engine, (trefoil_dims){4, {1, 4, 1, 2}}, all);
    check(trefoil_kv_cache_append(cache, engine->stream, &tokens, &tokens));

    trefoil_kv_cache *fork = nullptr;
    check(trefoil_kv_cache_fork(cache, engine->stream, &fork));
    const trefoil_kv_cache_span spans[] = {{0, 1}, {2, 2}};
    check(trefoil_kv_cache_keep(fork, engine->stream, 4, (trefoil_kv_cache_span_list){spans, COUNT(spans)}));
    EXPECT(keys_are(engine, fork, 3, (float[]){1, 2, 5, 6, 7, 8}));
    EXPECT(keys_are(engine, cache, 4, all));
    trefoil_free(cache);
    trefoil_free(fork);
}

int main(int argc, char **argv) {
    const trefoil_api api = api_named_by(argc, argv);
    Engine engine = start_engine(api, nullptr);
    defaults_are_those_of_cpp();
    the_device_is_listed(&engine, api);
    a_listed_variant_can_be_forced(&engine);
    a_recording_replays(&engine);
    a_pack_replaces_the_compiler(&engine, api);
    projections_take_a_list_and_an_array(&engine);
    a_cache_forks_and_keeps_spans(&engine);
    stop_engine(&engine);
}

// Generated from the C++ headers by `tools/dev c-api`. Do not edit.

template <> constexpr EnumInfo enum_info<ErrorCode>{"trefoil_error_code", 5};

template <> struct Fields<Error> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("code", c.code, cpp.code);
        visit("message", c.message, cpp.message);
    }
};
extern "C" trefoil_error trefoil_error_default() { return defaults<trefoil_error, Error>(); }

template <> constexpr EnumInfo enum_info<KvFormat>{"trefoil_kv_format", 5};

template <> struct Fields<MatrixShape> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("m", c.m, cpp.m);
        visit("n", c.n, cpp.n);
        visit("k", c.k, cpp.k);
    }
};
extern "C" trefoil_matrix_shape trefoil_matrix_shape_default() {
    return defaults<trefoil_matrix_shape, MatrixShape>();
}

template <> struct Fields<Capabilities> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("compute_units", c.compute_units, cpp.compute_units);
        visit("max_threads", c.max_threads, cpp.max_threads);
        visit("shared_bytes", c.shared_bytes, cpp.shared_bytes);
        visit("argument_bytes", c.argument_bytes, cpp.argument_bytes);
        visit("max_allocation", c.max_allocation, cpp.max_allocation);
        visit("subgroup_size", c.subgroup_size, cpp.subgroup_size);
        visit("half2", c.half2, cpp.half2);
        visit("dot4", c.dot4, cpp.dot4);
        visit("matrix_f16", c.matrix_f16, cpp.matrix_f16);
        visit("matrix_bf16", c.matrix_bf16, cpp.matrix_bf16);
        visit("tile_registers", c.tile_registers, cpp.tile_registers);
        visit("wgmma", c.wgmma, cpp.wgmma);
        visit("workgroup_ordering", c.workgroup_ordering, cpp.workgroup_ordering);
        visit("dependent_launch", c.dependent_launch, cpp.dependent_launch);
        visit("ptx", c.ptx, cpp.ptx);
        visit("batch_invariant", c.batch_invariant, cpp.batch_invariant);
    }
};
extern "C" trefoil_capabilities trefoil_capabilities_default() {
    return defaults<trefoil_capabilities, Capabilities>();
}

template <> struct Fields<Limits> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("max_threads", c.max_threads, cpp.max_threads);
        visit("shared_bytes", c.shared_bytes, cpp.shared_bytes);
        visit("argument_bytes", c.argument_bytes, cpp.argument_bytes);
        visit("max_allocation", c.max_allocation, cpp.max_allocation);
        visit("subgroups", c.subgroups, cpp.subgroups);
        visit("half2", c.half2, cpp.half2);
        visit("dot4", c.dot4, cpp.dot4);
        visit("matrix", c.matrix, cpp.matrix);
        visit("tile_registers", c.tile_registers, cpp.tile_registers);
        visit("wgmma", c.wgmma, cpp.wgmma);
        visit("workgroup_ordering", c.workgroup_ordering, cpp.workgroup_ordering);
        visit("dependent_launch", c.dependent_launch, cpp.dependent_launch);
    }
};
extern "C" trefoil_limits trefoil_limits_default() { return defaults<trefoil_limits, Limits>(); }
extern "C" trefoil_error *trefoil_limited(const trefoil_capabilities *capabilities,
                                          const trefoil_limits *limits, trefoil_capabilities *result) {
    return call(__func__, result, [&] {
        return limited(value_at<Capabilities>(capabilities, "capabilities"),
                       value_at<Limits>(limits, "limits"));
    });
}

template <> constexpr EnumInfo enum_info<DType>{"trefoil_dtype", 6};
extern "C" trefoil_error *trefoil_size_of(trefoil_dtype dtype, size_t *result) {
    return call(__func__, result, [&] { return size_of(value_of<DType>(dtype, "dtype")); });
}
extern "C" trefoil_error *trefoil_name_of_dtype(trefoil_dtype dtype, const char **result) {
    return call(__func__, result, [&] { return name_of(value_of<DType>(dtype, "dtype")); });
}
extern "C" trefoil_error *trefoil_buffer_size(const trefoil_buffer *self, size_t *result) {
    return call(__func__, result, [&] { return object_at<const Buffer>(self, "self").size(); });
}

extern "C" const int trefoil_max_rank = max_rank;

template <> struct Fields<Dims> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("rank", c.rank, cpp.rank);
        visit("values", c.values, cpp.values);
    }
};
extern "C" trefoil_dims trefoil_dims_default() { return defaults<trefoil_dims, Dims>(); }

template <> struct Fields<Tensor> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("memory", c.memory, cpp.memory);
        visit("offset", c.offset, cpp.offset);
        visit("dtype", c.dtype, cpp.dtype);
        visit("shape", c.shape, cpp.shape);
        visit("strides", c.strides, cpp.strides);
        visit("fault", c.fault, cpp.fault);
    }
};
extern "C" trefoil_tensor trefoil_tensor_default() { return defaults<trefoil_tensor, Tensor>(); }
extern "C" trefoil_error *trefoil_tensor_make(const trefoil_buffer *buffer, trefoil_dtype dtype,
                                              const trefoil_dims *shape, size_t offset,
                                              trefoil_tensor *result) {
    return call(__func__, result, [&] {
        return Tensor(object_at<const Buffer>(buffer, "buffer"), value_of<DType>(dtype, "dtype"),
                      value_at<Dims>(shape, "shape"), offset);
    });
}
extern "C" trefoil_error *trefoil_tensor_make_strided(const trefoil_buffer *buffer, trefoil_dtype dtype,
                                                      const trefoil_dims *shape, const trefoil_dims *strides,
                                                      size_t offset, trefoil_tensor *result) {
    return call(__func__, result, [&] {
        return Tensor(object_at<const Buffer>(buffer, "buffer"), value_of<DType>(dtype, "dtype"),
                      value_at<Dims>(shape, "shape"), value_at<Dims>(strides, "strides"), offset);
    });
}
extern "C" trefoil_error *trefoil_tensor_slice(const trefoil_tensor *self, int axis, int64_t first,
                                               int64_t count, trefoil_tensor *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").slice(axis, first, count); });
}
extern "C" trefoil_error *trefoil_tensor_select(const trefoil_tensor *self, int axis, int64_t index,
                                                trefoil_tensor *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").select(axis, index); });
}
extern "C" trefoil_error *trefoil_tensor_transpose(const trefoil_tensor *self, int axis, int other,
                                                   trefoil_tensor *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").transpose(axis, other); });
}
extern "C" trefoil_error *trefoil_tensor_reshape(const trefoil_tensor *self, const trefoil_dims *new_shape,
                                                 trefoil_tensor *result) {
    return call(__func__, result, [&] {
        return value_at<Tensor>(self, "self").reshape(value_at<Dims>(new_shape, "new_shape"));
    });
}
extern "C" trefoil_error *trefoil_tensor_rank(const trefoil_tensor *self, int *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").rank(); });
}
extern "C" trefoil_error *trefoil_tensor_elements(const trefoil_tensor *self, int64_t *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").elements(); });
}
extern "C" trefoil_error *trefoil_tensor_dense(const trefoil_tensor *self, bool *result) {
    return call(__func__, result, [&] { return value_at<Tensor>(self, "self").dense(); });
}

template <> constexpr EnumInfo enum_info<Api>{"trefoil_api", 3};
extern "C" trefoil_error *trefoil_name_of_api(trefoil_api api, const char **result) {
    return call(__func__, result, [&] { return name_of(value_of<Api>(api, "api")); });
}
extern "C" trefoil_error *trefoil_built_apis(trefoil_api_list **result) {
    return call(__func__, result, [&] { return built_apis(); });
}

template <> struct Fields<DeviceInfo> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("api", c.api, cpp.api);
        visit("index", c.index, cpp.index);
        visit("name", c.name, cpp.name);
        visit("driver", c.driver, cpp.driver);
        visit("is_gpu", c.is_gpu, cpp.is_gpu);
        visit("memory_bytes", c.memory_bytes, cpp.memory_bytes);
    }
};
extern "C" trefoil_device_info trefoil_device_info_default() {
    return defaults<trefoil_device_info, DeviceInfo>();
}
extern "C" trefoil_error *trefoil_list_devices_of(trefoil_api api, trefoil_device_info_list **result) {
    return call(__func__, result, [&] { return list_devices(value_of<Api>(api, "api")); });
}
extern "C" trefoil_error *trefoil_list_devices(trefoil_device_info_list **result) {
    return call(__func__, result, [&] { return list_devices(); });
}

template <> struct Fields<DeviceOptions> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("limits", c.limits, cpp.limits);
        visit("cache_dir", c.cache_dir, cpp.cache_dir);
        visit("cache_bytes", c.cache_bytes, cpp.cache_bytes);
        visit("packs", c.packs, cpp.packs);
        visit("tuning", c.tuning, cpp.tuning);
        visit("batch_invariant", c.batch_invariant, cpp.batch_invariant);
    }
};
extern "C" trefoil_device_options trefoil_device_options_default() {
    return defaults<trefoil_device_options, DeviceOptions>();
}

template <> struct Fields<ProgramCounts> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("compiled", c.compiled, cpp.compiled);
        visit("from_disk", c.from_disk, cpp.from_disk);
        visit("from_pack", c.from_pack, cpp.from_pack);
    }
};
extern "C" trefoil_program_counts trefoil_program_counts_default() {
    return defaults<trefoil_program_counts, ProgramCounts>();
}
extern "C" trefoil_error *trefoil_device_open(trefoil_api api, int index,
                                              const trefoil_device_options *options /* or NULL */,
                                              trefoil_device **result) {
    return call(__func__, result, [&] {
        return Device::open(value_of<Api>(api, "api"), index,
                            value_or_default_at<DeviceOptions>(options, "options"));
    });
}
extern "C" trefoil_error *trefoil_device_get_info(const trefoil_device *self, trefoil_device_info **result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").info(); });
}
extern "C" trefoil_error *trefoil_device_capabilities(const trefoil_device *self,
                                                      trefoil_capabilities *result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").capabilities(); });
}
extern "C" trefoil_error *trefoil_device_program_counts(const trefoil_device *self,
                                                        trefoil_program_counts *result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").program_counts(); });
}
extern "C" trefoil_error *trefoil_device_tuned_ops(const trefoil_device *self, int *result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").tuned_ops(); });
}
extern "C" trefoil_error *trefoil_device_allocated_bytes(const trefoil_device *self, uint64_t *result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").allocated_bytes(); });
}
extern "C" trefoil_error *trefoil_device_export_pack(const trefoil_device *self, trefoil_bytes **result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").export_pack(); });
}
extern "C" trefoil_error *trefoil_device_allocate(const trefoil_device *self, size_t bytes,
                                                  trefoil_buffer **result) {
    return call(__func__, result, [&] { return object_at<const Device>(self, "self").allocate(bytes); });
}
extern "C" trefoil_error *trefoil_stream_create(const trefoil_device *device, trefoil_stream **result) {
    return call(__func__, result, [&] { return Stream::create(object_at<const Device>(device, "device")); });
}
extern "C" trefoil_error *trefoil_stream_upload(trefoil_stream *self, const trefoil_tensor *to,
                                                trefoil_bytes from) {
    return call(__func__, [&] {
        return object_at<Stream>(self, "self")
            .upload(value_at<Tensor>(to, "to"), value_of<std::span<const std::byte>>(from, "from"));
    });
}
extern "C" trefoil_error *trefoil_stream_download(trefoil_stream *self, trefoil_writable_bytes to,
                                                  const trefoil_tensor *from) {
    return call(__func__, [&] {
        return object_at<Stream>(self, "self")
            .download(value_of<std::span<std::byte>>(to, "to"), value_at<Tensor>(from, "from"));
    });
}
extern "C" trefoil_error *trefoil_stream_copy(trefoil_stream *self, const trefoil_tensor *to,
                                              const trefoil_tensor *from) {
    return call(__func__, [&] {
        return object_at<Stream>(self, "self")
            .copy(value_at<Tensor>(to, "to"), value_at<Tensor>(from, "from"));
    });
}
extern "C" trefoil_error *trefoil_stream_fill(trefoil_stream *self, const trefoil_tensor *to,
                                              uint32_t pattern) {
    return call(__func__,
                [&] { return object_at<Stream>(self, "self").fill(value_at<Tensor>(to, "to"), pattern); });
}
extern "C" trefoil_error *trefoil_stream_submit(trefoil_stream *self) {
    return call(__func__, [&] { return object_at<Stream>(self, "self").submit(); });
}
extern "C" trefoil_error *trefoil_stream_finish(trefoil_stream *self) {
    return call(__func__, [&] { return object_at<Stream>(self, "self").finish(); });
}
extern "C" trefoil_error *trefoil_stream_begin_recording(trefoil_stream *self) {
    return call(__func__, [&] { return object_at<Stream>(self, "self").begin_recording(); });
}
extern "C" trefoil_error *trefoil_stream_end_recording(trefoil_stream *self, trefoil_recording **result) {
    return call(__func__, result, [&] { return object_at<Stream>(self, "self").end_recording(); });
}
extern "C" trefoil_error *trefoil_stream_replay(trefoil_stream *self, const trefoil_recording *recording) {
    return call(__func__, [&] {
        return object_at<Stream>(self, "self").replay(object_at<const Recording>(recording, "recording"));
    });
}
extern "C" trefoil_error *trefoil_stream_start_timer(trefoil_stream *self) {
    return call(__func__, [&] { return object_at<Stream>(self, "self").start_timer(); });
}
extern "C" trefoil_error *trefoil_stream_stop_timer(trefoil_stream *self, double *result) {
    return call(__func__, result, [&] { return object_at<Stream>(self, "self").stop_timer(); });
}

extern "C" const int64_t trefoil_max_extent = max_extent;

template <> struct Fields<Range> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("min", c.min, cpp.min);
        visit("max", c.max, cpp.max);
    }
};
extern "C" trefoil_range trefoil_range_default() { return defaults<trefoil_range, Range>(); }
extern "C" trefoil_error *trefoil_range_exactly(int64_t size, trefoil_range *result) {
    return call(__func__, result, [&] { return Range::exactly(size); });
}

template <> constexpr EnumInfo enum_info<Activation>{"trefoil_activation", 6};

template <> constexpr EnumInfo enum_info<Pairing>{"trefoil_pairing", 3};

template <> struct Fields<RotationDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("positions", c.positions, cpp.positions);
        visit("cos", c.cos, cpp.cos);
        visit("sin", c.sin, cpp.sin);
        visit("factors", c.factors, cpp.factors);
        visit("q_gamma", c.q_gamma, cpp.q_gamma);
        visit("k_gamma", c.k_gamma, cpp.k_gamma);
    }
};
extern "C" trefoil_rotation_args trefoil_rotation_args_default() {
    return defaults<trefoil_rotation_args, RotationDesc::Args>();
}

template <> struct Fields<RotationDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("rotary", c.rotary, cpp.rotary);
        visit("pairing", c.pairing, cpp.pairing);
        visit("theta", c.theta, cpp.theta);
        visit("frequencies", c.frequencies, cpp.frequencies);
        visit("axes", c.axes, cpp.axes);
        visit("magnitude", c.magnitude, cpp.magnitude);
        visit("tables", c.tables, cpp.tables);
        visit("factors", c.factors, cpp.factors);
        visit("q_eps", c.q_eps, cpp.q_eps);
        visit("k_eps", c.k_eps, cpp.k_eps);
    }
};
extern "C" trefoil_rotation_desc trefoil_rotation_desc_default() {
    return defaults<trefoil_rotation_desc, RotationDesc>();
}

template <> struct Fields<AttentionDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("q", c.q, cpp.q);
        visit("k", c.k, cpp.k);
        visit("v", c.v, cpp.v);
        visit("kv_len", c.kv_len, cpp.kv_len);
        visit("q_pos", c.q_pos, cpp.q_pos);
        visit("mask", c.mask, cpp.mask);
        visit("sinks", c.sinks, cpp.sinks);
        visit("slopes", c.slopes, cpp.slopes);
        visit("out", c.out, cpp.out);
        visit("lse", c.lse, cpp.lse);
        visit("page_table", c.page_table, cpp.page_table);
        visit("q_offsets", c.q_offsets, cpp.q_offsets);
        visit("k_scale", c.k_scale, cpp.k_scale);
        visit("v_scale", c.v_scale, cpp.v_scale);
        visit("new_k", c.new_k, cpp.new_k);
        visit("new_v", c.new_v, cpp.new_v);
        visit("rotation", c.rotation, cpp.rotation);
    }
};
extern "C" trefoil_attention_args trefoil_attention_args_default() {
    return defaults<trefoil_attention_args, AttentionDesc::Args>();
}

template <> struct Fields<AttentionDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("heads", c.heads, cpp.heads);
        visit("kv_heads", c.kv_heads, cpp.kv_heads);
        visit("dim", c.dim, cpp.dim);
        visit("dim_v", c.dim_v, cpp.dim_v);
        visit("dtype", c.dtype, cpp.dtype);
        visit("kv_dtype", c.kv_dtype, cpp.kv_dtype);
        visit("kv_format", c.kv_format, cpp.kv_format);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("compute", c.compute, cpp.compute);
        visit("scale", c.scale, cpp.scale);
        visit("causal", c.causal, cpp.causal);
        visit("window", c.window, cpp.window);
        visit("softcap", c.softcap, cpp.softcap);
        visit("mask", c.mask, cpp.mask);
        visit("page", c.page, cpp.page);
        visit("ragged", c.ragged, cpp.ragged);
        visit("rotation", c.rotation, cpp.rotation);
        visit("c4_values", c.c4_values, cpp.c4_values);
        visit("c4_inputs", c.c4_inputs, cpp.c4_inputs);
        visit("c4_out", c.c4_out, cpp.c4_out);
        visit("kv_len", c.kv_len, cpp.kv_len);
        visit("q_pos", c.q_pos, cpp.q_pos);
        visit("sinks", c.sinks, cpp.sinks);
        visit("slopes", c.slopes, cpp.slopes);
        visit("lse", c.lse, cpp.lse);
        visit("queries", c.queries, cpp.queries);
        visit("aligned", c.aligned, cpp.aligned);
    }
};
extern "C" trefoil_attention_desc trefoil_attention_desc_default() {
    return defaults<trefoil_attention_desc, AttentionDesc>();
}
extern "C" trefoil_error *trefoil_attention_create(const trefoil_device *device,
                                                   const trefoil_attention_desc *desc, const char *variant,
                                                   trefoil_attention **result) {
    return call(__func__, result, [&] {
        return Attention::create(object_at<const Device>(device, "device"),
                                 value_at<AttentionDesc>(desc, "desc"),
                                 value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_attention_supports(const trefoil_device *device,
                                                     const trefoil_attention_desc *desc) {
    return call(__func__, [&] {
        return Attention::supports(object_at<const Device>(device, "device"),
                                   value_at<AttentionDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_attention_variants(const trefoil_capabilities *capabilities,
                                                     const trefoil_attention_desc *desc,
                                                     trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Attention::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                   value_at<AttentionDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_attention_prepare(const trefoil_attention *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Attention>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_attention_encode(const trefoil_attention *self, trefoil_stream *stream,
                                                   const trefoil_attention_args *args) {
    return call(__func__, [&] {
        return object_at<const Attention>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<AttentionDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_attention_variant(const trefoil_attention *self,
                                                    const trefoil_attention_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Attention>(self, "self").variant(value_at<AttentionDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_attention_add_to_tuning(const trefoil_attention *self,
                                                          const trefoil_attention_args *args,
                                                          trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Attention>(self, "self")
            .add_to_tuning(value_at<AttentionDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<Ceilings> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("read_bytes_per_second", c.read_bytes_per_second, cpp.read_bytes_per_second);
        visit("f32_flops", c.f32_flops, cpp.f32_flops);
        visit("matrix_flops", c.matrix_flops, cpp.matrix_flops);
    }
};
extern "C" trefoil_ceilings trefoil_ceilings_default() { return defaults<trefoil_ceilings, Ceilings>(); }
extern "C" trefoil_error *trefoil_measure_ceilings(const trefoil_device *device, trefoil_ceilings *result) {
    return call(__func__, result,
                [&] { return measure_ceilings(object_at<const Device>(device, "device")); });
}

template <> constexpr EnumInfo enum_info<Arithmetic>{"trefoil_arithmetic", 7};

template <> struct Fields<ElementwiseDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("a", c.a, cpp.a);
        visit("b", c.b, cpp.b);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_elementwise_args trefoil_elementwise_args_default() {
    return defaults<trefoil_elementwise_args, ElementwiseDesc::Args>();
}

template <> struct Fields<ElementwiseDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("op", c.op, cpp.op);
        visit("act", c.act, cpp.act);
        visit("dtype", c.dtype, cpp.dtype);
        visit("b_dtype", c.b_dtype, cpp.b_dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
    }
};
extern "C" trefoil_elementwise_desc trefoil_elementwise_desc_default() {
    return defaults<trefoil_elementwise_desc, ElementwiseDesc>();
}
extern "C" trefoil_error *trefoil_elementwise_create(const trefoil_device *device,
                                                     const trefoil_elementwise_desc *desc,
                                                     const char *variant, trefoil_elementwise **result) {
    return call(__func__, result, [&] {
        return Elementwise::create(object_at<const Device>(device, "device"),
                                   value_at<ElementwiseDesc>(desc, "desc"),
                                   value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_supports(const trefoil_device *device,
                                                       const trefoil_elementwise_desc *desc) {
    return call(__func__, [&] {
        return Elementwise::supports(object_at<const Device>(device, "device"),
                                     value_at<ElementwiseDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_variants(const trefoil_capabilities *capabilities,
                                                       const trefoil_elementwise_desc *desc,
                                                       trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Elementwise::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                     value_at<ElementwiseDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_prepare(const trefoil_elementwise *self,
                                                      trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Elementwise>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_encode(const trefoil_elementwise *self, trefoil_stream *stream,
                                                     const trefoil_elementwise_args *args) {
    return call(__func__, [&] {
        return object_at<const Elementwise>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<ElementwiseDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_variant(const trefoil_elementwise *self,
                                                      const trefoil_elementwise_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Elementwise>(self, "self")
            .variant(value_at<ElementwiseDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_elementwise_add_to_tuning(const trefoil_elementwise *self,
                                                            const trefoil_elementwise_args *args,
                                                            trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Elementwise>(self, "self")
            .add_to_tuning(value_at<ElementwiseDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> constexpr EnumInfo enum_info<Layout>{"trefoil_layout", 4};

template <> struct Fields<ReorderDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_reorder_args trefoil_reorder_args_default() {
    return defaults<trefoil_reorder_args, ReorderDesc::Args>();
}

template <> struct Fields<ReorderDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("channels", c.channels, cpp.channels);
        visit("from", c.from, cpp.from);
        visit("to", c.to, cpp.to);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
    }
};
extern "C" trefoil_reorder_desc trefoil_reorder_desc_default() {
    return defaults<trefoil_reorder_desc, ReorderDesc>();
}
extern "C" trefoil_error *trefoil_reorder_create(const trefoil_device *device,
                                                 const trefoil_reorder_desc *desc, const char *variant,
                                                 trefoil_reorder **result) {
    return call(__func__, result, [&] {
        return Reorder::create(object_at<const Device>(device, "device"), value_at<ReorderDesc>(desc, "desc"),
                               value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_reorder_supports(const trefoil_device *device,
                                                   const trefoil_reorder_desc *desc) {
    return call(__func__, [&] {
        return Reorder::supports(object_at<const Device>(device, "device"),
                                 value_at<ReorderDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_reorder_variants(const trefoil_capabilities *capabilities,
                                                   const trefoil_reorder_desc *desc,
                                                   trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Reorder::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                 value_at<ReorderDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_reorder_prepare(const trefoil_reorder *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Reorder>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_reorder_encode(const trefoil_reorder *self, trefoil_stream *stream,
                                                 const trefoil_reorder_args *args) {
    return call(__func__, [&] {
        return object_at<const Reorder>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<ReorderDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_reorder_variant(const trefoil_reorder *self,
                                                  const trefoil_reorder_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Reorder>(self, "self").variant(value_at<ReorderDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_reorder_add_to_tuning(const trefoil_reorder *self,
                                                        const trefoil_reorder_args *args, trefoil_bytes table,
                                                        trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Reorder>(self, "self")
            .add_to_tuning(value_at<ReorderDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> constexpr EnumInfo enum_info<WeightType>{"trefoil_weight_type", 17};
extern "C" trefoil_error *trefoil_name_of_weight_type(trefoil_weight_type type, const char **result) {
    return call(__func__, result, [&] { return name_of(value_of<WeightType>(type, "type")); });
}

template <> constexpr EnumInfo enum_info<Zero>{"trefoil_zero", 3};

template <> struct Fields<WeightFormat> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("type", c.type, cpp.type);
        visit("n", c.n, cpp.n);
        visit("k", c.k, cpp.k);
        visit("group", c.group, cpp.group);
        visit("scale_dtype", c.scale_dtype, cpp.scale_dtype);
        visit("zero", c.zero, cpp.zero);
        visit("fixed_zero", c.fixed_zero, cpp.fixed_zero);
        visit("offset", c.offset, cpp.offset);
        visit("permuted", c.permuted, cpp.permuted);
        visit("raw", c.raw, cpp.raw);
    }
};
extern "C" trefoil_weight_format trefoil_weight_format_default() {
    return defaults<trefoil_weight_format, WeightFormat>();
}
extern "C" trefoil_error *trefoil_packed_size(const trefoil_weight_format *format, size_t *result) {
    return call(__func__, result, [&] { return packed_size(value_at<WeightFormat>(format, "format")); });
}

extern "C" const uint32_t trefoil_weight_layout = weight_layout;

template <> struct Fields<PackedWeights> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("bytes", c.bytes, cpp.bytes);
        visit("format", c.format, cpp.format);
        visit("layout", c.layout, cpp.layout);
    }
};
extern "C" trefoil_packed_weights trefoil_packed_weights_default() {
    return defaults<trefoil_packed_weights, PackedWeights>();
}
extern "C" trefoil_error *trefoil_packed_weights_make(const trefoil_buffer *buffer,
                                                      const trefoil_weight_format *format, size_t offset,
                                                      trefoil_packed_weights *result) {
    return call(__func__, result, [&] {
        return PackedWeights(object_at<const Buffer>(buffer, "buffer"),
                             value_at<WeightFormat>(format, "format"), offset);
    });
}
extern "C" trefoil_error *trefoil_packed_weights_stack(const trefoil_buffer *buffer,
                                                       const trefoil_weight_format *format, int64_t count,
                                                       size_t offset, trefoil_packed_weights *result) {
    return call(__func__, result, [&] {
        return PackedWeights::stack(object_at<const Buffer>(buffer, "buffer"),
                                    value_at<WeightFormat>(format, "format"), count, offset);
    });
}
extern "C" trefoil_error *trefoil_packed_weights_expert(const trefoil_packed_weights *self, int64_t index,
                                                        trefoil_packed_weights *result) {
    return call(__func__, result, [&] { return value_at<PackedWeights>(self, "self").expert(index); });
}

template <> constexpr EnumInfo enum_info<Container>{"trefoil_container", 8};
extern "C" trefoil_error *trefoil_name_of_container(trefoil_container container, const char **result) {
    return call(__func__, result, [&] { return name_of(value_of<Container>(container, "container")); });
}

template <> struct Fields<PackDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("w", c.w, cpp.w);
        visit("scale", c.scale, cpp.scale);
        visit("zero", c.zero, cpp.zero);
        visit("offset", c.offset, cpp.offset);
        visit("packed", c.packed, cpp.packed);
    }
};
extern "C" trefoil_pack_args trefoil_pack_args_default() {
    return defaults<trefoil_pack_args, PackDesc::Args>();
}

template <> struct Fields<PackDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("format", c.format, cpp.format);
        visit("container", c.container, cpp.container);
        visit("scale_rows", c.scale_rows, cpp.scale_rows);
        visit("g_idx", c.g_idx, cpp.g_idx);
    }
};
extern "C" trefoil_pack_desc trefoil_pack_desc_default() { return defaults<trefoil_pack_desc, PackDesc>(); }
extern "C" trefoil_error *trefoil_pack_create(const trefoil_device *device, const trefoil_pack_desc *desc,
                                              const char *variant, trefoil_pack **result) {
    return call(__func__, result, [&] {
        return Pack::create(object_at<const Device>(device, "device"), value_at<PackDesc>(desc, "desc"),
                            value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_pack_supports(const trefoil_device *device, const trefoil_pack_desc *desc) {
    return call(__func__, [&] {
        return Pack::supports(object_at<const Device>(device, "device"), value_at<PackDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_pack_variants(const trefoil_capabilities *capabilities,
                                                const trefoil_pack_desc *desc, trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Pack::variants(value_at<Capabilities>(capabilities, "capabilities"),
                              value_at<PackDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_pack_prepare(const trefoil_pack *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Pack>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_pack_encode(const trefoil_pack *self, trefoil_stream *stream,
                                              const trefoil_pack_args *args) {
    return call(__func__, [&] {
        return object_at<const Pack>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<PackDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_pack_variant(const trefoil_pack *self, const trefoil_pack_args *args,
                                               char **result) {
    return call(__func__, result, [&] {
        return object_at<const Pack>(self, "self").variant(value_at<PackDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_pack_add_to_tuning(const trefoil_pack *self, const trefoil_pack_args *args,
                                                     trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Pack>(self, "self")
            .add_to_tuning(value_at<PackDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<UnpackDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("format", c.format, cpp.format);
        visit("container", c.container, cpp.container);
        visit("scale_rows", c.scale_rows, cpp.scale_rows);
    }
};
extern "C" trefoil_unpack_desc trefoil_unpack_desc_default() {
    return defaults<trefoil_unpack_desc, UnpackDesc>();
}
extern "C" trefoil_error *trefoil_unpack_create(const trefoil_device *device, const trefoil_unpack_desc *desc,
                                                const char *variant, trefoil_unpack **result) {
    return call(__func__, result, [&] {
        return Unpack::create(object_at<const Device>(device, "device"), value_at<UnpackDesc>(desc, "desc"),
                              value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_unpack_supports(const trefoil_device *device,
                                                  const trefoil_unpack_desc *desc) {
    return call(__func__, [&] {
        return Unpack::supports(object_at<const Device>(device, "device"),
                                value_at<UnpackDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_unpack_variants(const trefoil_capabilities *capabilities,
                                                  const trefoil_unpack_desc *desc,
                                                  trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Unpack::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                value_at<UnpackDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_unpack_prepare(const trefoil_unpack *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Unpack>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_unpack_encode(const trefoil_unpack *self, trefoil_stream *stream,
                                                const trefoil_pack_args *args) {
    return call(__func__, [&] {
        return object_at<const Unpack>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<PackDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_unpack_variant(const trefoil_unpack *self, const trefoil_pack_args *args,
                                                 char **result) {
    return call(__func__, result, [&] {
        return object_at<const Unpack>(self, "self").variant(value_at<PackDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_unpack_add_to_tuning(const trefoil_unpack *self,
                                                       const trefoil_pack_args *args, trefoil_bytes table,
                                                       trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Unpack>(self, "self")
            .add_to_tuning(value_at<PackDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<LinearDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("weights", c.weights, cpp.weights);
        visit("gate", c.gate, cpp.gate);
        visit("bias", c.bias, cpp.bias);
        visit("gate_bias", c.gate_bias, cpp.gate_bias);
        visit("gamma", c.gamma, cpp.gamma);
        visit("residual", c.residual, cpp.residual);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_linear_args trefoil_linear_args_default() {
    return defaults<trefoil_linear_args, LinearDesc::Args>();
}

template <> struct Fields<LinearDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("weights", c.weights, cpp.weights);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("compute", c.compute, cpp.compute);
        visit("int8_activations", c.int8_activations, cpp.int8_activations);
        visit("bias", c.bias, cpp.bias);
        visit("act", c.act, cpp.act);
        visit("gated", c.gated, cpp.gated);
        visit("gate_format", c.gate_format, cpp.gate_format);
        visit("norm_eps", c.norm_eps, cpp.norm_eps);
        visit("residual", c.residual, cpp.residual);
        visit("layout", c.layout, cpp.layout);
        visit("out_layout", c.out_layout, cpp.out_layout);
        visit("rows", c.rows, cpp.rows);
        visit("aligned", c.aligned, cpp.aligned);
    }
};
extern "C" trefoil_linear_desc trefoil_linear_desc_default() {
    return defaults<trefoil_linear_desc, LinearDesc>();
}
extern "C" trefoil_error *trefoil_linear_create(const trefoil_device *device, const trefoil_linear_desc *desc,
                                                const char *variant, trefoil_linear **result) {
    return call(__func__, result, [&] {
        return Linear::create(object_at<const Device>(device, "device"), value_at<LinearDesc>(desc, "desc"),
                              value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_linear_supports(const trefoil_device *device,
                                                  const trefoil_linear_desc *desc) {
    return call(__func__, [&] {
        return Linear::supports(object_at<const Device>(device, "device"),
                                value_at<LinearDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_linear_variants(const trefoil_capabilities *capabilities,
                                                  const trefoil_linear_desc *desc,
                                                  trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Linear::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                value_at<LinearDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_linear_prepare(const trefoil_linear *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Linear>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_linear_encode(const trefoil_linear *self, trefoil_stream *stream,
                                                const trefoil_linear_args *args) {
    return call(__func__, [&] {
        return object_at<const Linear>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<LinearDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_linear_variant(const trefoil_linear *self, const trefoil_linear_args *args,
                                                 char **result) {
    return call(__func__, result, [&] {
        return object_at<const Linear>(self, "self").variant(value_at<LinearDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_linear_add_to_tuning(const trefoil_linear *self,
                                                       const trefoil_linear_args *args, trefoil_bytes table,
                                                       trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Linear>(self, "self")
            .add_to_tuning(value_at<LinearDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<ExpertsDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("weights", c.weights, cpp.weights);
        visit("gate", c.gate, cpp.gate);
        visit("bias", c.bias, cpp.bias);
        visit("gate_bias", c.gate_bias, cpp.gate_bias);
        visit("ids", c.ids, cpp.ids);
        visit("factors", c.factors, cpp.factors);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_experts_args trefoil_experts_args_default() {
    return defaults<trefoil_experts_args, ExpertsDesc::Args>();
}

template <> struct Fields<ExpertsDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("linear", c.linear, cpp.linear);
        visit("experts", c.experts, cpp.experts);
        visit("top_k", c.top_k, cpp.top_k);
        visit("shared_input", c.shared_input, cpp.shared_input);
        visit("weighted", c.weighted, cpp.weighted);
    }
};
extern "C" trefoil_experts_desc trefoil_experts_desc_default() {
    return defaults<trefoil_experts_desc, ExpertsDesc>();
}
extern "C" trefoil_error *trefoil_experts_create(const trefoil_device *device,
                                                 const trefoil_experts_desc *desc, const char *variant,
                                                 trefoil_experts **result) {
    return call(__func__, result, [&] {
        return Experts::create(object_at<const Device>(device, "device"), value_at<ExpertsDesc>(desc, "desc"),
                               value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_experts_supports(const trefoil_device *device,
                                                   const trefoil_experts_desc *desc) {
    return call(__func__, [&] {
        return Experts::supports(object_at<const Device>(device, "device"),
                                 value_at<ExpertsDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_experts_variants(const trefoil_capabilities *capabilities,
                                                   const trefoil_experts_desc *desc,
                                                   trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Experts::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                 value_at<ExpertsDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_experts_prepare(const trefoil_experts *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Experts>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_experts_encode(const trefoil_experts *self, trefoil_stream *stream,
                                                 const trefoil_experts_args *args) {
    return call(__func__, [&] {
        return object_at<const Experts>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<ExpertsDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_experts_variant(const trefoil_experts *self,
                                                  const trefoil_experts_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Experts>(self, "self").variant(value_at<ExpertsDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_experts_add_to_tuning(const trefoil_experts *self,
                                                        const trefoil_experts_args *args, trefoil_bytes table,
                                                        trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Experts>(self, "self")
            .add_to_tuning(value_at<ExpertsDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<GatherDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("table", c.table, cpp.table);
        visit("weights", c.weights, cpp.weights);
        visit("indices", c.indices, cpp.indices);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_gather_args trefoil_gather_args_default() {
    return defaults<trefoil_gather_args, GatherDesc::Args>();
}

template <> struct Fields<GatherDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("dtype", c.dtype, cpp.dtype);
        visit("packed", c.packed, cpp.packed);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("index_dtype", c.index_dtype, cpp.index_dtype);
    }
};
extern "C" trefoil_gather_desc trefoil_gather_desc_default() {
    return defaults<trefoil_gather_desc, GatherDesc>();
}
extern "C" trefoil_error *trefoil_gather_create(const trefoil_device *device, const trefoil_gather_desc *desc,
                                                const char *variant, trefoil_gather **result) {
    return call(__func__, result, [&] {
        return Gather::create(object_at<const Device>(device, "device"), value_at<GatherDesc>(desc, "desc"),
                              value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_gather_supports(const trefoil_device *device,
                                                  const trefoil_gather_desc *desc) {
    return call(__func__, [&] {
        return Gather::supports(object_at<const Device>(device, "device"),
                                value_at<GatherDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_gather_variants(const trefoil_capabilities *capabilities,
                                                  const trefoil_gather_desc *desc,
                                                  trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Gather::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                value_at<GatherDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_gather_prepare(const trefoil_gather *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Gather>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_gather_encode(const trefoil_gather *self, trefoil_stream *stream,
                                                const trefoil_gather_args *args) {
    return call(__func__, [&] {
        return object_at<const Gather>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<GatherDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_gather_variant(const trefoil_gather *self, const trefoil_gather_args *args,
                                                 char **result) {
    return call(__func__, result, [&] {
        return object_at<const Gather>(self, "self").variant(value_at<GatherDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_gather_add_to_tuning(const trefoil_gather *self,
                                                       const trefoil_gather_args *args, trefoil_bytes table,
                                                       trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Gather>(self, "self")
            .add_to_tuning(value_at<GatherDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> constexpr EnumInfo enum_info<Gate>{"trefoil_gate", 2};

template <> constexpr EnumInfo enum_info<Halves>{"trefoil_halves", 3};

template <> struct Fields<GluClamp> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("alpha", c.alpha, cpp.alpha);
        visit("limit", c.limit, cpp.limit);
    }
};
extern "C" trefoil_glu_clamp trefoil_glu_clamp_default() { return defaults<trefoil_glu_clamp, GluClamp>(); }

template <> struct Fields<GluDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("bias", c.bias, cpp.bias);
        visit("out", c.out, cpp.out);
        visit("second", c.second, cpp.second);
    }
};
extern "C" trefoil_glu_args trefoil_glu_args_default() { return defaults<trefoil_glu_args, GluDesc::Args>(); }

template <> struct Fields<GluDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("act", c.act, cpp.act);
        visit("gate", c.gate, cpp.gate);
        visit("bias", c.bias, cpp.bias);
        visit("halves", c.halves, cpp.halves);
        visit("second_dtype", c.second_dtype, cpp.second_dtype);
        visit("clamp", c.clamp, cpp.clamp);
    }
};
extern "C" trefoil_glu_desc trefoil_glu_desc_default() { return defaults<trefoil_glu_desc, GluDesc>(); }
extern "C" trefoil_error *trefoil_glu_create(const trefoil_device *device, const trefoil_glu_desc *desc,
                                             const char *variant, trefoil_glu **result) {
    return call(__func__, result, [&] {
        return Glu::create(object_at<const Device>(device, "device"), value_at<GluDesc>(desc, "desc"),
                           value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_glu_supports(const trefoil_device *device, const trefoil_glu_desc *desc) {
    return call(__func__, [&] {
        return Glu::supports(object_at<const Device>(device, "device"), value_at<GluDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_glu_variants(const trefoil_capabilities *capabilities,
                                               const trefoil_glu_desc *desc, trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Glu::variants(value_at<Capabilities>(capabilities, "capabilities"),
                             value_at<GluDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_glu_prepare(const trefoil_glu *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Glu>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_glu_encode(const trefoil_glu *self, trefoil_stream *stream,
                                             const trefoil_glu_args *args) {
    return call(__func__, [&] {
        return object_at<const Glu>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<GluDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_glu_variant(const trefoil_glu *self, const trefoil_glu_args *args,
                                              char **result) {
    return call(__func__, result, [&] {
        return object_at<const Glu>(self, "self").variant(value_at<GluDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_glu_add_to_tuning(const trefoil_glu *self, const trefoil_glu_args *args,
                                                    trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Glu>(self, "self")
            .add_to_tuning(value_at<GluDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<KvCacheDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("layers", c.layers, cpp.layers);
        visit("batch", c.batch, cpp.batch);
        visit("kv_heads", c.kv_heads, cpp.kv_heads);
        visit("dim", c.dim, cpp.dim);
        visit("dim_v", c.dim_v, cpp.dim_v);
        visit("dtype", c.dtype, cpp.dtype);
        visit("format", c.format, cpp.format);
        visit("capacity", c.capacity, cpp.capacity);
        visit("page", c.page, cpp.page);
        visit("windows", c.windows, cpp.windows);
        visit("rollback", c.rollback, cpp.rollback);
    }
};
extern "C" trefoil_kv_cache_desc trefoil_kv_cache_desc_default() {
    return defaults<trefoil_kv_cache_desc, KvCacheDesc>();
}

template <> struct Fields<KvCache::Span> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("first", c.first, cpp.first);
        visit("count", c.count, cpp.count);
    }
};
extern "C" trefoil_kv_cache_span trefoil_kv_cache_span_default() {
    return defaults<trefoil_kv_cache_span, KvCache::Span>();
}

template <> struct Fields<KvCache::Rows> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("k", c.k, cpp.k);
        visit("v", c.v, cpp.v);
        visit("k_scale", c.k_scale, cpp.k_scale);
        visit("v_scale", c.v_scale, cpp.v_scale);
    }
};
extern "C" trefoil_kv_cache_rows trefoil_kv_cache_rows_default() {
    return defaults<trefoil_kv_cache_rows, KvCache::Rows>();
}
extern "C" trefoil_error *trefoil_kv_cache_create(const trefoil_device *device,
                                                  const trefoil_kv_cache_desc *desc,
                                                  trefoil_kv_cache **result) {
    return call(__func__, result, [&] {
        return KvCache::create(object_at<const Device>(device, "device"),
                               value_at<KvCacheDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_kv_cache_share(const trefoil_kv_cache *self, trefoil_kv_cache **result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").share(); });
}
extern "C" trefoil_error *trefoil_kv_cache_fork(trefoil_kv_cache *self, trefoil_stream *stream,
                                                trefoil_kv_cache **result) {
    return call(__func__, result,
                [&] { return object_at<KvCache>(self, "self").fork(object_at<Stream>(stream, "stream")); });
}
extern "C" trefoil_error *trefoil_kv_cache_append(trefoil_kv_cache *self, trefoil_stream *stream,
                                                  const trefoil_tensor *k, const trefoil_tensor *v) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self")
            .append(object_at<Stream>(stream, "stream"), value_at<Tensor>(k, "k"), value_at<Tensor>(v, "v"));
    });
}
extern "C" trefoil_error *trefoil_kv_cache_extend(trefoil_kv_cache *self, trefoil_stream *stream,
                                                  int64_t tokens) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self").extend(object_at<Stream>(stream, "stream"), tokens);
    });
}
extern "C" trefoil_error *trefoil_kv_cache_store(trefoil_kv_cache *self, trefoil_stream *stream, int layer,
                                                 const trefoil_tensor *k, const trefoil_tensor *v) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self")
            .store(object_at<Stream>(stream, "stream"), layer, value_at<Tensor>(k, "k"),
                   value_at<Tensor>(v, "v"));
    });
}
extern "C" trefoil_error *trefoil_kv_cache_truncate(trefoil_kv_cache *self, trefoil_stream *stream,
                                                    int64_t length) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self").truncate(object_at<Stream>(stream, "stream"), length);
    });
}
extern "C" trefoil_error *trefoil_kv_cache_keep(trefoil_kv_cache *self, trefoil_stream *stream, int64_t tail,
                                                trefoil_kv_cache_span_list spans) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self")
            .keep(object_at<Stream>(stream, "stream"), tail,
                  value_of<std::vector<KvCache::Span>>(spans, "spans"));
    });
}
extern "C" trefoil_error *trefoil_kv_cache_reserve(trefoil_kv_cache *self, trefoil_stream *stream,
                                                   int64_t capacity) {
    return call(__func__, [&] {
        return object_at<KvCache>(self, "self").reserve(object_at<Stream>(stream, "stream"), capacity);
    });
}
extern "C" trefoil_error *trefoil_kv_cache_length(const trefoil_kv_cache *self, int64_t *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").length(); });
}
extern "C" trefoil_error *trefoil_kv_cache_capacity(const trefoil_kv_cache *self, int64_t *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").capacity(); });
}
extern "C" trefoil_error *trefoil_kv_cache_generation(const trefoil_kv_cache *self, int64_t *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").generation(); });
}
extern "C" trefoil_error *trefoil_kv_cache_keys(const trefoil_kv_cache *self, int layer,
                                                trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").keys(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_values(const trefoil_kv_cache *self, int layer,
                                                  trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").values(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_key_scales(const trefoil_kv_cache *self, int layer,
                                                      trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").key_scales(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_value_scales(const trefoil_kv_cache *self, int layer,
                                                        trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").value_scales(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_page_table(const trefoil_kv_cache *self, int layer,
                                                      trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").page_table(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_lengths(const trefoil_kv_cache *self, trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").lengths(); });
}
extern "C" trefoil_error *trefoil_kv_cache_get_rows(const trefoil_kv_cache *self, int layer,
                                                    trefoil_kv_cache_rows *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").rows(layer); });
}
extern "C" trefoil_error *trefoil_kv_cache_slots(const trefoil_kv_cache *self, int layer,
                                                 trefoil_tensor *result) {
    return call(__func__, result, [&] { return object_at<const KvCache>(self, "self").slots(layer); });
}

template <> struct Fields<MatmulDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("a", c.a, cpp.a);
        visit("b", c.b, cpp.b);
        visit("bias", c.bias, cpp.bias);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_matmul_args trefoil_matmul_args_default() {
    return defaults<trefoil_matmul_args, MatmulDesc::Args>();
}

template <> struct Fields<MatmulDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("dtype", c.dtype, cpp.dtype);
        visit("b_dtype", c.b_dtype, cpp.b_dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("compute", c.compute, cpp.compute);
        visit("ta", c.ta, cpp.ta);
        visit("tb", c.tb, cpp.tb);
        visit("bias", c.bias, cpp.bias);
        visit("m", c.m, cpp.m);
        visit("n", c.n, cpp.n);
        visit("batch", c.batch, cpp.batch);
        visit("aligned", c.aligned, cpp.aligned);
    }
};
extern "C" trefoil_matmul_desc trefoil_matmul_desc_default() {
    return defaults<trefoil_matmul_desc, MatmulDesc>();
}
extern "C" trefoil_error *trefoil_matmul_create(const trefoil_device *device, const trefoil_matmul_desc *desc,
                                                const char *variant, trefoil_matmul **result) {
    return call(__func__, result, [&] {
        return Matmul::create(object_at<const Device>(device, "device"), value_at<MatmulDesc>(desc, "desc"),
                              value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_matmul_supports(const trefoil_device *device,
                                                  const trefoil_matmul_desc *desc) {
    return call(__func__, [&] {
        return Matmul::supports(object_at<const Device>(device, "device"),
                                value_at<MatmulDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_matmul_variants(const trefoil_capabilities *capabilities,
                                                  const trefoil_matmul_desc *desc,
                                                  trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Matmul::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                value_at<MatmulDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_matmul_prepare(const trefoil_matmul *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Matmul>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_matmul_encode(const trefoil_matmul *self, trefoil_stream *stream,
                                                const trefoil_matmul_args *args) {
    return call(__func__, [&] {
        return object_at<const Matmul>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<MatmulDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_matmul_variant(const trefoil_matmul *self, const trefoil_matmul_args *args,
                                                 char **result) {
    return call(__func__, result, [&] {
        return object_at<const Matmul>(self, "self").variant(value_at<MatmulDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_matmul_add_to_tuning(const trefoil_matmul *self,
                                                       const trefoil_matmul_args *args, trefoil_bytes table,
                                                       trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Matmul>(self, "self")
            .add_to_tuning(value_at<MatmulDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<MergeDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("a", c.a, cpp.a);
        visit("a_lse", c.a_lse, cpp.a_lse);
        visit("b", c.b, cpp.b);
        visit("b_lse", c.b_lse, cpp.b_lse);
        visit("out", c.out, cpp.out);
        visit("lse", c.lse, cpp.lse);
    }
};
extern "C" trefoil_merge_args trefoil_merge_args_default() {
    return defaults<trefoil_merge_args, MergeDesc::Args>();
}

template <> struct Fields<MergeDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("heads", c.heads, cpp.heads);
        visit("dim_v", c.dim_v, cpp.dim_v);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("lse", c.lse, cpp.lse);
    }
};
extern "C" trefoil_merge_desc trefoil_merge_desc_default() {
    return defaults<trefoil_merge_desc, MergeDesc>();
}
extern "C" trefoil_error *trefoil_merge_create(const trefoil_device *device, const trefoil_merge_desc *desc,
                                               const char *variant, trefoil_merge **result) {
    return call(__func__, result, [&] {
        return Merge::create(object_at<const Device>(device, "device"), value_at<MergeDesc>(desc, "desc"),
                             value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_merge_supports(const trefoil_device *device,
                                                 const trefoil_merge_desc *desc) {
    return call(__func__, [&] {
        return Merge::supports(object_at<const Device>(device, "device"), value_at<MergeDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_merge_variants(const trefoil_capabilities *capabilities,
                                                 const trefoil_merge_desc *desc,
                                                 trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Merge::variants(value_at<Capabilities>(capabilities, "capabilities"),
                               value_at<MergeDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_merge_prepare(const trefoil_merge *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Merge>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_merge_encode(const trefoil_merge *self, trefoil_stream *stream,
                                               const trefoil_merge_args *args) {
    return call(__func__, [&] {
        return object_at<const Merge>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<MergeDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_merge_variant(const trefoil_merge *self, const trefoil_merge_args *args,
                                                char **result) {
    return call(__func__, result, [&] {
        return object_at<const Merge>(self, "self").variant(value_at<MergeDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_merge_add_to_tuning(const trefoil_merge *self,
                                                      const trefoil_merge_args *args, trefoil_bytes table,
                                                      trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Merge>(self, "self")
            .add_to_tuning(value_at<MergeDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> constexpr EnumInfo enum_info<NormKind>{"trefoil_norm_kind", 2};

template <> constexpr EnumInfo enum_info<ResidualAdd>{"trefoil_residual_add", 3};

template <> struct Fields<NormDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("gamma", c.gamma, cpp.gamma);
        visit("beta", c.beta, cpp.beta);
        visit("residual", c.residual, cpp.residual);
        visit("sum", c.sum, cpp.sum);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_norm_args trefoil_norm_args_default() {
    return defaults<trefoil_norm_args, NormDesc::Args>();
}

template <> struct Fields<NormDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("kind", c.kind, cpp.kind);
        visit("eps", c.eps, cpp.eps);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("gamma", c.gamma, cpp.gamma);
        visit("one_plus_gamma", c.one_plus_gamma, cpp.one_plus_gamma);
        visit("beta", c.beta, cpp.beta);
        visit("add", c.add, cpp.add);
        visit("residual_dtype", c.residual_dtype, cpp.residual_dtype);
    }
};
extern "C" trefoil_norm_desc trefoil_norm_desc_default() { return defaults<trefoil_norm_desc, NormDesc>(); }
extern "C" trefoil_error *trefoil_norm_create(const trefoil_device *device, const trefoil_norm_desc *desc,
                                              const char *variant, trefoil_norm **result) {
    return call(__func__, result, [&] {
        return Norm::create(object_at<const Device>(device, "device"), value_at<NormDesc>(desc, "desc"),
                            value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_norm_supports(const trefoil_device *device, const trefoil_norm_desc *desc) {
    return call(__func__, [&] {
        return Norm::supports(object_at<const Device>(device, "device"), value_at<NormDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_norm_variants(const trefoil_capabilities *capabilities,
                                                const trefoil_norm_desc *desc, trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Norm::variants(value_at<Capabilities>(capabilities, "capabilities"),
                              value_at<NormDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_norm_prepare(const trefoil_norm *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Norm>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_norm_encode(const trefoil_norm *self, trefoil_stream *stream,
                                              const trefoil_norm_args *args) {
    return call(__func__, [&] {
        return object_at<const Norm>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<NormDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_norm_variant(const trefoil_norm *self, const trefoil_norm_args *args,
                                               char **result) {
    return call(__func__, result, [&] {
        return object_at<const Norm>(self, "self").variant(value_at<NormDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_norm_add_to_tuning(const trefoil_norm *self, const trefoil_norm_args *args,
                                                     trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Norm>(self, "self")
            .add_to_tuning(value_at<NormDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

extern "C" const size_t trefoil_projections_max_outputs = ProjectionsDesc::max_outputs;

template <> struct Fields<ProjectionsDesc::Output> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("weights", c.weights, cpp.weights);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("bias", c.bias, cpp.bias);
        visit("act", c.act, cpp.act);
    }
};
extern "C" trefoil_projections_output trefoil_projections_output_default() {
    return defaults<trefoil_projections_output, ProjectionsDesc::Output>();
}

template <> struct Fields<ProjectionsDesc::Args::Output> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("weights", c.weights, cpp.weights);
        visit("bias", c.bias, cpp.bias);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_projections_args_output trefoil_projections_args_output_default() {
    return defaults<trefoil_projections_args_output, ProjectionsDesc::Args::Output>();
}

template <> struct Fields<ProjectionsDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("gamma", c.gamma, cpp.gamma);
        visit("outputs", c.outputs, cpp.outputs);
    }
};
extern "C" trefoil_projections_args trefoil_projections_args_default() {
    return defaults<trefoil_projections_args, ProjectionsDesc::Args>();
}

template <> struct Fields<ProjectionsDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("outputs", c.outputs, cpp.outputs);
        visit("dtype", c.dtype, cpp.dtype);
        visit("compute", c.compute, cpp.compute);
        visit("int8_activations", c.int8_activations, cpp.int8_activations);
        visit("norm_eps", c.norm_eps, cpp.norm_eps);
        visit("rows", c.rows, cpp.rows);
        visit("aligned", c.aligned, cpp.aligned);
    }
};
extern "C" trefoil_projections_desc trefoil_projections_desc_default() {
    return defaults<trefoil_projections_desc, ProjectionsDesc>();
}
extern "C" trefoil_error *trefoil_projections_create(const trefoil_device *device,
                                                     const trefoil_projections_desc *desc,
                                                     const char *variant, trefoil_projections **result) {
    return call(__func__, result, [&] {
        return Projections::create(object_at<const Device>(device, "device"),
                                   value_at<ProjectionsDesc>(desc, "desc"),
                                   value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_projections_supports(const trefoil_device *device,
                                                       const trefoil_projections_desc *desc) {
    return call(__func__, [&] {
        return Projections::supports(object_at<const Device>(device, "device"),
                                     value_at<ProjectionsDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_projections_variants(const trefoil_capabilities *capabilities,
                                                       const trefoil_projections_desc *desc,
                                                       trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Projections::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                     value_at<ProjectionsDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_projections_prepare(const trefoil_projections *self,
                                                      trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Projections>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_projections_encode(const trefoil_projections *self, trefoil_stream *stream,
                                                     const trefoil_projections_args *args) {
    return call(__func__, [&] {
        return object_at<const Projections>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<ProjectionsDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_projections_variant(const trefoil_projections *self,
                                                      const trefoil_projections_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Projections>(self, "self")
            .variant(value_at<ProjectionsDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_projections_add_to_tuning(const trefoil_projections *self,
                                                            const trefoil_projections_args *args,
                                                            trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Projections>(self, "self")
            .add_to_tuning(value_at<ProjectionsDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<RopeDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("q", c.q, cpp.q);
        visit("k", c.k, cpp.k);
        visit("v", c.v, cpp.v);
        visit("rotation", c.rotation, cpp.rotation);
        visit("slots", c.slots, cpp.slots);
        visit("q_out", c.q_out, cpp.q_out);
        visit("k_out", c.k_out, cpp.k_out);
        visit("v_out", c.v_out, cpp.v_out);
        visit("k_scale", c.k_scale, cpp.k_scale);
        visit("v_scale", c.v_scale, cpp.v_scale);
    }
};
extern "C" trefoil_rope_args trefoil_rope_args_default() {
    return defaults<trefoil_rope_args, RopeDesc::Args>();
}

template <> struct Fields<RopeDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("heads", c.heads, cpp.heads);
        visit("kv_heads", c.kv_heads, cpp.kv_heads);
        visit("dim", c.dim, cpp.dim);
        visit("dim_v", c.dim_v, cpp.dim_v);
        visit("dtype", c.dtype, cpp.dtype);
        visit("rotation", c.rotation, cpp.rotation);
        visit("cache_dtype", c.cache_dtype, cpp.cache_dtype);
        visit("cache_format", c.cache_format, cpp.cache_format);
        visit("c4_inputs", c.c4_inputs, cpp.c4_inputs);
        visit("c4_outputs", c.c4_outputs, cpp.c4_outputs);
        visit("tokens", c.tokens, cpp.tokens);
    }
};
extern "C" trefoil_rope_desc trefoil_rope_desc_default() { return defaults<trefoil_rope_desc, RopeDesc>(); }
extern "C" trefoil_error *trefoil_rope_create(const trefoil_device *device, const trefoil_rope_desc *desc,
                                              const char *variant, trefoil_rope **result) {
    return call(__func__, result, [&] {
        return Rope::create(object_at<const Device>(device, "device"), value_at<RopeDesc>(desc, "desc"),
                            value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_rope_supports(const trefoil_device *device, const trefoil_rope_desc *desc) {
    return call(__func__, [&] {
        return Rope::supports(object_at<const Device>(device, "device"), value_at<RopeDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_rope_variants(const trefoil_capabilities *capabilities,
                                                const trefoil_rope_desc *desc, trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Rope::variants(value_at<Capabilities>(capabilities, "capabilities"),
                              value_at<RopeDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_rope_prepare(const trefoil_rope *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Rope>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_rope_encode(const trefoil_rope *self, trefoil_stream *stream,
                                              const trefoil_rope_args *args) {
    return call(__func__, [&] {
        return object_at<const Rope>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<RopeDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_rope_variant(const trefoil_rope *self, const trefoil_rope_args *args,
                                               char **result) {
    return call(__func__, result, [&] {
        return object_at<const Rope>(self, "self").variant(value_at<RopeDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_rope_add_to_tuning(const trefoil_rope *self, const trefoil_rope_args *args,
                                                     trefoil_bytes table, trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Rope>(self, "self")
            .add_to_tuning(value_at<RopeDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> constexpr EnumInfo enum_info<Scoring>{"trefoil_scoring", 2};

template <> struct Fields<RouteDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("logits", c.logits, cpp.logits);
        visit("factors", c.factors, cpp.factors);
        visit("ids", c.ids, cpp.ids);
    }
};
extern "C" trefoil_route_args trefoil_route_args_default() {
    return defaults<trefoil_route_args, RouteDesc::Args>();
}

template <> struct Fields<RouteDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("experts", c.experts, cpp.experts);
        visit("top_k", c.top_k, cpp.top_k);
        visit("dtype", c.dtype, cpp.dtype);
        visit("scoring", c.scoring, cpp.scoring);
        visit("renormalize", c.renormalize, cpp.renormalize);
    }
};
extern "C" trefoil_route_desc trefoil_route_desc_default() {
    return defaults<trefoil_route_desc, RouteDesc>();
}
extern "C" trefoil_error *trefoil_route_create(const trefoil_device *device, const trefoil_route_desc *desc,
                                               const char *variant, trefoil_route **result) {
    return call(__func__, result, [&] {
        return Route::create(object_at<const Device>(device, "device"), value_at<RouteDesc>(desc, "desc"),
                             value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_route_supports(const trefoil_device *device,
                                                 const trefoil_route_desc *desc) {
    return call(__func__, [&] {
        return Route::supports(object_at<const Device>(device, "device"), value_at<RouteDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_route_variants(const trefoil_capabilities *capabilities,
                                                 const trefoil_route_desc *desc,
                                                 trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Route::variants(value_at<Capabilities>(capabilities, "capabilities"),
                               value_at<RouteDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_route_prepare(const trefoil_route *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Route>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_route_encode(const trefoil_route *self, trefoil_stream *stream,
                                               const trefoil_route_args *args) {
    return call(__func__, [&] {
        return object_at<const Route>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<RouteDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_route_variant(const trefoil_route *self, const trefoil_route_args *args,
                                                char **result) {
    return call(__func__, result, [&] {
        return object_at<const Route>(self, "self").variant(value_at<RouteDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_route_add_to_tuning(const trefoil_route *self,
                                                      const trefoil_route_args *args, trefoil_bytes table,
                                                      trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Route>(self, "self")
            .add_to_tuning(value_at<RouteDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<ScatterDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("indices", c.indices, cpp.indices);
        visit("out", c.out, cpp.out);
        visit("scale", c.scale, cpp.scale);
    }
};
extern "C" trefoil_scatter_args trefoil_scatter_args_default() {
    return defaults<trefoil_scatter_args, ScatterDesc::Args>();
}

template <> struct Fields<ScatterDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("out_format", c.out_format, cpp.out_format);
        visit("index_dtype", c.index_dtype, cpp.index_dtype);
    }
};
extern "C" trefoil_scatter_desc trefoil_scatter_desc_default() {
    return defaults<trefoil_scatter_desc, ScatterDesc>();
}
extern "C" trefoil_error *trefoil_scatter_create(const trefoil_device *device,
                                                 const trefoil_scatter_desc *desc, const char *variant,
                                                 trefoil_scatter **result) {
    return call(__func__, result, [&] {
        return Scatter::create(object_at<const Device>(device, "device"), value_at<ScatterDesc>(desc, "desc"),
                               value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_scatter_supports(const trefoil_device *device,
                                                   const trefoil_scatter_desc *desc) {
    return call(__func__, [&] {
        return Scatter::supports(object_at<const Device>(device, "device"),
                                 value_at<ScatterDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_scatter_variants(const trefoil_capabilities *capabilities,
                                                   const trefoil_scatter_desc *desc,
                                                   trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Scatter::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                 value_at<ScatterDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_scatter_prepare(const trefoil_scatter *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Scatter>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_scatter_encode(const trefoil_scatter *self, trefoil_stream *stream,
                                                 const trefoil_scatter_args *args) {
    return call(__func__, [&] {
        return object_at<const Scatter>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<ScatterDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_scatter_variant(const trefoil_scatter *self,
                                                  const trefoil_scatter_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Scatter>(self, "self").variant(value_at<ScatterDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_scatter_add_to_tuning(const trefoil_scatter *self,
                                                        const trefoil_scatter_args *args, trefoil_bytes table,
                                                        trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Scatter>(self, "self")
            .add_to_tuning(value_at<ScatterDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<SoftmaxDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("out", c.out, cpp.out);
    }
};
extern "C" trefoil_softmax_args trefoil_softmax_args_default() {
    return defaults<trefoil_softmax_args, SoftmaxDesc::Args>();
}

template <> struct Fields<SoftmaxDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("dtype", c.dtype, cpp.dtype);
        visit("out_dtype", c.out_dtype, cpp.out_dtype);
        visit("scale", c.scale, cpp.scale);
    }
};
extern "C" trefoil_softmax_desc trefoil_softmax_desc_default() {
    return defaults<trefoil_softmax_desc, SoftmaxDesc>();
}
extern "C" trefoil_error *trefoil_softmax_create(const trefoil_device *device,
                                                 const trefoil_softmax_desc *desc, const char *variant,
                                                 trefoil_softmax **result) {
    return call(__func__, result, [&] {
        return Softmax::create(object_at<const Device>(device, "device"), value_at<SoftmaxDesc>(desc, "desc"),
                               value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_softmax_supports(const trefoil_device *device,
                                                   const trefoil_softmax_desc *desc) {
    return call(__func__, [&] {
        return Softmax::supports(object_at<const Device>(device, "device"),
                                 value_at<SoftmaxDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_softmax_variants(const trefoil_capabilities *capabilities,
                                                   const trefoil_softmax_desc *desc,
                                                   trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return Softmax::variants(value_at<Capabilities>(capabilities, "capabilities"),
                                 value_at<SoftmaxDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_softmax_prepare(const trefoil_softmax *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const Softmax>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_softmax_encode(const trefoil_softmax *self, trefoil_stream *stream,
                                                 const trefoil_softmax_args *args) {
    return call(__func__, [&] {
        return object_at<const Softmax>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<SoftmaxDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_softmax_variant(const trefoil_softmax *self,
                                                  const trefoil_softmax_args *args, char **result) {
    return call(__func__, result, [&] {
        return object_at<const Softmax>(self, "self").variant(value_at<SoftmaxDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_softmax_add_to_tuning(const trefoil_softmax *self,
                                                        const trefoil_softmax_args *args, trefoil_bytes table,
                                                        trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const Softmax>(self, "self")
            .add_to_tuning(value_at<SoftmaxDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

template <> struct Fields<TopKDesc::Args> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("x", c.x, cpp.x);
        visit("values", c.values, cpp.values);
        visit("indices", c.indices, cpp.indices);
    }
};
extern "C" trefoil_top_k_args trefoil_top_k_args_default() {
    return defaults<trefoil_top_k_args, TopKDesc::Args>();
}

template <> struct Fields<TopKDesc> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("width", c.width, cpp.width);
        visit("k", c.k, cpp.k);
        visit("dtype", c.dtype, cpp.dtype);
    }
};
extern "C" trefoil_top_k_desc trefoil_top_k_desc_default() {
    return defaults<trefoil_top_k_desc, TopKDesc>();
}
extern "C" trefoil_error *trefoil_top_k_create(const trefoil_device *device, const trefoil_top_k_desc *desc,
                                               const char *variant, trefoil_top_k **result) {
    return call(__func__, result, [&] {
        return TopK::create(object_at<const Device>(device, "device"), value_at<TopKDesc>(desc, "desc"),
                            value_of<std::string_view>(variant, "variant"));
    });
}
extern "C" trefoil_error *trefoil_top_k_supports(const trefoil_device *device,
                                                 const trefoil_top_k_desc *desc) {
    return call(__func__, [&] {
        return TopK::supports(object_at<const Device>(device, "device"), value_at<TopKDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_top_k_variants(const trefoil_capabilities *capabilities,
                                                 const trefoil_top_k_desc *desc,
                                                 trefoil_string_list **result) {
    return call(__func__, result, [&] {
        return TopK::variants(value_at<Capabilities>(capabilities, "capabilities"),
                              value_at<TopKDesc>(desc, "desc"));
    });
}
extern "C" trefoil_error *trefoil_top_k_prepare(const trefoil_top_k *self, trefoil_stream *stream) {
    return call(__func__, [&] {
        return object_at<const TopK>(self, "self").prepare(object_at<Stream>(stream, "stream"));
    });
}
extern "C" trefoil_error *trefoil_top_k_encode(const trefoil_top_k *self, trefoil_stream *stream,
                                               const trefoil_top_k_args *args) {
    return call(__func__, [&] {
        return object_at<const TopK>(self, "self")
            .encode(object_at<Stream>(stream, "stream"), value_at<TopKDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_top_k_variant(const trefoil_top_k *self, const trefoil_top_k_args *args,
                                                char **result) {
    return call(__func__, result, [&] {
        return object_at<const TopK>(self, "self").variant(value_at<TopKDesc::Args>(args, "args"));
    });
}
extern "C" trefoil_error *trefoil_top_k_add_to_tuning(const trefoil_top_k *self,
                                                      const trefoil_top_k_args *args, trefoil_bytes table,
                                                      trefoil_bytes **result) {
    return call(__func__, result, [&] {
        return object_at<const TopK>(self, "self")
            .add_to_tuning(value_at<TopKDesc::Args>(args, "args"),
                           value_of<std::span<const std::byte>>(table, "table"));
    });
}

#if TREFOIL_VULKAN

template <> struct Fields<vulkan::Instance> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("handle", c.handle, cpp.handle);
        visit("api_version", c.api_version, cpp.api_version);
        visit("lookup", c.lookup, cpp.lookup);
    }
};
extern "C" trefoil_vulkan_instance trefoil_vulkan_instance_default() {
    return defaults<trefoil_vulkan_instance, vulkan::Instance>();
}
extern "C" trefoil_error *trefoil_vulkan_wishes_query(const trefoil_vulkan_instance *instance,
                                                      struct VkPhysicalDevice_T *physical_device,
                                                      trefoil_vulkan_wishes **result) {
    return call(__func__, result, [&] {
        return vulkan::Wishes::query(value_at<vulkan::Instance>(instance, "instance"), physical_device);
    });
}
extern "C" trefoil_error *trefoil_vulkan_wishes_extensions(const trefoil_vulkan_wishes *self,
                                                           trefoil_string_list **result) {
    return call(__func__, result, [&] { return object_at<const vulkan::Wishes>(self, "self").extensions(); });
}
extern "C" trefoil_error *trefoil_vulkan_wishes_features(const trefoil_vulkan_wishes *self,
                                                         const struct VkPhysicalDeviceFeatures2 **result) {
    return call(__func__, result, [&] { return object_at<const vulkan::Wishes>(self, "self").features(); });
}
extern "C" trefoil_error *trefoil_vulkan_wishes_queue_family(const trefoil_vulkan_wishes *self,
                                                             uint32_t *result) {
    return call(__func__, result,
                [&] { return object_at<const vulkan::Wishes>(self, "self").queue_family(); });
}

template <> struct Fields<vulkan::DeviceHandles> {
    static void each(auto &c, auto &cpp, auto visit) {
        visit("instance", c.instance, cpp.instance);
        visit("physical_device", c.physical_device, cpp.physical_device);
        visit("device", c.device, cpp.device);
        visit("created_with", c.created_with, cpp.created_with);
        visit("queue", c.queue, cpp.queue);
        visit("queue_family", c.queue_family, cpp.queue_family);
        visit("queue_mutex", c.queue_mutex, cpp.queue_mutex);
    }
};
extern "C" trefoil_vulkan_device_handles trefoil_vulkan_device_handles_default() {
    return defaults<trefoil_vulkan_device_handles, vulkan::DeviceHandles>();
}
extern "C" trefoil_error *trefoil_vulkan_borrow_device(const trefoil_vulkan_device_handles *handles,
                                                       const trefoil_device_options *options /* or NULL */,
                                                       trefoil_device **result) {
    return call(__func__, result, [&] {
        return vulkan::borrow_device(value_at<vulkan::DeviceHandles>(handles, "handles"),
                                     value_or_default_at<DeviceOptions>(options, "options"));
    });
}
extern "C" trefoil_error *trefoil_vulkan_borrow_buffer(const trefoil_device *device,
                                                       struct VkBuffer_T *buffer, size_t bytes,
                                                       trefoil_buffer **result) {
    return call(__func__, result, [&] {
        return vulkan::borrow_buffer(object_at<const Device>(device, "device"), buffer, bytes);
    });
}
extern "C" trefoil_error *trefoil_vulkan_begin_recording(trefoil_stream *stream,
                                                         struct VkCommandBuffer_T *commands) {
    return call(__func__,
                [&] { return vulkan::begin_recording(object_at<Stream>(stream, "stream"), commands); });
}
#endif

#if TREFOIL_OPENCL
extern "C" trefoil_error *trefoil_opencl_borrow_device(struct _cl_context *context,
                                                       struct _cl_device_id *device,
                                                       const trefoil_device_options *options /* or NULL */,
                                                       trefoil_device **result) {
    return call(__func__, result, [&] {
        return opencl::borrow_device(context, device, value_or_default_at<DeviceOptions>(options, "options"));
    });
}
extern "C" trefoil_error *trefoil_opencl_borrow_stream(const trefoil_device *device,
                                                       struct _cl_command_queue *queue,
                                                       trefoil_stream **result) {
    return call(__func__, result,
                [&] { return opencl::borrow_stream(object_at<const Device>(device, "device"), queue); });
}
extern "C" trefoil_error *trefoil_opencl_borrow_buffer(const trefoil_device *device, struct _cl_mem *buffer,
                                                       trefoil_buffer **result) {
    return call(__func__, result,
                [&] { return opencl::borrow_buffer(object_at<const Device>(device, "device"), buffer); });
}
#endif

#if TREFOIL_CUDA
extern "C" trefoil_error *trefoil_cuda_borrow_device(struct CUctx_st *context,
                                                     const trefoil_device_options *options /* or NULL */,
                                                     trefoil_device **result) {
    return call(__func__, result, [&] {
        return cuda::borrow_device(context, value_or_default_at<DeviceOptions>(options, "options"));
    });
}
extern "C" trefoil_error *trefoil_cuda_borrow_stream(const trefoil_device *device, struct CUstream_st *stream,
                                                     trefoil_stream **result) {
    return call(__func__, result,
                [&] { return cuda::borrow_stream(object_at<const Device>(device, "device"), stream); });
}
extern "C" trefoil_error *trefoil_cuda_borrow_buffer(const trefoil_device *device, const void *pointer,
                                                     size_t bytes, trefoil_buffer **result) {
    return call(__func__, result, [&] {
        return cuda::borrow_buffer(object_at<const Device>(device, "device"), pointer, bytes);
    });
}
#endif

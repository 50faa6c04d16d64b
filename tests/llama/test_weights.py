"""Weights are packed where they lie, and ggml must never see that."""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p

import gguf
import numpy as np
import pytest

Q4_0, F32, WEIGHTS = gguf.GGMLQuantizationType.Q4_0, 0, 1
N, K = 20, 96  # Both are padded when they are packed.


class Setup(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool))


class Ggml:
    """Calls ggml_NAME. Integers travel in whole registers, and results are pointers unless `to` says otherwise."""

    def __init__(self, llama):
        self.library = ctypes.CDLL(llama / "lib" / "libggml-base.so", ctypes.RTLD_GLOBAL)

    def __call__(self, name, *arguments, to=c_void_p):
        function = getattr(self.library, f"ggml_{name}")
        function.restype = to
        return function(*(c_int64(each) if isinstance(each, int) else each for each in arguments))


@pytest.fixture
def ggml(llama):
    return Ggml(llama)


@pytest.fixture
def backend(ggml, module, apis):
    opened = ctypes.CDLL(module).ggml_backend_init
    opened.restype = c_void_p
    registry = opened()
    devices = [
        ggml("backend_reg_dev_get", registry, i) for i in range(ggml("backend_reg_dev_count", registry))
    ]
    names = [ggml("backend_dev_name", device, to=c_char_p).decode() for device in devices]
    return ggml("backend_dev_init", devices[names.index(f"Trefoil-{apis[0]}0")], None)


def test_weights_can_be_read_changed_and_viewed_after_a_product(ggml, backend):
    for_weights, for_rest = (ggml("init", Setup(1 << 20, None, True)) for _ in range(2))
    w, neighbour = (ggml("new_tensor_2d", for_weights, Q4_0, K, N) for _ in range(2))
    x = ggml("new_tensor_1d", for_rest, F32, K)
    row_bytes = K // 32 * 18
    last_rows = ggml("view_2d", for_rest, w, K, 4, row_bytes, (N - 4) * row_bytes)
    whole, part = (ggml("mul_mat", for_rest, each, x) for each in (w, last_rows))
    graphs = {product: ggml("new_graph", for_rest) for product in (whole, part)}
    for product, graph in graphs.items():
        ggml("build_forward_expand", graph, product)
    ggml("backend_buffer_set_usage", ggml("backend_alloc_ctx_tensors", for_weights, backend), WEIGHTS)
    ggml("backend_alloc_ctx_tensors", for_rest, backend)

    def put(tensor, array, offset=0):
        ggml("backend_tensor_set", tensor, array.ctypes.data, offset, array.nbytes)

    def get(tensor, like):
        array = np.empty_like(like)
        ggml("backend_tensor_get", tensor, array.ctypes.data, 0, array.nbytes)
        return array

    def check(product, rows):
        assert ggml("backend_graph_compute", backend, graphs[product], to=c_int) == 0
        expected = gguf.dequantize(rows, Q4_0) @ values
        np.testing.assert_allclose(get(product, expected), expected, atol=0.02)

    random = np.random.default_rng(1)
    blocks, others = (gguf.quantize(random.normal(size=(N, K)).astype(np.float32), Q4_0) for _ in range(2))
    values = random.normal(size=K).astype(np.float32)
    put(w, blocks)
    put(neighbour, others)
    put(x, values)
    check(whole, blocks)
    assert np.array_equal(get(w, blocks), blocks)
    check(whole, blocks)

    blocks[3] = others[0]
    put(w, blocks[3], 3 * row_bytes)
    check(whole, blocks)
    check(part, blocks[-4:])
    check(whole, blocks)
    assert np.array_equal(get(neighbour, others), others)


def test_only_f32_is_rounded_to_q8_0(ggml, backend):
    """On the ties of 16-bit floats the codes would differ from those of ggml's AVX kernel."""
    context = ggml("init", Setup(1 << 20, None, True))

    def takes(source, target):
        cast = ggml("cast", context, ggml("new_tensor_2d", context, source, K, N), target)
        return ggml("backend_supports_op", backend, cast, to=c_bool)

    types = gguf.GGMLQuantizationType
    assert takes(F32, types.Q8_0)
    assert takes(types.F16, Q4_0)
    assert not takes(types.F16, types.Q8_0)
    assert not takes(types.BF16, types.Q8_0)

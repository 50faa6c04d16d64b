"""Each importer gives the very values that the format's own package decodes, where there is one to install."""

import gguf
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)
N, K = 32, 256


@pytest.fixture
def check_weights(outputs_of):
    def check(keys, tensors, expected):
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        for outputs in outputs_of(
            f"gather rows={N} n={N} width={K} out=f32 {keys}", tensors | {"indices": np.arange(N)}
        ):
            np.testing.assert_array_equal(outputs["out"], expected.astype(np.float32))

    return check


def scales(*shape):
    return RANDOM.normal(0, 0.01, shape).astype(np.float16)


def stream(codes, bits, order="little"):
    """The codes along the last axis as one stream of bits."""
    each = np.unpackbits(codes.astype(np.uint8)[..., None], axis=-1, bitorder=order)
    each = each[..., :bits] if order == "little" else each[..., -bits:]
    return np.packbits(each.reshape(*codes.shape[:-1], -1), axis=-1, bitorder=order)


def words(codes, bits):
    return np.ascontiguousarray(stream(codes, bits)).view(np.int32)


@pytest.mark.parametrize(
    ("name", "factors"),
    [
        ("Q4_0", [0]),
        ("Q4_1", [0, 1]),
        ("Q5_0", [0]),
        ("Q8_0", [0]),
        ("Q4_K", [0, 1]),
        ("Q5_K", [0, 1]),
        ("Q6_K", [104]),
        ("IQ4_NL", [0]),
    ],
)
def test_gguf(check_weights, name, factors):
    kind = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = RANDOM.integers(0, 256, (N * K // weights, size), dtype=np.uint8)
    blocks.view(np.float16)[:, factors] = scales(len(blocks), len(factors))
    blocks = blocks.reshape(N, -1)
    check_weights(f"w={name.lower()}", {"w": blocks}, gguf.dequantize(blocks, kind))


def test_mxfp4_in_both_containers(check_weights):
    codes, exponents = RANDOM.integers(0, 16, (N, K)), RANDOM.integers(100, 150, (N, K // 32), dtype=np.uint8)
    e2m1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    expected = np.concatenate([e2m1, -e2m1])[codes] * 2.0 ** (exponents.repeat(32, 1) - 127.0)
    check_weights("w=mxfp4 container=gpt_oss", {"w": stream(codes, 4), "scale": exponents}, expected)
    halves = codes.reshape(N, -1, 2, 16).astype(np.uint8)
    blocks = np.concatenate([exponents[..., None], halves[:, :, 0] | halves[:, :, 1] << 4], axis=2)
    check_weights("w=mxfp4", {"w": blocks.reshape(N, -1)}, expected)


def test_fp8_with_block_scales(check_weights):
    codes = (np.arange(N * K) % 127 + np.arange(N * K) % 2 * 128).astype(np.uint8).reshape(N, K)
    scale = scales(2, 2).astype(np.float32)
    values = codes.view(helper.tensor_dtype_to_np_dtype(TensorProto.FLOAT8E4M3FN)).astype(np.float32)
    check_weights(
        "w=fp8 group=128 scale_rows=16",
        {"w": codes, "scale": scale},
        values * scale.repeat(16, 0).repeat(128, 1),
    )


@pytest.mark.parametrize(("bits", "zero"), [(4, "fixed"), (4, "integer"), (4, "real"), (8, "integer")])
def test_matmul_nbits(check_weights, bits, zero):
    tensors = {
        "w": RANDOM.integers(0, 256, (N, K * bits // 8), dtype=np.uint8),
        "scale": scales(N, 4).astype(np.float32),
    }
    if zero == "integer":
        tensors["zero"] = RANDOM.integers(0, 256, (N, bits // 2), dtype=np.uint8)
    elif zero == "real":
        tensors["zero"] = (RANDOM.integers(0, 60, (N, 4)) / 4).astype(np.float32)
    constants = [
        numpy_helper.from_array(t.reshape(N, 4, -1) if name == "w" else t, name)
        for name, t in tensors.items()
    ]
    node = helper.make_node(
        "MatMulNBits", ["x", *tensors], ["y"], domain="com.microsoft", K=K, N=N, bits=bits, block_size=64
    )
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(
        helper.make_graph([node], "g", [x], [y], constants), opset_imports=opsets, ir_version=10
    )
    (product,) = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"x": np.eye(K, dtype=np.float32)}
    )
    check_weights(f"w=int{bits} group=64 zero={zero} container=matmul_nbits", tensors, product.T)


def grouped(bits):
    """Codes, scales and zeros in groups of 64."""
    return RANDOM.integers(0, 1 << bits, (N, K)), scales(N, 4), RANDOM.integers(0, 1 << bits, (N, 4))


@pytest.mark.parametrize(("bits", "container"), [(2, "gptq_v2"), (3, "gptq"), (4, "gptq"), (8, "gptq_v2")])
def test_gptq_with_g_idx(check_weights, bits, container):
    codes, scale, zero = grouped(bits)
    g_idx = RANDOM.permutation(K).astype(np.int32) // 64
    stored = (zero - (container == "gptq")) % (1 << bits)
    tensors = {"w": words(codes, bits).T, "scale": scale.T, "zero": words(stored.T, bits), "g_idx": g_idx}
    check_weights(
        f"w=int{bits} group=64 container={container}", tensors, scale[:, g_idx] * (codes - zero[:, g_idx])
    )


def test_awq(check_weights):
    codes, scale, zero = grouped(4)
    order = np.arange(N).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    tensors = {"w": words(codes[order].T, 4), "scale": scale.T, "zero": words(zero[order].T, 4)}
    check_weights(
        "w=int4 group=64 container=awq", tensors, scale.repeat(64, 1) * (codes - zero.repeat(64, 1))
    )


def test_compressed_tensors(check_weights):
    codes, scale, zero = grouped(4)
    tensors = {"w": words(codes, 4), "scale": scale, "zero": words(zero.T, 4).T}
    check_weights(
        "w=int4 group=64 container=compressed_tensors",
        tensors,
        scale.repeat(64, 1) * (codes - zero.repeat(64, 1)),
    )


def test_mnn(check_weights):
    codes, scale, _ = grouped(4)
    minimum = scales(N, 4)
    tensors = {"w": stream(codes.ravel(), 4, "big"), "scale": np.stack([minimum, scale], 2).reshape(N, 8)}
    check_weights(
        "w=int4 group=64 affine=1 fixed_zero=0 container=mnn",
        tensors,
        scale.repeat(64, 1) * codes + minimum.repeat(64, 1),
    )


@pytest.mark.parametrize("name", ["Q8_0", "Q4_0"])
def test_scatter_quantizes_as_gguf_does(outputs_of, name):
    x = np.random.default_rng(1).normal(0, 1, (N, K)).astype(np.float32)
    problem = f"scatter rows={N} n={N} width={K} dtype=f32 out_format={name.lower()}"
    for outputs in outputs_of(problem, {"x": x, "indices": np.arange(N)}):
        np.testing.assert_array_equal(outputs["out"], gguf.quantize(x, gguf.GGMLQuantizationType[name]))

"""The node tests that the onnx package ships, through trefoil-diff. Each is held to its first output."""

from pathlib import Path

import numpy as np
import onnx
import pytest

NODE_TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"


def attention(run, inputs, attributes):
    q, k, v, mask, past_k, past_v, lengths = (*inputs, *[None] * 4)[:7]
    if q.ndim == 3:
        counts = [attributes[f"{name}_num_heads"] for name in ("q", "kv", "kv")]
        q, k, v = (x.reshape(*x.shape[:2], heads, -1) for x, heads in zip((q, k, v), counts, strict=True))
    else:
        q, k, v = (x.swapaxes(1, 2) for x in (q, k, v))
    past = 0 if past_k is None else past_k.shape[2]
    if past:
        k, v = (np.concatenate([old.swapaxes(1, 2), new], axis=1) for old, new in ((past_k, k), (past_v, v)))
    batch, queries, heads, dim = q.shape
    _, keys, kv_heads, dim_v = v.shape
    words = {
        "batch": batch,
        "q": queries,
        "kv": keys,
        "heads": heads,
        "kv_heads": kv_heads,
        "dim": dim,
        "dim_v": dim_v,
    }
    words |= {name: attributes[name] for name in ("scale", "softcap") if name in attributes}
    tensors = {"q": q, "k": k, "v": v}
    if attributes.get("is_causal"):
        words["causal"] = 1
        tensors["q_pos"] = np.full(batch, past)
    if lengths is not None:
        tensors["kv_len"] = lengths
    if mask is not None:
        mask = np.where(mask, 0, -np.inf).astype(q.dtype) if mask.dtype == bool else mask
        mask = np.array(mask, ndmin=4)
        # ONNX hides the keys past a narrow mask.
        tensors["mask"] = np.pad(mask, [(0, 0)] * 3 + [(0, keys - mask.shape[3])], constant_values=-np.inf)
    outputs = run("attention", words, tensors)
    return outputs if inputs[0].ndim == 3 else [out.swapaxes(1, 2) for out in outputs]


def rotary_embedding(run, inputs, attributes):
    x, cos, sin, *positions = inputs
    x = x.reshape(*x.shape[:2], attributes["num_heads"], -1) if x.ndim == 3 else x.swapaxes(1, 2)
    batch, tokens, heads, dim = x.shape
    rotary = attributes.get("rotary_embedding_dim", dim)
    interleaved = attributes.get("interleaved")

    def for_each_channel(table):
        pairs = (table[positions[0]] if positions else table).reshape(batch * tokens, -1)
        return pairs.repeat(2, axis=1) if interleaved else np.tile(pairs, 2)

    words = {"tokens": batch * tokens, "heads": heads, "dim": dim, "rotary": rotary}
    words["pairing"] = "adjacent" if interleaved else "half"
    tensors = {"q": x.reshape(-1, heads, dim), "cos": for_each_channel(cos), "sin": for_each_channel(sin)}
    outputs = [out.reshape(x.shape) for out in run("rope", words, tensors, "q_out")]
    return outputs if inputs[0].ndim == 3 else [out.swapaxes(1, 2) for out in outputs]


def matmul(run, inputs, attributes):
    a, b = inputs[0], inputs[1]
    a, b = np.atleast_2d(a), b[:, None] if b.ndim == 1 else b
    ta, tb = attributes.get("transA", 0), attributes.get("transB", 0)
    words = {"m": a.shape[ta - 2], "n": b.shape[-1 - tb], "k": a.shape[-1 - ta], "ta": ta, "tb": tb}
    return run("matmul", words, {"a": a, "b": b})


def gemm(run, inputs, attributes):
    def combined(op, a, b):
        b = np.broadcast_to(b, a.shape).astype(a.dtype)
        return run("elementwise", {"op": op, "rows": a.shape[0], "width": a.shape[1]}, {"a": a, "b": b})

    # trefoil-diff holds each step of each device to its reference, so the next step takes any device's.
    outputs = matmul(run, inputs, attributes)
    if "alpha" in attributes:
        outputs = combined("mul", outputs[0], attributes["alpha"])
    for c in inputs[2:]:
        scaled = combined("mul", c, attributes["beta"])[0] if "beta" in attributes else c
        outputs = combined("add", outputs[0], scaled)
    return outputs


def normalization(run, inputs, attributes):
    x, gamma, *beta = inputs
    rows = x.reshape(-1, gamma.size)
    words = {"rows": len(rows), "width": gamma.size, "kind": "layer" if beta else "rms"}
    words["eps"] = attributes.get("epsilon", 1e-5)
    tensors = {"x": rows, "gamma": gamma.ravel()}
    if beta:
        tensors["beta"] = beta[0].ravel()
    return run("norm", words, tensors)


TRANSLATIONS = {
    "Attention": attention,
    "RotaryEmbedding": rotary_embedding,
    "MatMul": matmul,
    "Gemm": gemm,
    "RMSNormalization": normalization,
    "LayerNormalization": normalization,
    "Conv": None,
}


def obstacle(node, attributes):
    if node.op_type == "Conv" and attributes["kernel_shape"] != [1, 1]:
        return "the kernel is not 1x1"
    if "softcap" in attributes and "attn_mask" in node.input:
        return "this case adds its mask before the softcap, where models add it after"
    return None


def cases():
    for path in sorted(NODE_TESTS.glob("*/model.onnx")):
        node, *others = onnx.load(path).graph.node
        if not others and node.op_type in TRANSLATIONS:
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            reason = obstacle(node, attributes)
            marks = pytest.mark.skip(reason=reason) if reason else ()
            yield pytest.param(
                path.parent / "test_data_set_0", node, attributes, id=path.parent.name, marks=marks
            )


CASES = list(cases())


def test_the_counts_in_the_docs():
    assert (len(CASES), sum(bool(case.marks) for case in CASES)) == (132, 8)


@pytest.mark.parametrize(("folder", "node", "attributes"), CASES)
def test_node(outputs_of, folder, node, attributes):
    def read(name):
        return onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{name}.pb"))

    numbers = iter(range(len(node.input)))
    inputs = [read(f"input_{next(numbers)}") if name else None for name in node.input]
    expected = read("output_0")

    def run(op, words, tensors, output="out"):
        words["dtype"] = "f16" if expected.dtype == np.float16 else "f32"
        problem = " ".join([op, *(f"{key}={value}" for key, value in words.items())])
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        return [outputs[output] for outputs in outputs_of(problem, tensors)]

    for out in TRANSLATIONS[node.op_type](run, inputs, attributes):
        # The tolerances of ONNX's own runner.
        np.testing.assert_allclose(out.reshape(expected.shape), expected, rtol=1e-3, atol=1e-7)

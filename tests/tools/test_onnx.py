"""The node tests that the onnx package ships, through trefoil-diff. Each is held to its first output."""

import math
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner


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
        # ONNX allows f16 results one or two units in the last place, and weights rounded to f16 cost more.
        "compute": "f32",
    }
    words |= {name: attributes[name] for name in ("scale", "softcap") if name in attributes}
    tensors = {"q": q, "k": k, "v": v}
    # A window that reaches to the right is a causal one, seen from that much further on.
    left, right = (attributes.get(f"{side}_window_size", -1) for side in ("left", "right"))
    right = 0 if attributes.get("is_causal") else right
    if right >= 0:
        words["causal"] = 1
    if left >= 0:
        words["window"] = left + max(right, 0) + 1
    if max(left, right) >= 0:
        offset = np.full(batch, past) if lengths is None else lengths - queries
        tensors["q_pos"] = offset + max(right, 0)
    if lengths is not None:
        tensors["kv_len"] = lengths
    if mask is not None:
        mask = np.where(mask, 0, -np.inf).astype(q.dtype) if mask.dtype == bool else mask
        mask = np.array(mask, ndmin=4)
        mask = np.broadcast_to(mask, (*mask.shape[:2], queries, mask.shape[3]))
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
        *leading, width = a.shape
        rows = math.prod(leading)
        b = np.broadcast_to(b, a.shape).astype(a.dtype)
        tensors = {"a": a.reshape(rows, width), "b": b.reshape(rows, width)}
        return [
            out.reshape(a.shape)
            for out in run("elementwise", {"op": op, "rows": rows, "width": width}, tensors)
        ]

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


def cases():
    for case in load_model_tests(kind="node"):
        node, *others = case.model.graph.node
        if not others and node.op_type in TRANSLATIONS:
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            is_spatial = node.op_type == "Conv" and attributes["kernel_shape"] != [1, 1]
            marks = pytest.mark.skip(reason="the kernel is not 1x1") if is_spatial else ()
            yield pytest.param(case, node, attributes, id=case.name, marks=marks)


with warnings.catch_warnings(action="ignore"):  # The package computes every op's cases as it loads them.
    CASES = list(cases())


def test_the_counts_in_the_docs():
    assert (len(CASES), sum(bool(case.marks) for case in CASES)) == (174, 6)


@pytest.mark.parametrize(("case", "node", "attributes"), CASES)
def test_node(outputs_of, case, node, attributes):
    ((given, (expected, *_)),) = case.data_sets
    arrays = iter(given)
    inputs = [next(arrays) if name else None for name in node.input]

    def run(op, words, tensors, output="out"):
        words["dtype"] = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}[expected.dtype.name]
        problem = " ".join([op, *(f"{key}={value}" for key, value in words.items())])
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        return [outputs[output] for outputs in outputs_of(problem, tensors)]

    for out in TRANSLATIONS[node.op_type](run, inputs, attributes):
        Runner.assert_similar_outputs([expected], [out.reshape(expected.shape)], case.rtol, case.atol)

"""trefoil-diff and trefoil-bench as users call them, against NumPy and the safetensors package."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

RANDOM = np.random.default_rng(0)
GLU = "glu rows=2 width=4 dtype=f32"


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def test_int4_linear_from_a_file(outputs_of):
    x, bias, scale, offset = normal(3, 70), normal(5), normal(5, 3), normal(5, 3)
    codes = RANDOM.integers(0, 16, (5, 70), dtype=np.uint8)
    zero = RANDOM.integers(0, 16, (5, 3), dtype=np.uint8)
    group = np.arange(70) // 32
    weights = scale[:, group] * (codes.astype(float) - zero[:, group]) + offset[:, group]
    tensors = {"x": x, "codes": codes, "scale": scale, "zero": zero, "offset": offset, "bias": bias}
    for outputs in outputs_of("linear m=3 n=5 k=70 w=int4 group=32 act=relu dtype=f32", tensors):
        np.testing.assert_allclose(outputs["out"], np.maximum(x @ weights.T + bias, 0), atol=2e-4)


def test_attention_from_a_file(outputs_of):
    q, k, v, mask = normal(1, 3, 4, 8), normal(1, 9, 2, 8), normal(1, 9, 2, 8), normal(1, 4, 3, 9)
    scores = np.einsum("bqhd,bkhd->bhqk", q, k[:, :7].repeat(2, axis=2)) / 8**0.5 + mask[..., :7]
    weights = np.exp(scores) * np.tri(3, 7, 4)
    total = weights.sum(-1, keepdims=True)
    expected = np.einsum("bhqk,bkhd->bqhd", weights / total, v[:, :7].repeat(2, axis=2))
    tensors = {"q": q, "k": k, "v": v, "mask": mask, "kv_len": np.array([7], dtype=np.int64)}
    for outputs in outputs_of("attention q=3 kv=9 heads=4 kv_heads=2 dim=8 causal=1 dtype=f32", tensors):
        np.testing.assert_allclose(outputs["out"], expected, atol=1e-5)
        np.testing.assert_allclose(outputs["lse"], np.log(total[..., 0]).transpose(0, 2, 1), atol=1e-5)


def test_matmul_broadcasts_from_a_file(outputs_of):
    a, b = normal(2, 1, 6, 3), normal(4, 6, 5)
    for outputs in outputs_of("matmul m=3 n=5 k=6 ta=1 dtype=f32", {"a": a, "b": b}):
        np.testing.assert_allclose(outputs["out"], a.swapaxes(-1, -2) @ b, atol=1e-5)


def test_json_has_each_device_against_the_reference_and_the_others(tool, apis):
    report = json.loads(tool("diff", GLU, "--json", "--map").stdout)
    comparisons = report["problems"][0]["comparisons"]
    pairs = [(b, a) for i, a in enumerate(apis) for b in apis[i + 1 :]]
    assert [(c["device"], c["against"]) for c in comparisons] == [(api, "reference") for api in apis] + pairs
    assert report["passed"]
    assert 0 < comparisons[0]["relative_l2"] < 1e-5
    assert len(comparisons[0]["worst"]["index"]) == 2
    assert "| from [1, 0]" in comparisons[0]["map"]


def test_a_mismatch_exits_with_1(tool, tmp_path):
    # The sum of squares overflows f32, where the float64 reference has no trouble.
    save_file({"x": np.full((1, 4), 1e30, np.float32)}, tmp_path / "in")
    assert (
        "MISMATCH"
        in tool("diff", "norm rows=1 width=4 dtype=f32", "--inputs", tmp_path / "in", status=1).stdout
    )


def test_a_suite_saved_on_windows(tool, tmp_path):
    (tmp_path / "suite").write_text(
        f"\ufeff{GLU}\r\n\r\n# a comment\r\t{GLU} act=relu # another \r\n", encoding="utf-8"
    )
    report = json.loads(tool("diff", "--suite", tmp_path / "suite", "--json").stdout)
    assert [p["problem"] for p in report["problems"]] == [GLU, f"{GLU} act=relu"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a problem string"),
        (["convolve n=1"], 'unknown op "convolve"'),
        (["glu rows=2"], "width is missing"),
        (["glu rows=2 width=-4"], 'width is "-4"'),
        (["glu rows=2 width=4 width=4"], "width is given twice"),
        (["glu rows=2 width=4 colour=red"], 'unknown key "colour"'),
        (["glu rows=2 width"], "key=value"),
        (["linear m=1 n=1 k=33 w=q4_0"], "multiple of 32"),
        (["linear m=1 n=1 k=32 w=q9"], 'w is "q9"'),
        (["attention q=1 kv=1 heads=3 kv_heads=2 dim=8"], "must divide heads"),
        (["matmul m=2000000000 n=2000000000 k=2000000000"], "memory"),
        ([GLU, "--device", "metal"], 'unknown device "metal"'),
        ([GLU, "--variant", "fastest"], "these can: portable"),
        ([GLU, "--limits", "matrix=no"], 'matrix is "no"'),
        ([GLU, "--inputs", "/no/such/file"], "cannot read /no/such/file"),
        ([GLU, "--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_arguments(tool, arguments, message):
    assert message in tool("diff", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("tensors", "damage", "message"),
    [
        ({"y": normal(2, 8)}, bytes, "no tensor x"),
        ({"x": normal(2, 9)}, bytes, "tensor x has shape [2, 9], but the problem needs [2, 8]"),
        ({"x": normal(2, 8, dtype=np.float16)}, bytes, "tensor x is f16, but the problem needs f32"),
        ({"x": normal(2, 8, dtype=np.float64)}, bytes, "is F64"),
        ({"x": normal(2, 8)}, lambda data: data[:-1], "cut short"),
        ({"x": normal(2, 8)}, lambda data: b"", "not a safetensors file"),
        ({"x": normal(2, 8)}, lambda data: data.replace(b"shape", b"shapf"), "damaged safetensors header"),
        ({"x": normal(2, 8)}, lambda data: data.replace(b"[2,8]", b"[2,9]"), "has 64 bytes"),
    ],
)
def test_bad_input_files(tool, tmp_path, tensors, damage, message):
    path = tmp_path / "in"
    save_file(tensors, path)
    path.write_bytes(damage(path.read_bytes()))
    assert message in tool("diff", GLU, "--inputs", path, status=2).stderr


def test_outputs_never_replace_the_inputs(tool, apis, tmp_path):
    path = tmp_path / f"{apis[0]}.safetensors"
    save_file({"x": normal(2, 8)}, path)
    assert "overwrite" in tool("diff", GLU, "--inputs", path, "--outputs", tmp_path, status=2).stderr
    assert "x" in load_file(path)


def test_bench_reports_rates_that_follow_from_its_time(tool, apis):
    rows = json.loads(tool("bench", "matmul m=32 n=64 k=16 dtype=f32", "--json").stdout)
    assert [row["device"] for row in rows] == apis
    for row in rows:
        assert row["tflop_per_s"] * row["microseconds"] * 1e6 == pytest.approx(2 * 32 * 64 * 16)
        assert row["tb_per_s"] * row["microseconds"] * 1e6 == pytest.approx(4 * (32 * 16 + 16 * 64 + 32 * 64))
        shares = (row["tb_per_s"] / row["ceiling_tb_per_s"], row["tflop_per_s"] / row["ceiling_tflop_per_s"])
        assert row["share_of_ceiling"] == pytest.approx(max(shares))


def test_bench_finds_the_worst_step_among_its_times(tool, apis):
    problem = "linear m=20 n=16 k=64 dtype=f32"
    (row,) = json.loads(tool("bench", problem, "--steps", "--json", "--device", apis[0]).stdout)
    times = dict(row["rows_and_microseconds"])
    assert list(times) == [1, 2, 3, 4, 5, 8, 9, 16, 17, 20]
    worst = max(times[b] / (times[a] * b / a) for a in times for b in times if a < b)
    assert row["worst_step"]["ratio"] == pytest.approx(worst)
    assert "takes a linear" in tool("bench", GLU, "--steps", status=2).stderr


def test_bench_counts_the_launches_of_an_encode(tool, apis):
    problem = "linear m=1 n=16 k=32 dtype=f32 gamma=1"
    # A matvec normalises x itself, and a block needs a launch for that.
    for variant, launches in ("matvec_portable_1", 1), ("portable_small", 2):
        rows = json.loads(tool("bench", problem, "--encode", "--variant", variant, "--json").stdout)
        assert [row["launches"] for row in rows] == [launches] * len(apis)
        assert all(row["encode_microseconds"] > 0 and row["library_microseconds"] > 0 for row in rows)


def test_bench_does_not_time_a_wrong_result(tool):
    # This scale overflows the f32 scores.
    result = tool("bench", "attention q=1 kv=9 heads=1 dim=64 dtype=f32 scale=3e38", "--json", status=1)
    assert "was not timed" in result.stderr
    assert json.loads(result.stdout) == []


def test_a_key_that_attention_rotates_onto_a_tie_may_round_either_way(tool, apis):
    shape = "batch=2 q=19 kv=40 heads=2 kv_heads=2 dim=64 dim_v=32 q_offsets=1 cache=paged page=3"
    tool("diff", f"attention {shape} kv_format=q8_0 rope=1 seed=14", "--device", apis[0])

"""trefoil-llm on small checkpoints of each family, against a float64 decoder in NumPy."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, Truncation, models, pre_tokenizers

WIDTH, HIDDEN, HEADS, KV_HEADS, DIM, VOCABULARY, LAYERS = 64, 96, 4, 2, 16, 50, 2
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 64,
}
FAMILIES = {
    "llama": {"tie_word_embeddings": True, "rope_theta": 500, "rope_scaling": LLAMA3},
    "qwen2": {"rope_theta": 500, "rope_scaling": None},
    "qwen3": {"head_dim": DIM, "rope_parameters": {"rope_type": "default", "rope_theta": 500}},
}


def make_weights(family):
    random = np.random.default_rng(1)
    shapes = {"model.embed_tokens.weight": (VOCABULARY, WIDTH), "model.norm.weight": (WIDTH,)}
    if family != "llama":
        shapes["lm_head.weight"] = (VOCABULARY, WIDTH)
    for layer in range(LAYERS):
        own = {"input_layernorm.weight": (WIDTH,), "post_attention_layernorm.weight": (WIDTH,)}
        own |= {"self_attn.o_proj.weight": (WIDTH, HEADS * DIM), "mlp.down_proj.weight": (WIDTH, HIDDEN)}
        own |= {"mlp.gate_proj.weight": (HIDDEN, WIDTH), "mlp.up_proj.weight": (HIDDEN, WIDTH)}
        for name, heads in (("q", HEADS), ("k", KV_HEADS), ("v", KV_HEADS)):
            own[f"self_attn.{name}_proj.weight"] = (heads * DIM, WIDTH)
            if family == "qwen2":
                own[f"self_attn.{name}_proj.bias"] = (heads * DIM,)
            if family == "qwen3" and name != "v":
                own[f"self_attn.{name}_norm.weight"] = (DIM,)
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in own.items()}
    return {
        name: random.normal("norm" in name, 0.125, shape).astype(np.float32) for name, shape in shapes.items()
    }


def save_model(folder, family, shards=1, **changes):
    config = {
        "model_type": family,
        "hidden_size": WIDTH,
        "intermediate_size": HIDDEN,
        "num_hidden_layers": LAYERS,
    }
    config |= {"num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS, "vocab_size": VOCABULARY}
    (folder / "config.json").write_text(json.dumps(config | FAMILIES[family] | changes))
    weights = make_weights(family)
    files = {
        name: f"model-{i % shards}.safetensors" if shards > 1 else "model.safetensors"
        for i, name in enumerate(weights)
    }
    for file in set(files.values()):
        save_file({name: weights[name] for name in weights if files[name] == file}, folder / file)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    return weights


def reference_logits(weights, family, tokens):
    def norm(x, name):
        gamma = weights.get(f"{name}.weight")
        return x if gamma is None else x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gamma

    def project(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    frequencies = 500.0 ** (-np.arange(0, DIM, 2) / DIM)
    if family == "llama":
        wavelengths = 2 * np.pi / frequencies
        smooth = (64 / wavelengths - 1) / 3
        between = (1 - smooth) * frequencies / 8 + smooth * frequencies
        frequencies = np.where(
            wavelengths < 16, frequencies, np.where(wavelengths > 64, frequencies / 8, between)
        )
    turns = np.exp(1j * np.arange(len(tokens))[:, None, None] * frequencies)

    def rope(x):
        turned = (x[..., : DIM // 2] + 1j * x[..., DIM // 2 :]) * turns
        return np.concatenate([turned.real, turned.imag], -1)

    x = weights["model.embed_tokens.weight"][tokens].astype(float)
    for layer in (f"model.layers.{i}." for i in range(LAYERS)):
        normed = norm(x, layer + "input_layernorm")
        q, k, v = (project(normed, f"{layer}self_attn.{n}_proj").reshape(len(tokens), -1, DIM) for n in "qkv")
        q, k = rope(norm(q, layer + "self_attn.q_norm")), rope(norm(k, layer + "self_attn.k_norm"))
        seen = np.exp(np.einsum("qhd,khd->hqk", q, k.repeat(2, 1)) / DIM**0.5) * np.tri(len(tokens))
        attended = np.einsum("hqk,khd->qhd", seen / seen.sum(-1, keepdims=True), v.repeat(2, 1))
        x = x + project(attended.reshape(len(tokens), -1), layer + "self_attn.o_proj")
        normed = norm(x, layer + "post_attention_layernorm")
        gate = project(normed, layer + "mlp.gate_proj")
        x = x + project(
            gate / (1 + np.exp(-gate)) * project(normed, layer + "mlp.up_proj"), layer + "mlp.down_proj"
        )
    return project(norm(x, "model.norm"), "model.embed_tokens" if family == "llama" else "lm_head")


def logit_errors(tool, folder, weights, family, prompt, *options):
    """For each device, the relative L2 error of the logits of 8 steps."""
    tokens = ",".join(map(str, prompt))
    tool(
        "llm",
        "--model",
        folder,
        "--tokens",
        tokens,
        "--generate",
        8,
        "--logits",
        folder,
        "--report",
        folder / "report",
        *options,
    )
    for row in json.loads((folder / "report").read_text()):
        got = load_file(folder / f"{row['device']}.safetensors")["logits"]
        expected = reference_logits(weights, family, prompt + row["tokens"][:-1])[-8:]
        assert row["tokens"] == got.argmax(1).tolist()
        yield np.linalg.norm(got - expected) / np.linalg.norm(expected)


# The cache grows past 256 tokens while the first is generating, and the second's prompt takes two passes.
@pytest.mark.parametrize(
    ("family", "shards", "length"), [("llama", 1, 252), ("qwen2", 3, 515), ("qwen3", 1, 1)]
)
def test_logits_match(tool, tmp_path, family, shards, length):
    weights = save_model(tmp_path, family, shards)
    prompt = [i * i % VOCABULARY for i in range(length)]
    assert max(logit_errors(tool, tmp_path, weights, family, prompt)) < 1e-5


def quantized(matrix, weight_type):
    """The values that a matrix has after quantizing in groups of 32, with f16 scales."""
    groups = matrix.reshape(-1, 32).astype(float)
    half = 128 if weight_type == "int8" else 8
    if weight_type == "q4_0":
        extreme = np.take_along_axis(groups, np.abs(groups).argmax(1)[:, None], 1)
        scale, offset = (extreme / -8).astype(np.float16).astype(float), 0
    else:
        scale = (np.ptp(groups, 1)[:, None] / (2 * half - 1)).astype(np.float16).astype(float)
        offset = (groups.min(1)[:, None] + half * scale).astype(np.float16).astype(float)
    steps = (groups - offset) / scale
    return (np.trunc(steps + np.copysign(0.5, steps)).clip(-half, half - 1) * scale + offset).reshape(
        matrix.shape
    )


@pytest.mark.parametrize("weight_type", ["int8", "int4", "q4_0"])
def test_quantizing_at_load(tool, apis, tmp_path, weight_type):
    weights = {
        name: quantized(w, weight_type) if w.ndim == 2 else w
        for name, w in save_model(tmp_path, "qwen3").items()
    }
    (error,) = logit_errors(
        tool, tmp_path, weights, "qwen3", [1, 2, 3], "--quantize", weight_type, "--device", apis[0]
    )
    assert error < 1e-5


def test_random_weights_agree_on_all_devices(tool, tmp_path):
    tool(
        "llm",
        "--random",
        "tiny",
        "--bench",
        "--prefill",
        40,
        "--context",
        20,
        "--report",
        tmp_path / "report",
    )
    for row in json.loads((tmp_path / "report").read_text()):
        assert row["logit_distance"] < 5e-3
        assert row["prefill_ms"] > 0
        assert row["token_ms"] > 0


def test_text_goes_in_and_out_and_ends_at_a_stop_token(binaries, apis, tmp_path):
    first = int(reference_logits(save_model(tmp_path, "qwen3"), "qwen3", [7, 3, 4])[-1].argmax())
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [first]}))
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"chat_template": "é7 {{ messages[0].content }}"})
    )
    tokenizer = Tokenizer(models.WordLevel({f"é{i}": i for i in range(VOCABULARY)}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.truncation = Truncation(max_length=2)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    script = Path(__file__).parents[2] / "tools/llm/run.py"
    command = [
        sys.executable,
        script,
        "--binary",
        binaries / "trefoil-llm",
        "--device",
        apis[0],
        "--model",
        tmp_path,
    ]
    for options, text in (
        (["--prompt", "é7 é3 é4"], f"é7 é3 é4 é{first}"),
        (["--chat", "--prompt", "é3 é4"], f"é{first}"),
    ):
        assert subprocess.check_output([*command, *options], encoding="utf-8").endswith(f"---\n{text}\n")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"model_type": "gpt2"}, [], 'model_type "gpt2" is not supported'),
        ({"rope_scaling": {"type": "yarn"}}, [], 'rope scaling "yarn" is not supported'),
        ({"use_sliding_window": True}, [], "use_sliding_window"),
        ({"hidden_size": "wide"}, [], "hidden_size"),
        (
            {"vocab_size": 51},
            [],
            "model.embed_tokens.weight has shape [50, 64], but config.json calls for [51, 64]",
        ),
        ({"num_hidden_layers": 3}, [], "no tensor model.layers.2."),
        ({}, ["--tokens", "1,50"], "token ids are 0 to 49"),
        ({}, ["--quantize", "q9"], "--quantize"),
    ],
)
def test_bad_models(tool, tmp_path, changes, options, message):
    save_model(tmp_path, "qwen3", **changes)
    assert message in tool("llm", "--model", tmp_path, *options, status=2).stderr


def test_a_missing_shard_is_named(tool, tmp_path):
    save_model(tmp_path, "qwen3", shards=2)
    (tmp_path / "model-1.safetensors").unlink()
    assert "model-1.safetensors" in tool("llm", "--model", tmp_path, status=2).stderr


def test_a_draft_step_gives_the_logits_of_single_tokens_and_a_timeline(tool, tmp_path):
    bench = ["llm", "--random", "tiny", "--bench", "--prefill", 20, "--context", 20]
    tool(*bench, "--logits", tmp_path / "one")
    tool(*bench, "--draft", 3, "--timeline", "--logits", tmp_path / "three", "--report", tmp_path / "report")
    for row in json.loads((tmp_path / "report").read_text()):
        one, three = (
            load_file(tmp_path / run / f"{row['device']}.safetensors")["logits"] for run in ("one", "three")
        )
        assert np.linalg.norm(three - one) < 5e-3 * np.linalg.norm(one)
        launches = {span["name"]: span["launches"] for span in row["timeline"]}
        assert launches["embed"] == launches["head"] == 1 < launches["qkv"] == launches["down"]
        assert sum(span["ms"] for span in row["timeline"]) > 0


def test_a_model_runs_from_its_packs_alone(tool, apis, tmp_path):
    model = ["llm", "--random", "tiny", "--generate", 2]
    tool(*model, "--export-packs", tmp_path)
    packs = [word for api in apis for word in ("--pack", tmp_path / f"{api}.pack")]
    tool(*model, *packs, "--report", tmp_path / "report")
    for row in json.loads((tmp_path / "report").read_text()):
        assert row["programs"]["compiled"] == row["programs"]["from_disk"] == 0 < row["programs"]["from_pack"]

    (tmp_path / "cut").write_bytes((tmp_path / f"{apis[0]}.pack").read_bytes()[:-1])
    assert "packs[0] is damaged" in tool(*model, "--pack", tmp_path / "cut", status=2).stderr

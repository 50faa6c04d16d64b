"""An unmodified llama.cpp on the ggml backend, against its own CPU backend."""

import json
import os
import re
import socket
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from random_models import write_model

TOLERANCE = 5e-3
PROMPT = "Three loops, one strand, no ends"  # With the first token that is two steps of 16, and one of 1.
TYPES = {"llama": "Q4_0", "qwen3": "Q4_K_M", "qwen3moe": "Q4_0", "gemma3": "Q8_0", "gpt-oss": "MXFP4_MOE"}


@pytest.fixture(scope="session")
def environment(module):
    return os.environ | {"GGML_BACKEND_PATH": str(module)}


@pytest.fixture(scope="session")
def program(llama, environment):
    def run(name, *arguments):
        command = [llama / "bin" / f"llama-{name}", *map(str, arguments)]
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", check=False
        )
        log = result.stdout + result.stderr
        assert result.returncode == 0, log[-3000:]
        assert "Validation Error" not in log
        return log

    return run


@pytest.fixture(scope="session")
def model(program, tmp_path_factory):
    """A quantized model, and its very values as f32: with blocks the CPU backend would round x to int8."""

    def make(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        blocks, floats = folder / "blocks.gguf", folder / "floats.gguf"
        write_model(floats, architecture)
        program("quantize", floats, blocks, TYPES[architecture])
        program("quantize", "--allow-requantize", blocks, floats, "F32")
        return blocks, floats

    return make


def distance(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("architecture", TYPES)
def test_logits_match_and_only_the_embeddings_stay_on_the_cpu(program, model, apis, tmp_path, architecture):
    blocks, floats = model(architecture)

    def logits_on(device, path):
        options = ["--device", device, "--ubatch-size", 16, "--ctx-size", 256, "--no-warmup", "--verbose"]
        log = program(
            "debug", "-m", path, "-p", PROMPT, *options, "--save-logits", "--logits-output-dir", tmp_path
        )
        return np.fromfile(tmp_path / f"llamacpp-{path.stem}.bin", np.float32), log

    expected, _ = logits_on("none", floats)
    # The translation is the same for each API, so one model is enough for the others.
    for api in apis if architecture == "gpt-oss" else apis[:1]:
        logits, log = logits_on(f"Trefoil-{api}0", blocks)
        assert distance(logits, expected) < TOLERANCE
        assert re.findall(r"graph splits = (.*)", log)[-1] == "2"
        assert "Trefoil declines" not in log
        nodes, calls = map(int, re.findall(r"records (\d+) nodes as (\d+) calls", log)[-1])
        assert architecture != "qwen3" or 2 * calls < nodes


def post(port, path, body=None):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", body and json.dumps(body).encode())
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


@contextmanager
def serving(llama, environment, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [llama / "bin" / "llama-server", "--port", port, "--no-warmup", "--log-disable", *arguments]
    with subprocess.Popen(list(map(str, command)), env=environment) as server:
        try:
            while server.poll() is None:
                with suppress(urllib.error.URLError):
                    post(port, "health")
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def test_the_server_keeps_parallel_requests_apart(llama, environment, model, apis):
    blocks, floats = model("llama")
    options = ["--parallel", 3, "--ctx-size", 768]
    prompts = [[1, *range(40 * i, 40 * i + 5 + i)] for i in (1, 2, 3)]

    def answer(port, prompt, count):
        body = {"prompt": prompt, "n_predict": count, "temperature": 0, "ignore_eos": True}
        # Only letters, so that each token is text.
        body |= {"logit_bias": [[3 + byte, 50] for byte in b"abcdefghijklmnopqrstuvwxyz"], "n_probs": 272}
        return post(port, "completion", body)["completion_probabilities"]

    def spread(step):
        values = np.array(
            [each["logprob"] for each in sorted(step["top_logprobs"], key=lambda each: each["id"])]
        )
        return values - values.mean()

    with (
        serving(llama, environment, *options, "-m", blocks, "--device", f"Trefoil-{apis[0]}0") as port,
        ThreadPoolExecutor() as pool,
    ):
        answers = list(pool.map(lambda prompt: answer(port, prompt, 4), prompts))
    with serving(llama, environment, *options, "-m", floats, "--device", "none") as port:
        for prompt, steps in zip(prompts, answers, strict=True):
            assert len(steps) == 4
            (alone,) = answer(port, prompt + [step["id"] for step in steps[:-1]], 1)
            assert distance(spread(steps[-1]), spread(alone)) < TOLERANCE

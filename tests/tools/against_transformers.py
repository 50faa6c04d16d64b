"""Checks trefoil-llm against transformers on every device. Not part of CI: it needs torch and transformers.

With --model it compares a real model's greedy tokens and logits. Without, it makes a random Qwen3.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen3Config, Qwen3ForCausalLM

TOLERANCES = {"f32": 1e-4, "f16": 1e-2, "bf16": 8e-2}


def random_qwen3(folder):
    torch.manual_seed(0)
    shape = {
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
    }
    model = Qwen3ForCausalLM(Qwen3Config(**shape, head_dim=128, num_hidden_layers=4, vocab_size=8192))
    for name, parameter in model.named_parameters():
        if "norm" in name:
            parameter.data.uniform_(0.5, 1.5)
    model.save_pretrained(folder, max_shard_size="100MB")
    return torch.randint(8192, (500,)).tolist()


def compare(binary, folder, prompt, dtype, others, scratch):
    report = scratch / "report.json"
    command = [binary, "--model", folder, "--tokens", ",".join(map(str, prompt)), "--dtype", dtype, *others]
    subprocess.run([*command, "--logits", scratch, "--report", report], check=True, stdout=subprocess.DEVNULL)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    passed = True
    for row in json.loads(report.read_text()):
        # Fed the device's own tokens, transformers must choose each next one too.
        with torch.no_grad():
            expected = model(torch.tensor([prompt + row["tokens"][:-1]])).logits[0, len(prompt) - 1 :]
        got = load_file(scratch / f"{row['device']}.safetensors")["logits"]
        error = ((got - expected).norm(dim=1) / expected.norm(dim=1)).max().item()
        equal = (expected.argmax(dim=1) == torch.tensor(row["tokens"])).sum().item()
        good = error <= TOLERANCES[dtype] and (dtype != "f32" or equal == len(row["tokens"]))
        passed &= good
        print(
            f"{row['device']:8} {dtype:5} logits within {error:.1e}, {equal} of {len(got)} tokens equal: {'ok' if good else 'MISMATCH'}"
        )
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to trefoil-llm.")
    parser.add_argument("--binary", default="build/bin/trefoil-llm")
    parser.add_argument("--model", help="a Hugging Face model's name")
    parser.add_argument("--prompt", default="The three primary colors are")
    parser.add_argument("--dtype", choices=TOLERANCES, nargs="+", default=["f32"])
    options, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.model:
            folder = snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors"])
            prompt = AutoTokenizer.from_pretrained(folder)(options.prompt).input_ids
        else:
            folder = f"{scratch}/model"
            prompt = random_qwen3(folder)
        results = [
            compare(options.binary, folder, prompt, dtype, others, Path(scratch)) for dtype in options.dtype
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

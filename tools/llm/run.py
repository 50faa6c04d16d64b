"""Runs trefoil-llm on text: downloads a model, tokenizes the prompt and decodes each device's tokens."""

import argparse
import json
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

DEFAULT_PROMPT = "The three primary colors are"


def fetch(model: str) -> Path:
    """A local folder as it is, or a model of the Hugging Face Hub in the user's cache."""
    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=["*.json", "model*.safetensors", "*.jinja"]))


def as_chat(folder: Path, prompt: str) -> str:
    """The prompt as a user's turn, in the model's own chat template."""
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    file = folder / "chat_template.jinja"
    template = file.read_text(encoding="utf-8") if file.exists() else settings.get("chat_template")
    if not template:
        raise ValueError("the model has no chat template; leave out --chat")
    special = {
        name: token["content"] if isinstance(token, dict) else token
        for name, token in settings.items()
        if name.endswith("_token") and token
    }
    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        messages=[{"role": "user", "content": prompt}],
        add_generation_prompt=True,
        strftime_now=datetime.now().astimezone().strftime,
        **special,
    )


def run_on_text(binary: str, model: str, prompt: str, chat: bool, report: Path, others: list[str]) -> int:
    try:
        folder = fetch(model)
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8")).compile()
        text = as_chat(folder, prompt) if chat else prompt
        # A tokenizer saved after training may still be set to pad or cut its input.
        ids = tokenizer.encode(text, add_special_tokens=not chat, padding=None, truncation=None).ids
    except Exception as error:  # noqa: BLE001  # tokenizers raises nothing narrower.
        print(f"cannot load {model}: {error}", file=sys.stderr)
        return 2
    if not ids:
        print("the prompt is empty", file=sys.stderr)
        return 2

    # A long prompt is split over several arguments, since the system limits the length of each.
    tokens = [f"--tokens={','.join(map(str, ids[i : i + 4096]))}" for i in range(0, len(ids), 4096)]
    command = [
        binary,
        f"--model={folder}",
        f"--report={report}",
        *([] if "--bench" in others else tokens),
        *others,
    ]
    status = subprocess.run(command, check=False).returncode
    if status in (0, 1) and "--bench" not in others:
        for row in json.loads(report.read_bytes()):
            text = tokenizer.decode(row["tokens"] if chat else ids + row["tokens"])
            print(f"\n--- {row['device']} ---\n{text}")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/dev run",
        description="Runs a language model on every device. With no --model its weights are random.",
        epilog="Other options go to trefoil-llm, such as --device, --dtype, --quantize, --generate and --bench.",
        allow_abbrev=False,
    )
    parser.add_argument("--binary", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", help="a Hugging Face model's name, or a folder")
    parser.add_argument("--prompt", help=f'the text to continue (default: "{DEFAULT_PROMPT}")')
    parser.add_argument(
        "--chat", action="store_true", help="ask the prompt as a question, through the chat template"
    )
    parser.add_argument("--report", type=Path, help="a file for the results as JSON")
    options, others = parser.parse_known_args()
    if options.model is None:
        if options.prompt is not None or options.chat:
            parser.error("--prompt and --chat need --model: random weights have no tokenizer")
        report = [f"--report={options.report}"] if options.report else []
        return subprocess.run([options.binary, *report, *others], check=False).returncode
    prompt = DEFAULT_PROMPT if options.prompt is None else options.prompt
    with tempfile.TemporaryDirectory() as folder:
        path = options.report or Path(folder) / "report.json"
        return run_on_text(options.binary, options.model, prompt, options.chat, path, others)


if __name__ == "__main__":
    sys.exit(main())

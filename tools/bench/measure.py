"""Runs the benchmarks of the performance page, and saves their rows in docs/measured."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MEASURED = ROOT / "docs" / "measured"

COMMANDS = {
    "8b": "trefoil-llm --random qwen3-8b --bench --timeline",
    "8b_long": "trefoil-llm --random qwen3-8b --bench --context 32768",
    "8b_draft": "trefoil-llm --random qwen3-8b --bench --draft 8",
    "0.6b": "trefoil-llm --random qwen3-0.6b --bench",
    "8b_no_matrix": "trefoil-llm --random qwen3-8b --bench --limits matrix=0",
    "8b_no_subgroups": "trefoil-llm --random qwen3-8b --bench --limits subgroups=0",
    "portable": "trefoil-bench --suite tools/bench/portable.txt --limits matrix=0 --no-peers",
    "targets": "trefoil-bench --suite tools/bench/targets.txt",
    "formats": "trefoil-bench --suite tools/bench/formats.txt --no-peers",
    "steps": "trefoil-bench --suite tools/bench/steps.txt --steps",
    "sweep": "trefoil-bench --suite tools/bench/sweep.txt",
    "attention": "python3 tools/bench/attention_peers.py",
    "host": "trefoil-bench --suite tools/bench/host.txt --encode",
}


def measure(name: str, binaries: Path, folder: Path) -> None:
    """Replaces the saved rows, one to a line, unless the tool fails or a result is wrong."""
    command = shlex.split(COMMANDS[name])
    environment = os.environ | {"PATH": f"{binaries.resolve()}:{os.environ['PATH']}"}
    fresh = folder.resolve() / f"{name}.new"
    try:
        if command[0] == "trefoil-llm":
            subprocess.run([*command, "--report", fresh], env=environment, check=True)
        else:
            with fresh.open("w") as file:
                subprocess.run([*command, "--json"], stdout=file, cwd=ROOT, env=environment, check=True)
        fresh.write_text("".join(json.dumps(row) + "\n" for row in json.loads(fresh.read_text())))
        fresh.replace(folder / f"{name}.jsonl")
    finally:
        fresh.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=COMMANDS, help="default: all")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin", help="the folder of the tools")
    parser.add_argument("--into", type=Path, default=MEASURED, help="another folder for the rows")
    options = parser.parse_args()
    options.into.mkdir(parents=True, exist_ok=True)
    for name in options.names or COMMANDS:
        print(COMMANDS[name], flush=True)
        try:
            measure(name, options.bin, options.into)
        except (subprocess.CalledProcessError, OSError) as error:
            print(f"measure.py: {name} was not saved: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

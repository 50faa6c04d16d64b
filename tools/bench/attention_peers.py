"""Times a suite of attention problems in trefoil-bench, and in cuDNN and FlashAttention through PyTorch."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import warnings
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import torch  # type: ignore[import-not-found]
from torch.nn.attention import SDPBackend, sdpa_kernel  # type: ignore[import-not-found]
from torch.nn.attention.bias import causal_lower_right  # type: ignore[import-not-found]
from torch.nn.functional import scaled_dot_product_attention  # type: ignore[import-not-found]

PEERS = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "FlashAttention": SDPBackend.FLASH_ATTENTION}
VERSION = f"in PyTorch {torch.__version__}"
KNOWN_KEYS = {"batch", "q", "kv", "heads", "kv_heads", "dim", "dim_v", "v_in_k", "causal", "lse"}
# As in chain.cpp, so that inputs miss the cache equally.
ROTATED_BYTES = 768e6
MAX_COPIES = 48
SAMPLES = 15
TOLERANCE = 0.01

Launch = partial[torch.Tensor]


def launches_for(problem: str) -> list[Launch]:
    """One launch for each copy of the inputs, or none if PyTorch cannot state the problem."""
    op, *pairs = problem.split()
    texts = dict(pair.split("=") for pair in pairs)
    if op != "attention" or not texts.keys() <= KNOWN_KEYS:
        return []
    keys = {name: int(text) for name, text in texts.items()}
    kv_heads = keys.get("kv_heads", keys["heads"])
    shapes = [
        (keys.get("batch", 1), keys["q"], keys["heads"], keys["dim"]),
        (keys.get("batch", 1), keys["kv"], kv_heads, keys["dim"]),
        (keys.get("batch", 1), keys["kv"], kv_heads, keys.get("dim_v", keys["dim"])),
    ]
    causal = bool(keys.get("causal")) and keys["q"] > 1
    mask = causal_lower_right(keys["q"], keys["kv"]) if causal and keys["q"] != keys["kv"] else None
    copies = min(math.ceil(ROTATED_BYTES / (2 * sum(map(math.prod, shapes)) + 1)), MAX_COPIES)
    return [
        partial(
            scaled_dot_product_attention,
            *(torch.randn(shape, dtype=torch.float16, device="cuda").transpose(1, 2) for shape in shapes),
            attn_mask=mask,
            is_causal=causal and mask is None,
            enable_gqa=kv_heads != keys["heads"],
        )
        for _ in range(copies)
    ]


def microseconds(launches: list[Launch]) -> float:
    """The median time of one launch in a replayed graph of them all."""
    launches[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for launch in launches:
            launch()
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times: list[float] = []
    for _ in range(2 * SAMPLES):
        graph.replay()  # Keeps the GPU busy while the timed one is submitted.
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1000 / len(launches))
    return statistics.median(times[SAMPLES:])


def error_of(launch: Launch) -> float:
    """The relative error of the first sequence's last head, against plain attention in f32."""
    with sdpa_kernel(SDPBackend.MATH):
        expected = launch.func(*(tensor[:1, -1:].float() for tensor in launch.args), **launch.keywords)
    return float((launch()[:1, -1:] - expected).norm() / expected.norm())


def time_peers(problem: str) -> dict[str, float]:
    """Leaves out a peer that declines the problem or gets it wrong."""
    launches = launches_for(problem)
    times = {}
    for name, backend in PEERS.items() if launches else ():
        with sdpa_kernel(backend), warnings.catch_warnings(action="ignore"):
            try:
                if (off := error_of(launches[0])) <= TOLERANCE:
                    times[name] = microseconds(launches)
                else:
                    print(f"{name} is off by {off:.2g} for {problem}", file=sys.stderr)
            except RuntimeError as error:
                print(f"{name} did not run {problem}: {error}", file=sys.stderr)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to trefoil-bench.")
    parser.add_argument("--binary", default="trefoil-bench")
    parser.add_argument("--suite", type=Path, default=Path(__file__).with_name("attention.txt"))
    parser.add_argument(
        "--json", action="store_true", help="print trefoil-bench's JSON, with the peers in it"
    )
    options, others = parser.parse_known_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    command = [options.binary, "--suite", options.suite, "--json", *others]
    bench = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    rows = json.loads(bench.stdout or "[]")
    if not options.json:
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, microseconds")
    for problem, group in groupby(rows, itemgetter("problem")):
        devices = {row["device"]: row for row in group}
        peers = time_peers(problem)
        if not options.json:
            times = {device: row["microseconds"] for device, row in devices.items()} | peers
            print(problem, *(f"{name} {time:.1f}" for name, time in times.items()), sep=" | ", flush=True)
        elif "cuda" in devices:
            devices["cuda"]["peers"] = [
                {"name": name, "version": VERSION, "microseconds": time} for name, time in peers.items()
            ]
    if options.json:
        print(json.dumps(rows, indent=2))
    return bench.returncode


if __name__ == "__main__":
    sys.exit(main())

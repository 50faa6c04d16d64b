"""Writes docs/performance.md and its plot from page.md.in and the rows in docs/measured."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure
from measure import COMMANDS, MEASURED

PAGE = MEASURED.parent / "performance.md"
DEVICES = {"cuda": "CUDA", "vulkan": "Vulkan", "opencl": "OpenCL"}
# A peer is compared with Trefoil on this API, or else on CUDA.
PEER_APIS = {"ggml Vulkan": "vulkan"}

Row = dict[str, Any]


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 9.995 else f"{value:.2f}"


@dataclass
class Tables:
    """What the template calls. Each table is `head`, and then a `line` for each of its rows."""

    rows: dict[str, list[Row]]
    peers: Sequence[str] = ()
    bars: dict[str, dict[str, float]] = field(default_factory=dict)

    def find(self, part: str, device: str, problem: str | None = None) -> Row:
        (row,) = (row for row in self.rows[part] if row["device"] == device and row.get("problem") == problem)
        return row

    def head(self, title: str, *peers: str) -> str:
        self.peers = peers
        names = [title, *DEVICES.values(), *peers]
        return f"| {' | '.join(names)} |\n{'|---' * len(names)}|"

    def line(self, label: str, ours: dict[str, float], peers: dict[str, float]) -> str:
        cells = [label, *map(figure, ours.values())]
        for name in self.peers:
            cell = figure(peers[name]) if name in peers else ""
            wins = name in peers and peers[name] < ours[PEER_APIS.get(name, "cuda")]
            cells.append(f"**{cell}**" if wins else cell)
        return f"| {' | '.join(cells)} |"

    def bench(
        self, label: str, part: str, *problems: str, key: str = "microseconds", apart: Row | None = None
    ) -> str:
        """The mean over the problems. `apart` has peers' times from separate runs."""
        ours = {device: mean(self.find(part, device, each)[key] for each in problems) for device in DEVICES}
        beside: dict[str, list[float]] = {}
        for problem, (device, api) in product(problems, DEVICES.items()):
            for peer in self.find(part, device, problem).get("peers", ()):
                name = f"ggml {api}" if peer["name"] == "ggml" else peer["name"]
                beside.setdefault(name, []).append(peer["microseconds"])
        return self.line(label, ours, (apart or {}) | {name: mean(times) for name, times in beside.items()})

    def cells(self, label: str, part: str, problem: str, form: str) -> str:
        """`form` is a format string, which gets each device's row."""
        return f"| {label} | {' | '.join(form.format_map(self.find(part, device, problem)) for device in DEVICES)} |"

    def model(self, label: str, part: str, key: str, apart: Row | None = None) -> str:
        ours = {device: self.find(part, device)[key] for device in DEVICES}
        if apart:
            self.bars[label] = {DEVICES[device]: time for device, time in ours.items()} | apart
        return self.line(label, ours, apart or {})

    def launch(self, label: str, part: str, name: str) -> str:
        spans = {
            device: next(span for span in self.find(part, device)["timeline"] if span["name"] == name)
            for device in DEVICES
        }
        each = {device: 1000 * span["ms"] / span["launches"] for device, span in spans.items()}
        return self.line(f"{label} × {spans['cuda']['launches']}", each, {})  # noqa: RUF001

    def values(self, key: str, *parts: str) -> list[Any]:
        return [row[key] for part in parts or self.rows for row in self.rows[part] if key in row]

    def versions(self) -> str:
        named = {f"{peer['name']} {peer['version']}" for peers in self.values("peers") for peer in peers}
        return ", ".join(sorted(named))


def plot(bars: dict[str, dict[str, float]], path: Path) -> None:
    colours = {
        "CUDA": "#1b7837",
        "ggml CUDA": "#a6dba0",
        "Vulkan": "#762a83",
        "ggml Vulkan": "#c2a5cf",
        "OpenCL": "#2166ac",
    }
    canvas = Figure(figsize=(8, 1.3 * len(bars)), layout="constrained")
    for axes, (label, times) in zip(
        canvas.subplots(len(bars), squeeze=False).flat, bars.items(), strict=True
    ):
        drawn = axes.barh(list(colours), [times[name] for name in colours], color=list(colours.values()))
        axes.bar_label(drawn, [f" {figure(times[name])} ms" for name in colours])
        axes.set_title(label, loc="left", fontsize="medium", fontweight="bold")
        axes.set_xticks([])
        axes.invert_yaxis()
        axes.set_frame_on(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "trefoil"}):
        canvas.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is not current")
    options = parser.parse_args()
    tables = Tables(
        {
            name: [json.loads(line) for line in (MEASURED / f"{name}.jsonl").read_text().splitlines()]
            for name in COMMANDS
        }
    )
    template = jinja2.Template(
        Path(__file__).with_name("page.md.in").read_text(encoding="utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    page = template.render(t=tables, commands=COMMANDS, figure=figure)
    if not options.check:
        PAGE.write_text(page, encoding="utf-8")
        plot(tables.bars, PAGE.with_suffix(".svg"))
    elif page != PAGE.read_text(encoding="utf-8"):
        print(f"{PAGE} is not current: run tools/dev page", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Tuning tables as users make and load them. No test depends on which variant is fastest."""

import json

import pytest

MATMUL = "matmul m=32 n=64 k=16 dtype=f32 ta=1"
ROPE = "rope tokens=2 heads=2 dim=16"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "new folder" / "table"


@pytest.fixture
def chosen(tool, table):
    """The variant that each device takes with the table."""

    def run(problem):
        (report,) = json.loads(tool("diff", problem, "--tuning", table, "--json").stdout)["problems"]
        rows = [row for row in report["comparisons"] if row["against"] == "reference"]
        return list({row["device"]: row["variant"] for row in rows}.values())

    return run


def test_the_fastest_is_entered_and_a_second_run_adds_to_the_table(tool, apis, table, chosen):
    tool("bench", MATMUL, "--tune", table, "--variant", "portable_large")
    rows = json.loads(tool("bench", ROPE, "--tune", table, "--json").stdout)
    for row in rows:
        times = row["candidates"]
        assert set(times) == {"portable", "portable_runs_aligned"}
        gains = times["portable_runs_aligned"] * 1.03 < times["portable"]
        assert row["entered"] == ("portable_runs_aligned" if gains else "portable")
    assert chosen(ROPE) == [row["entered"] for row in rows]
    assert chosen(MATMUL) == ["portable_large"] * len(apis)
    assert chosen(MATMUL.replace("m=32", "m=8")) == ["portable_small"] * len(apis)


def test_a_run_that_fails_leaves_the_table_as_it_was(tool, apis, table, tmp_path):
    device = ["--device", apis[0]]
    tool("bench", ROPE, "--tune", table, *device)
    before = table.read_bytes()
    # This scale overflows the f32 scores.
    wrong = "attention q=1 kv=9 heads=1 dim=64 dtype=f32 scale=3e38"
    assert (
        "is wrong"
        in tool("bench", wrong, "--tune", table, "--variant", "portable_decode", *device, status=1).stderr
    )
    assert "these can" in tool("bench", ROPE, "--tune", table, "--variant", "best", *device, status=2).stderr
    assert (
        "nothing to enter" in tool("bench", "glu rows=2 width=4 dtype=f32", "--tune", table, *device).stdout
    )
    table.with_suffix(".partial").mkdir()
    assert "cannot write" in tool("bench", ROPE, "--tune", table, *device, status=2).stderr
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-3], "cut short"),
        (lambda data: data[:30] + bytes([data[30] ^ 1]) + data[31:], "damaged"),
        (lambda data: b"someone's notes\n", "no tuning table"),
    ],
)
def test_a_bad_table_is_neither_loaded_nor_replaced(tool, apis, table, damage, message):
    device = ["--device", apis[0]]
    tool("bench", ROPE, "--tune", table, "--variant", "portable", *device)
    table.write_bytes(bad := damage(table.read_bytes()))
    assert message in tool("diff", ROPE, "--tuning", table, *device, status=2).stderr
    assert message in tool("bench", ROPE, "--tune", table, *device, status=2).stderr
    assert table.read_bytes() == bad


def test_a_table_for_other_capabilities_is_passed_over_with_a_note(tool, apis, table):
    device = ["--device", apis[0]]
    tool("bench", "linear m=2 n=16 k=64 dtype=f32", "--tune", table, "--variant", "portable_small", *device)
    load = ["bench", "linear m=2 n=16 k=64 dtype=f32", "--steps", "--tuning", table, *device]
    assert "changes nothing" not in tool(*load).stderr
    assert "changes nothing" in tool(*load, "--limits", "shared_bytes=16384").stderr


def test_a_missing_or_empty_table_is_refused(tool, tmp_path):
    assert "cannot read" in tool("diff", ROPE, "--tuning", tmp_path / "table", status=2).stderr
    (tmp_path / "table").touch()
    assert "is empty" in tool("diff", ROPE, "--tuning", tmp_path / "table", status=2).stderr


def test_a_model_takes_the_entry_of_one_of_its_layers(tool, apis, table, tmp_path):
    device = ["--device", apis[0]]
    down = "linear m=1 n=128 k=352 w=q4_0 out=f32 residual=1"
    tool("bench", down, "--tune", table, "--variant", "matvec_portable_4", *device)
    reports = []
    for options in [], ["--tuning", table]:
        tool("llm", "--random", "tiny", "--generate", 3, "--report", tmp_path / "report", *device, *options)
        reports += json.loads((tmp_path / "report").read_text())
    assert [report["tuned_ops"] for report in reports] == [0, 1]
    assert reports[0]["tokens"] == reports[1]["tokens"]
    # 2 layers have k and v, each for 256 tokens of 2 heads of 32 halves.
    assert reports[0]["bytes"]["cache"] == 2 * 2 * 256 * 2 * 32 * 2
    assert 0 < reports[0]["bytes"]["other"] < 1 << 26

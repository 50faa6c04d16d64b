import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file


def pytest_addoption(parser):
    parser.addoption("--bin", type=Path, required=True, help="the folder of the built tools")
    parser.addoption("--apis", required=True, help="the APIs that must have a device, with commas")
    parser.addoption("--llama", type=Path, help="the prefix of an installed llama.cpp")


@pytest.fixture(scope="session")
def apis(request):
    return request.config.getoption("--apis").split(",")


@pytest.fixture(scope="session")
def binaries(request):
    return request.config.getoption("--bin")


@pytest.fixture(scope="session")
def llama(request):
    return request.config.getoption("--llama")


@pytest.fixture(scope="session")
def module(binaries):
    return binaries.parent / "lib" / "libggml-trefoil.so"


@pytest.fixture
def tool(binaries, apis):
    """Runs trefoil-NAME on the required devices, unless it is given others, and checks its exit status."""

    def run(name, *arguments, status=0):
        devices = [] if "--device" in arguments else ["--device", ",".join(apis)]
        command = [binaries / f"trefoil-{name}", *devices, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        assert "Validation Error" not in result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def outputs_of(tool, apis, tmp_path):
    """Runs a problem on the given tensors, and returns each device's outputs."""

    def run(problem, tensors):
        save_file(tensors, tmp_path / "in.safetensors", metadata={"format": "np"})
        tool("diff", problem, "--inputs", tmp_path / "in.safetensors", "--outputs", tmp_path / "out")
        return [load_file(tmp_path / "out" / f"{api}.safetensors") for api in apis]

    return run

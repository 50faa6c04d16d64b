"""An outside project links Trefoil from its package, after that has been moved, and from its source."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENGINE = ROOT / "tests" / "engine"


def run(*command, **environment):
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def settings(binaries):
    """The CMake cache of the build under test."""
    lines = (binaries.parent / "CMakeCache.txt").read_text().splitlines()
    return {line.split(":")[0]: line.split("=", 1)[1] for line in lines if line[:1].isalpha()}


@pytest.fixture
def dependencies(settings):
    """The prefix in which that build found tl-expected."""
    return Path(settings["tl-expected_DIR"]).parents[2]


@pytest.fixture
def package(settings, binaries, tmp_path):
    run(
        settings["CMAKE_CPACK_COMMAND"],
        "--config",
        binaries.parent / "CPackConfig.cmake",
        "-B",
        tmp_path / "made",
    )
    shutil.unpack_archive(next((tmp_path / "made").glob("*.tar.gz")), tmp_path / "moved", filter="data")
    shutil.rmtree(tmp_path / "made")
    return next((tmp_path / "moved").iterdir())


def build_engine(settings, folder, prefixes, *options):
    cmake = settings["CMAKE_COMMAND"]
    search = ";".join(map(str, prefixes))
    run(
        cmake,
        "-S",
        ENGINE,
        "-B",
        folder,
        "-G",
        settings["CMAKE_GENERATOR"],
        f"-DCMAKE_MAKE_PROGRAM={settings['CMAKE_MAKE_PROGRAM']}",
        f"-DCMAKE_PREFIX_PATH={search}",
        *options,
    )
    run(cmake, "--build", folder, "--parallel", str(os.cpu_count()))
    return folder / "engine"


def check_engine(program, apis):
    assert {f"{api} 42 6" for api in apis} <= set(run(program).splitlines())


def test_the_cmake_package_works_after_a_move(settings, package, dependencies, apis, tmp_path):
    assert not [file for file in package.rglob("*.cmake") if str(ROOT) in file.read_text()]
    check_engine(build_engine(settings, tmp_path / "build", [package, dependencies]), apis)


def test_pkg_config_works_after_a_move(settings, package, dependencies, apis, tmp_path):
    search = f"{next(package.rglob('pkgconfig'))}:{dependencies / 'lib/pkgconfig'}"
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "trefoil", PKG_CONFIG_PATH=search))
    libraries = f"-Wl,-rpath,{dependencies / 'lib'}"
    run(
        settings["CMAKE_CXX_COMPILER"],
        "-std=c++20",
        ENGINE / "engine.cpp",
        f"-I{dependencies / 'include'}",
        *flags,
        libraries,
        "-o",
        tmp_path / "engine",
    )
    check_engine(tmp_path / "engine", apis)


def test_one_backend_builds_as_a_subdirectory_and_runs_from_a_pack(
    settings, binaries, dependencies, apis, tmp_path
):
    chosen = apis[0]
    switches = [f"-DTREFOIL_{api.upper()}={api == chosen}" for api in ("vulkan", "opencl", "cuda")]
    unwanted = [
        f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
        for name in ("Catch2", "CLI11", "fmt", "nlohmann_json", "PkgConfig")
    ]
    options = [f"-DTREFOIL_SOURCE={ROOT}", "-DTREFOIL_COMPILERS=OFF", *switches, *unwanted]
    program = build_engine(settings, tmp_path / "build", [dependencies], *options)
    assert b"shaderc_" not in program.read_bytes()

    refused = subprocess.run([program], capture_output=True, text=True, check=False)
    assert "this build has no compiler, and kernel trefoil_" in refused.stdout
    run(binaries / "trefoil-engine", tmp_path)
    assert run(program, tmp_path) == f"{chosen} 42 6\n"

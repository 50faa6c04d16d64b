"""Outside projects link Trefoil from its package, after that has been moved, and from its source.

Builds from source are unoptimised, and each answers several questions, since they take minutes.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENGINE = ROOT / "tests" / "engine"
ALL_APIS = ("vulkan", "opencl", "cuda")
JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))


def run(*command, **environment):
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def without(*packages):
    """Options under which CMake finds neither these packages nor those of our tests and tools."""
    names = ("Catch2", "CLI11", "nlohmann_json", *packages)
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in names]


def llvm_tool(name):
    found = shutil.which(name, path=f"{ROOT / '.deps/clang/bin'}:{os.environ['PATH']}")
    assert found, f"needs {name} from LLVM 22, which tools/dev test installs"
    return found


def with_clang(gcc, *flags, link=""):
    """Options for a build by Clang and LLD, on the standard library in that folder of a GCC."""
    return [
        f"-DCMAKE_CXX_COMPILER={llvm_tool('clang++-22')}",
        f"-DCMAKE_AR={llvm_tool('llvm-ar-22')}",
        f"-DCMAKE_RANLIB={llvm_tool('llvm-ranlib-22')}",
        f"-DCMAKE_CXX_FLAGS=--gcc-install-dir={gcc} {' '.join(flags)}",
        f"-DCMAKE_EXE_LINKER_FLAGS=--ld-path={llvm_tool('ld.lld')} {link}",
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
    ]


def only(backends):
    return [f"-DTREFOIL_{api.upper()}={api in backends}" for api in ALL_APIS]


@pytest.fixture(scope="module")
def settings(binaries):
    """The CMake cache of the build under test."""
    lines = (binaries.parent / "CMakeCache.txt").read_text().splitlines()
    return {line.split(":")[0]: line.split("=", 1)[1] for line in lines if line[:1].isalpha()}


@pytest.fixture(scope="module")
def dependencies(settings):
    """The prefix in which that build found xxHash."""
    return Path(settings["XXHASH_INCLUDE_DIR"]).parent


@pytest.fixture(scope="module")
def package(settings, binaries, tmp_path_factory):
    made, moved = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("moved")
    run(settings["CMAKE_CPACK_COMMAND"], "--config", binaries.parent / "CPackConfig.cmake", "-B", made)
    shutil.unpack_archive(next(made.glob("*.tar.gz")), moved, filter="data")
    shutil.rmtree(made)
    return next(moved.iterdir())


@pytest.fixture(scope="module")
def backends(package):
    """Those of the build under test, with a device or without."""
    config = next(package.rglob("trefoil-config.cmake")).read_text()
    return config.split('trefoil_BACKENDS "')[1].split('"')[0].split(";")


@pytest.fixture(scope="module")
def build_engines(settings, dependencies, tmp_path_factory):
    """Builds tests/engine, and returns the folder of its programs."""

    def build(*options, prefix=""):
        folder = tmp_path_factory.mktemp("build")
        generator = [
            "-G",
            settings["CMAKE_GENERATOR"],
            f"-DCMAKE_MAKE_PROGRAM={settings['CMAKE_MAKE_PROGRAM']}",
        ]
        search = f"-DCMAKE_PREFIX_PATH={prefix};{dependencies}"
        run(settings["CMAKE_COMMAND"], "-S", ENGINE, "-B", folder, *generator, search, *options)
        run(settings["CMAKE_COMMAND"], "--build", folder, "--parallel", JOBS)
        return folder

    return build


@pytest.fixture(scope="module")
def from_package(build_engines, package, apis):
    """Linked with the plain archive."""
    return build_engines(f"-DWITH_OWN_VULKAN={'vulkan' in apis}", prefix=package)


@pytest.fixture(scope="module")
def fetched(build_engines, backends, tmp_path_factory):
    """Fetched from git, built by Clang, and linked with LTO and --gc-sections. The source is then deleted."""
    origin = tmp_path_factory.mktemp("origin")
    git = [
        "git",
        "-C",
        origin,
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    run("git", "init", "--initial-branch=main", origin)
    run(
        *git,
        "add",
        "--",
        *(ROOT / part for part in ("CMakeLists.txt", "cmake", "core", "backends", "kernels")),
    )
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Trefoil")

    gcc = Path(run("g++", "-print-libgcc-file-name")).parent
    folder = build_engines(
        f"-DTREFOIL_GIT_URL={origin.as_uri()}",
        *with_clang(gcc, "-flto=thin -ffunction-sections -fdata-sections", link="-Wl,--gc-sections"),
        *only(backends),
        *without(),
    )
    shutil.rmtree(folder / "_deps")
    return folder


def check_engine(program, apis):
    assert {f"{api} 42 6" for api in apis} <= set(run(program).splitlines())


def device_counts(folder, **environment):
    # The validation layer aborts if it is called once its own statics are destroyed.
    lines = run(folder / "abrupt_exit", VK_INSTANCE_LAYERS="", **environment).splitlines()
    return {api: int(count) for api, count in map(str.split, lines)}


def test_the_cmake_package_works_after_a_move(package, from_package, apis):
    assert not [file for file in package.rglob("*.cmake") if str(ROOT) in file.read_text()]
    check_engine(from_package / "engine", apis)


@pytest.fixture
def pkg_config_flags(package, dependencies):
    search = f"{next(package.rglob('pkgconfig'))}:{dependencies / 'lib/pkgconfig'}"
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "trefoil", PKG_CONFIG_PATH=search))
    return [*flags, f"-Wl,-rpath,{dependencies / 'lib'}"]


def test_pkg_config_works_after_a_move(settings, pkg_config_flags, apis, tmp_path):
    flags = ["-std=c++23", *pkg_config_flags]
    run(settings["CMAKE_CXX_COMPILER"], ENGINE / "engine.cpp", *flags, "-o", tmp_path / "engine")
    check_engine(tmp_path / "engine", apis)


def test_a_c_compiler_alone_builds_the_c_example(settings, pkg_config_flags, apis, tmp_path):
    flags = ["-std=c99", *pkg_config_flags, "-lstdc++", "-lm"]
    run(settings["CMAKE_C_COMPILER"], ROOT / "tests/c/example.c", *flags, "-o", tmp_path / "example")
    run(tmp_path / "example", apis[0])


def test_the_stripped_library_is_under_5_mb(settings, package, tmp_path):
    if settings["CMAKE_BUILD_TYPE"] != "Release":
        pytest.skip("needs a release build")
    run(
        settings["CMAKE_STRIP"],
        "--strip-unneeded",
        "-o",
        tmp_path / "lib",
        next(package.rglob("libtrefoil.a")),
    )
    assert (tmp_path / "lib").stat().st_size < 5e6


def test_every_strong_symbol_bears_our_name(settings, package):
    table = run(settings["CMAKE_NM"], "--defined-only", "--portability", next(package.rglob("libtrefoil.a")))
    rows = [line.split() for line in table.splitlines() if not line.endswith(":")]
    strong = [row[0] for row in rows if row and row[1] in "TDBRC"]
    assert strong
    assert [name for name in strong if "trefoil" not in name] == []


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("own", ["volk", "loader"])
def test_a_host_keeps_its_own_vulkan(from_package, apis, own, order):
    if "vulkan" not in apis:
        pytest.skip("needs a Vulkan device")
    assert run(from_package / "own_vulkan" / f"{own}_{order}") == "trefoil 1\nhost 1\n"


@pytest.mark.parametrize("build", ["from_package", "fetched"])
def test_the_linker_keeps_each_backend_and_exit_is_clean(request, build, backends, apis):
    counts = device_counts(request.getfixturevalue(build))
    assert list(counts) == backends
    assert all(counts[api] > 0 for api in apis)


def test_without_drivers_there_are_no_devices(from_package, backends, tmp_path):
    needed = run("readelf", "--dynamic", from_package / "abrupt_exit")
    assert not [name for name in ("libvulkan", "libOpenCL", "libcuda", "libnvrtc") if name in needed]
    hidden = {"VK_LOADER_DRIVERS_DISABLE": "*", "OCL_ICD_VENDORS": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    assert device_counts(from_package, **hidden) == dict.fromkeys(backends, 0)


def test_fetch_content_works_with_clang(fetched, apis):
    assert b"clang version" in (fetched / "engine").read_bytes()
    check_engine(fetched / "engine", apis)


def test_one_backend_builds_as_a_subdirectory_and_runs_from_a_pack(
    settings, build_engines, binaries, apis, tmp_path
):
    chosen = apis[0]
    options = [f"-DTREFOIL_SOURCE={ROOT}", "-DTREFOIL_COMPILERS=OFF", *only([chosen]), *without("PkgConfig")]
    program = build_engines(*options) / "engine"
    assert b"shaderc_" not in program.read_bytes()
    assert b"spvOptimizer" not in program.read_bytes()

    refused = subprocess.run([program], capture_output=True, text=True, check=False)
    assert "this build has no compiler, and kernel trefoil_" in refused.stdout
    run(binaries / "trefoil-engine", tmp_path)
    assert run(program, tmp_path) == f"{chosen} 42 6\n"

    folder = program.parent
    run(settings["CMAKE_COMMAND"], "-DTREFOIL_TOOLS=ON", "-UCMAKE_DISABLE_FIND_PACKAGE_*", folder)
    run(settings["CMAKE_COMMAND"], "--build", folder, "--target", "trefoil-llm", "--parallel", JOBS)
    model = ["--random", "tiny", "--generate", "4", "--device", chosen]
    compiled = run(binaries / "trefoil-llm", *model, "--export-packs", tmp_path)
    packed = run(folder / "trefoil/tools/trefoil-llm", *model, "--pack", tmp_path / f"{chosen}.pack")
    assert packed.split("token ids")[1] == compiled.split("token ids")[1]


def test_it_cross_compiles_for_aarch64(settings, build_engines, backends, tmp_path):
    """The host's shaderc and CUDA Toolkit are no use there."""
    target, libraries = "aarch64-conda-linux-gnu", ROOT / ".deps/aarch64"
    assert libraries.exists(), "needs the aarch64 libraries that tools/dev test installs"
    (gcc,) = (libraries / "lib/gcc" / target).iterdir()
    for file in Path(settings["VOLK_INCLUDE_DIR"]).glob("volk.[ch]"):  # Away from the host's other headers.
        shutil.copy(file, tmp_path)
    folder = build_engines(
        f"-DTREFOIL_SOURCE={ROOT}",
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DCMAKE_CXX_COMPILER_TARGET={target}",
        f"-DCMAKE_SYSROOT={libraries / target / 'sysroot'}",
        "-DCMAKE_FIND_ROOT_PATH=/",
        f"-DVOLK_INCLUDE_DIR={tmp_path}",
        *with_clang(gcc),
        "-DTREFOIL_COMPILERS=OFF",
        *only(set(backends) - {"cuda"}),
        *without("PkgConfig", "CUDAToolkit"),
    )
    assert "AArch64" in run("readelf", "--file-header", folder / "engine")

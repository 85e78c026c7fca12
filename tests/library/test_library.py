"""libechelon and the Python package, installed and used as their users do. tests/package has the package's own tests."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from ctypes.util import find_library

import h5py
import pytest

from harness import MPI_SETTINGS, PROGRAM, ROOT, TIMEOUT, finish, launcher
from support import mocks

BUILD = PROGRAM.parent
pytestmark = pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="not run from a build folder")


def configured(name):
    cache = BUILD / "CMakeCache.txt"
    found = cache.exists() and re.search(rf"^{name}:\w+=(.*)", cache.read_text(), re.M)
    return found[1] if found else ""


FLAGS = configured("CMAKE_C_FLAGS")  # a library with sanitizers needs them in its caller
needs_plain_build = pytest.mark.skipif("-fsanitize" in FLAGS, reason="only C programs get the sanitizers")
needs_mpi4py = pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")


def run(*command, cwd, timeout=TIMEOUT, **variables):
    """Gives all that it printed."""
    env = {**MPI_SETTINGS, **os.environ, **{name: str(value) for name, value in variables.items()}}
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, env=env, text=True, stdin=subprocess.DEVNULL,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output, _ = finish(process, timeout)
    assert process.returncode == 0, f"{command}\n{output}"
    return output


@pytest.fixture
def prefix(tmp_path):
    """An installed copy, moved since."""
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first", cwd=tmp_path)
    return (tmp_path / "first").rename(tmp_path / "prefix")


def shell(script, prefix, cwd):
    folders = [str(path.parent) for path in prefix.rglob("echelon.pc")] + [os.environ.get("PKG_CONFIG_PATH", "")]
    return run("bash", "-ec", script, cwd=cwd, PKG_CONFIG_PATH=":".join(folders), OMPI_MCA_rmaps_base_oversubscribe=1,
               PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def test_the_header_is_all_that_it_exports(prefix):
    header = (prefix / "include/echelon.h").read_text()
    declared = set(re.findall(r"^(?:echelon_status |void |const char \*)(\w+)\(", header, re.M))
    library, = prefix.rglob("libechelon.so.0")
    assert {line.split()[-1] for line in run("nm", "-D", "--defined-only", library, cwd=prefix).splitlines()} == declared
    assert set(re.findall(r"(echelon_\w+)\(.*?bind", (prefix / "include/echelon/echelon.f90").read_text(), re.S)) == declared
    run("cc", "-std=c99", "-pedantic-errors", "-fsyntax-only", "include/echelon.h", cwd=prefix)


@pytest.mark.sanitized
def test_it_leaves_the_process_as_it_was_and_prints_nothing(prefix, tmp_path):
    hdf5 = "$(pkg-config --cflags --libs hdf5)"
    shell(f"cc {FLAGS} -D_GNU_SOURCE {ROOT}/tests/library/guest.c $(pkg-config --cflags --libs echelon) {hdf5} -lm -o guest",
          prefix, tmp_path)
    assert run("./guest", cwd=tmp_path) == ""
    with h5py.File(tmp_path / "own.h5") as file:
        assert list(file) == ["written"]


@needs_plain_build
def test_a_transform_that_ctrl_c_abandons_spoils_no_later_call(tmp_path):
    script = """if True:
        import os, signal, threading, time, pathlib, numpy as np, pytest, echelon
        def interrupt():
            while not os.path.exists("held"):
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.random.default_rng(0).standard_normal((32, 16))
        for hold in map(pathlib.Path, ("hold-compile", "hold-launch")):
            hold.touch()
            threading.Thread(target=interrupt, daemon=True).start()
            with pytest.raises(KeyboardInterrupt):
                echelon.dft(x)
            threading.Timer(0.3, hold.unlink).start()
            assert np.allclose(echelon.dft(x), np.fft.fft(x)) and not hold.exists()
            os.remove("held")
    """
    assert run(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=BUILD / "python", **mocks.long_calls()) == ""


@needs_plain_build
@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_the_manuals_c_and_fortran_work_as_typed(prefix, tmp_path):
    for name, language in (("two.c", "c"), ("rows.f90", "fortran")):
        (tmp_path / name).write_text(blocks("library.md", language)[0])
    output = shell("".join(blocks("library.md", "sh")), prefix, tmp_path)
    assert "x = 1 2" in output and output.count("x =  0.50") == 2


@needs_plain_build
@needs_mpi4py
def test_the_manuals_python_works_as_typed(tmp_path):
    (tmp_path / "inputs").symlink_to(ROOT / "inputs")
    for page in ("python.md", "scipy.md"):
        *alone, on_ranks = blocks(page, "python")
        run(sys.executable, "-c", "".join(alone), cwd=tmp_path, PYTHONPATH=BUILD / "python")
        run(*launcher(2), sys.executable, "-c", on_ranks, cwd=tmp_path, PYTHONPATH=BUILD / "python")


@needs_plain_build
@needs_mpi4py
def test_scipys_functions_on_three_ranks(tmp_path):
    output = run(*launcher(3), sys.executable, "-m", "mpi4py", ROOT / "tests/library/linalg_ranks.py", cwd=tmp_path,
                 PYTHONPATH=BUILD / "python")
    assert output.count("passed") == 3


@needs_plain_build
@needs_mpi4py
def test_layouts_and_communicators_on_one_to_five_ranks(tmp_path):
    output = run(*launcher(5), sys.executable, "-m", "mpi4py", ROOT / "tests/library/ranks.py", cwd=tmp_path,
                 PYTHONPATH=BUILD / "python")
    assert output.count("passed") == 5


@needs_plain_build
@needs_mpi4py
def test_ranks_that_disagree_all_get_the_same_error(tmp_path):
    output = run(*launcher(3), sys.executable, "-m", "mpi4py", ROOT / "tests/library/disagreements.py", cwd=tmp_path,
                 PYTHONPATH=BUILD / "python")
    assert output.count("passed") == 3


@needs_plain_build
@needs_mpi4py
def test_a_rank_that_fails_in_its_own_code_is_not_held_by_its_context(tmp_path):
    script = """if True:
        import echelon
        from mpi4py import MPI
        with echelon.Context(MPI.COMM_WORLD):
            assert MPI.COMM_WORLD.rank == 0, "its own failure"
            MPI.COMM_WORLD.Barrier()
    """
    with pytest.raises(AssertionError, match="AssertionError: its own failure"):
        run(*launcher(2), sys.executable, "-m", "mpi4py", "-c", script, cwd=tmp_path, PYTHONPATH=BUILD / "python")


@needs_plain_build
def test_pandas_objects_are_matched_by_their_labels(tmp_path):
    run(sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", ROOT / "tests/library/frames.py",
        cwd=tmp_path, PYTHONPATH=BUILD / "python")


@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="needs mypy")
def test_a_type_checker_accepts_a_users_script(tmp_path):
    shutil.copy(ROOT / "tests/package/typed_script.py", tmp_path)
    run(sys.executable, "-m", "mypy", "--strict", "--enable-incomplete-feature=Unpack", "typed_script.py", cwd=tmp_path,
        PYTHONPATH=BUILD / "python")


def commit_a_copy(source):
    source.mkdir()
    for name in ("CMakeLists.txt", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, source)
    for name in ("cmake", "docs", "examples", "include", "inputs", "jobs", "kernels", "python", "slurm", "src", "tools"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    run("bash", "-ec", "git init -q; git add .; git -c user.name=test -c user.email=test commit -qm copy", cwd=source)


def settings_for_ccache(folder):
    """Makes pip's builds under `folder` issue this build's compile commands, so that ccache, if it was used, has them."""
    names = "CMAKE_C_COMPILER", "CMAKE_C_COMPILER_LAUNCHER", "ECHELON_STRICT"
    return {"CMAKE_ARGS": " ".join(f"-D{name}={configured(name)}" for name in names),
            "SKBUILD_BUILD_DIR": "build", "CCACHE_BASEDIR": folder, "TMPDIR": folder}


def check_examples(prefix, folder):
    run("cmake", "-S", prefix / "share/echelon/examples", "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", cwd=prefix)
    run("cmake", "--build", folder, cwd=folder)
    for ranks in (1, 4):
        assert run(*launcher(ranks), "./solve", cwd=folder).count(" 0 of 200 entries wrong") == ranks
        assert run(*launcher(ranks), "./factor", cwd=folder).count("error ") == ranks
    for ranks, grid in ((1, "1 x 1"), (3, "1 x 3"), (4, "2 x 2")):
        output = run(*launcher(ranks), "./block_cyclic", cwd=folder)
        assert output == f"{grid} grid: 0 entries wrong\n0 differ from pdgesv's\n"


@needs_plain_build
@needs_mpi4py
@pytest.mark.skipif(not all([*map(shutil.which, ("gfortran", "git")), *map(importlib.util.find_spec, ("pip", "ensurepip")),
                             find_library("scalapack") or find_library("scalapack-openmpi")]),
                    reason="needs gfortran, git, pip, venv and ScaLAPACK")
def test_an_sdist_a_wheel_a_git_url_and_an_installed_copy_outlive_the_source(tmp_path):
    """One test, so that the wheel's build serves the installed copy too."""
    checkout, prefix = tmp_path / "checkout", tmp_path / "prefix"
    bare, full = (tmp_path / name / "bin/python" for name in ("bare", "full"))
    run(sys.executable, "-m", "venv", "bare", cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "full", cwd=tmp_path)
    if subprocess.run([bare, "-m", "pip", "install", "--retries", "1", "--no-compile", "pytest", "build"]).returncode:
        pytest.skip("pip reaches no package index")
    commit_a_copy(checkout)
    version = run(PROGRAM, "--version", cwd=tmp_path).split()[1]
    run(bare, "-m", "build", "--sdist", "--outdir", tmp_path, checkout, cwd=tmp_path)
    source = tmp_path / f"echelon_linalg-{version}"
    shutil.unpack_archive(f"{source}.tar.gz", tmp_path)

    like_this_build = {**settings_for_ccache(tmp_path), "timeout": 4 * TIMEOUT}
    run(bare, "-m", "pip", "wheel", "--no-deps", source, cwd=tmp_path, **like_this_build)
    run("cmake", "--build", source / "build", cwd=tmp_path, **like_this_build)
    run("cmake", "--install", source / "build", "--prefix", prefix, cwd=tmp_path)
    run(bare, "-m", "pip", "install", "--no-compile", *tmp_path.glob(f"echelon_linalg-{version}-*.whl"), cwd=tmp_path)
    run(full, "-m", "pip", "install", f"git+{checkout.as_uri()}", cwd=tmp_path, **like_this_build)
    shutil.rmtree(source)
    shutil.rmtree(checkout)

    check_examples(prefix, tmp_path)
    tests = shutil.copytree(ROOT / "tests/package", tmp_path / "elsewhere")
    run(bare, "-c", "import importlib.util; assert not any(map(importlib.util.find_spec, ['mpi4py', 'pandas']))", cwd=tests)
    script = "import echelon, importlib.metadata as m; print(echelon.__version__, m.version('echelon-linalg'))"
    assert run(bare, "-c", script, cwd=tests).split() == [version, version]
    run(bare, "-m", "pytest", "-q", cwd=tests, timeout=4 * TIMEOUT)
    run(full, "-m", "pytest", "-q", "-k", "not thousand", cwd=tests, timeout=4 * TIMEOUT)
    run(bare, "typed_script.py", cwd=tests)
    run(*launcher(2), full, "-c", blocks("python.md", "python")[-1], cwd=tests)

"""libechelon_scalapack.so. The scripts beside this file are its callers."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ALL_CASES, MPI_SETTINGS, PROGRAM, ROOT, TIMEOUT, costly
from support import mocks
from support.scalapack import LIBRARY, TAKE_ALL, TESTERS, outcomes, run, run_tester

HERE = Path(__file__).parent
CACHE = PROGRAM.parent / "CMakeCache.txt"
pytestmark = pytest.mark.skipif(not (LIBRARY.exists() and CACHE.exists()), reason="needs a build folder, with ScaLAPACK")


def configured(name):
    found = CACHE.exists() and re.search(rf"^{name}:\w+=(.*)", CACHE.read_text(), re.M)
    return found[1] if found else ""


FLAGS = configured("CMAKE_C_FLAGS")  # a library with sanitizers needs them in its caller
needs_plain_build = pytest.mark.skipif("-fsanitize" in FLAGS, reason="only C programs get the sanitizers")
needs_mpi4py = pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")


def run_script(ranks, folder, script, *arguments, others=(), **variables):
    variables = {**TAKE_ALL, "LD_PRELOAD": " ".join(map(str, (LIBRARY, *others))), "PYTHONDONTWRITEBYTECODE": 1,
                 "SCALAPACK_LIBRARY": configured("SCALAPACK_LIBRARY"), "GFORTRAN_UNBUFFERED_PRECONNECTED": "y", **variables}
    printed, _ = run(ranks, [sys.executable, "-m", "mpi4py", HERE / script, *arguments], folder, variables, TIMEOUT * (1 + 4 * ALL_CASES))
    assert printed.count("passed") == ranks


@needs_plain_build
@needs_mpi4py
@pytest.mark.parametrize("count, seed", [(48, 0), *costly((960, 48))])
def test_every_routine_and_type_on_random_grids_and_layouts(tmp_path, count, seed):
    run_script(5, tmp_path, "conventions.py", count, seed)


@needs_plain_build
@needs_mpi4py
@pytest.mark.parametrize("count", [5, *costly(96)])
def test_ranks_on_nodes_of_their_own_all_compute(tmp_path, count):
    run_script(5, tmp_path, "conventions.py", count, 12, others=[mocks.library("machine")], MOCK_OWN_NODES=1)


@needs_plain_build
@needs_mpi4py
def test_what_is_passed_on_and_what_is_left_alone(tmp_path):
    run_script(4, tmp_path, "fallbacks.py")


@needs_plain_build
@needs_mpi4py
def test_one_rank_computes_for_each_card(tmp_path):
    run_script(4, tmp_path, "election.py", others=[mocks.library("card")], MOCK_CARD="discrete", POCL_WORK_GROUP_METHOD="loops")


@needs_plain_build
@pytest.mark.skipif(not TESTERS, reason="needs scalapack-mpi-test")
def test_debians_tester_of_inverses(tmp_path):
    passed, failed, log = run_tester("xdinv", tmp_path, TAKE_ALL)
    taken, reasons = outcomes(log)
    assert passed >= 320 and failed == 0 and not reasons
    assert all(taken[routine] >= 64 for routine in ("pdgetrf", "pdgetri", "pdpotrf", "pdpotri", "pdgemm"))


@pytest.mark.sanitized
def test_the_benchmarks_caller_on_two_computing_ranks(tmp_path):
    """It checks its solution and its eigenpairs. BLACS never frees all that it has."""
    subprocess.run(["mpicc", *FLAGS.split(), ROOT / "tests/bench/scalapack_caller.c", "-o", tmp_path / "caller", LIBRARY,
                    configured("SCALAPACK_LIBRARY"), "-lm", f"-Wl,-rpath,{LIBRARY.parent}"], check=True)
    routines = "pdgesv", "pdgetrs", "pdgetri", "pdpotrf", "pdgemm", "pdsyevd"
    variables = {**TAKE_ALL, "LD_PRELOAD": "", "ECHELON_SCALAPACK_DEVICE": "0,0", "ECHELON_WINDOW": "off",
                 "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"}
    _, log = run(3, ["./caller", 1, *(f"{routine}:37:5" for routine in routines)], tmp_path, variables)
    assert outcomes(log)[0] == dict.fromkeys(routines, 1)


def test_it_exports_the_routines_and_nothing_else():
    names = [f"p{prefix}{name}_" for prefix in "sdcz" for name in "gesv getrf getrs getri posv potrf potrs potri gemm gesvd".split()]
    names += [f"p{start}ev{end}_" for start in ("ssy", "dsy", "che", "zhe") for end in ("", "d")]
    listed = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    assert sorted(line.split()[-1] for line in listed.splitlines()) == sorted(names)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """The folder in which the manual's commands have run, against an installed copy that has moved, and what they printed."""
    if "-fsanitize" in FLAGS:
        pytest.skip("the manual's commands have no sanitizers")
    folder = tmp_path_factory.mktemp("linked")
    typed, = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/scalapack.md").read_text(), re.M | re.S)
    script = f"""
        cmake --install {PROGRAM.parent} --prefix first; mv first prefix; ln -s prefix/share/echelon/examples
        export PKG_CONFIG_PATH=$(dirname $(find $PWD/prefix -name echelon-scalapack.pc))
        {typed}
        cmake -S examples -B built -DCMAKE_PREFIX_PATH=$PWD/prefix; cmake --build built --target relinked
        mpirun -n 1 built/relinked
    """
    env = {**MPI_SETTINGS, **os.environ, "OMPI_MCA_rmaps_base_oversubscribe": "1",
           "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, text=True, capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return folder, done


def test_each_way_of_linking_has_the_call_taken(linked):
    _, done = linked
    assert done.stdout.count("info 0, x = 1.000000 ... 1.000000") == outcomes(done.stderr)[0]["pdgesv"] == 3


def test_a_machine_without_opencl_runs_scalapack(linked, tmp_path):
    variables = {**TAKE_ALL, "OCL_ICD_VENDORS": f"{tmp_path}/", "OCL_ICD_FILENAMES": ""}
    printed, log = run(3, [linked[0] / "unchanged"], tmp_path, variables)
    assert "x = 1.000000 ... 1.000000" in printed
    assert re.fullmatch(r"echelon: pdgesv 500 x 500 passed on: no OpenCL device.*\n", log)

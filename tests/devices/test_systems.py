"""Other people's machines, on mocks: control groups, Lustre, shared and integrated cards, and the platforms refused."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

import harness
import oracle
from harness import NATIVE, ROOT, warnings_of
from support import mocks

MIB = 2**20
# The cpu family's kernels are quick to compile, and these tests are not about the kernels.
ON_MOCK = "--device gpu --kernels cpu"


def control_groups(folder, membership, files):
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{at}": files[at] for at in files}}.items():
        (folder / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "root" / name).write_text(f"{text}\n")
    return mocks.machine(MOCK_ROOT=folder / "root")


def first_version(group):
    """1024 MiB, of which 100 are taken by processes and 524 by shared memory; and one core."""
    return "5:cpuset:/other\n4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n0::/", {
        f"memory{group}/memory.stat": f"rss 1\nshmem 1\nhierarchical_memory_limit {1024 * MIB}\n"
                                      f"total_cache {700 * MIB}\ntotal_rss {100 * MIB}\ntotal_shmem {524 * MIB}",
        f"cpu{group}/cpu.cfs_quota_us": 50000, f"cpu{group}/cpu.cfs_period_us": 50000}


SECOND_VERSION = "0::/job/step", {"job/memory.max": 1024 * MIB, "job/step/memory.max": "max", "job/cpu.max": "50000 50000",
                                  "job/memory.stat": f"anon {100 * MIB}\nfile {700 * MIB}\nshmem {524 * MIB}"}


@pytest.mark.parametrize("groups", [first_version(""), first_version("/docker/1f"), SECOND_VERSION],
                         ids=["v1 in a container", "v1", "v2"])
def test_a_control_groups_limits_are_honoured(echelon, groups):
    settings = {"ranks": 1, "env": control_groups(echelon.folder, *groups)}
    listed = echelon("devices --device cpu", **settings).stdout
    assert " 1.00 GiB" in listed and "1 core)" in listed
    refusal = echelon("rref gen:random:8000 --device cpu", expect=5, **settings).stderr
    assert f"can give it {300 / 1024:.4g} GiB" in refusal  # a quarter of the 400 MiB is kept back


def test_a_control_group_without_limits_limits_nothing(echelon):
    env = control_groups(echelon.folder, first_version("")[0], {
        "memory/memory.stat": "hierarchical_memory_limit 9223372036854771712\ntotal_rss 1",
        "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert f"{len(os.sched_getaffinity(0))} core" in echelon("devices --device cpu", ranks=1, env=env).stdout
    echelon("generate random 2000 --device cpu", env=env)


SPILLED = f"lu gen:random:600 --device-memory 1500K --scratch scratch {NATIVE}"  # it keeps 2.8 MiB there


def test_scratch_files_do_without_lustres_fallocate(echelon):
    report = echelon(f"{SPILLED} -o lu.h5", env=mocks.machine(MOCK_LUSTRE_MIB=100)).report
    assert report["home"] == "disk" and report["check"]["passed"]


def test_shared_scratch_must_hold_every_nodes_part(echelon):
    def on_disks_of_their_own(count):
        return [*harness.launcher(count), "sh", "-c", 'mkdir $$ && cd $$ && exec "$@"', "sh"]

    settings = {"ranks": 2, "env": mocks.machine(MOCK_LUSTRE_MIB=2, MOCK_OWN_NODES=1), "report": False}
    assert re.search(r"not enough scratch space: the job needs 2\.[78]", echelon(SPILLED, expect=5, **settings).stderr)
    assert not list((echelon.folder / "scratch").iterdir())
    assert "slabs" in harness.Echelon(echelon.folder, on_disks_of_their_own)(SPILLED, **settings).stdout


def test_an_integrated_gpus_memory_is_the_hosts(echelon):
    def run(card, command, **settings):
        env = mocks.card(echelon.folder, card, SLURM_MEM_PER_NODE=500)
        return echelon(f"{command} {ON_MOCK}", ranks=1, env=env, **settings)

    assert "whose host can give it" in run("integrated", "rref gen:random:8000", expect=5).stderr
    ramp = "generate ramp 60000000"  # 458 MiB
    assert run("discrete", ramp).report["slabs"] == 1
    shared = run("integrated", ramp).report
    assert shared["slabs"] > 1 and shared["devices"][0]["peak_bytes"] < 250 * MIB


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_card_that_another_job_uses_gets_less(echelon, ranks):
    a, b = oracle.random_matrix((1100, 1100), "float64"), oracle.random_matrix((1100, 2), "float64")
    steps = [f"convert {echelon.save('a.h5', a)} --keep A --device-memory 3M --block 32",
             f"solve kept:A {echelon.save('b.h5', b)} -o x.h5 --block 32", "rref a.h5"]
    env = mocks.card(echelon.folder, "discrete", MOCK_FREE_MIB=7 if ranks == 1 else 4.5)
    _, solved, refused = echelon.batch(steps, ON_MOCK, keep_going=True, ranks=ranks, env=env)
    assert solved["exit_code"] == 0, solved["message"]
    assert solved["slabs"] > 1 and oracle.solve_ratio(a, echelon.load("x.h5", "X"), b) < oracle.SOLVE_LIMIT
    assert ["began again with --device-memory" in warning for warning in warnings_of(solved)] == [True]
    assert refused["exit_code"] == 5 and "if another job uses the device" in refused["message"]
    assert "cannot go in slabs" in refused["message"]


def test_a_card_gives_strided_rows_up_to_its_buffers_end(echelon):
    """The first rank's last block is whole, and the short one after it ends the buffer of the products."""
    a, b = oracle.with_condition(131, 10, "float64", definite=True), oracle.random_matrix((131, 2), "float64")
    echelon(f"solve {echelon.save('a.h5', a)} {echelon.save('b.h5', b)} --spd --block 17 -o x.h5 {ON_MOCK}",
            ranks=2, env=mocks.card(echelon.folder, "discrete"))
    assert oracle.solve_ratio(a, echelon.load("x.h5", "X"), b) < oracle.SOLVE_LIMIT


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_card_that_runs_out_during_the_write_gets_less(echelon, ranks):
    """Without a check, the first pass over these slabs is the one that writes them."""
    points = np.linspace(0, 3, 1400)
    env = mocks.card(echelon.folder, "discrete", MOCK_FREE_MIB=3)
    run = echelon(f"kernel exponential {echelon.save('p.h5', points)} --verify off --device-memory 6M --block 32 -o K.h5 {ON_MOCK}",
                  ranks=ranks, env=env)
    assert ["began again with --device-memory" in warning for warning in warnings_of(run.report)] == [True]
    np.testing.assert_allclose(echelon.load("K.h5", "K"), np.exp(-abs(points[:, None] - points)), rtol=1e-13)
    assert [path.name for path in echelon.folder.glob("*K.h5*")] == ["K.h5"]


@pytest.mark.parametrize("arithmetic, kernel, side, launches", [("native", "multiply_packed", 1100, 2),
                                                                ("integer", "multiply_residues", 300, 3)])
def test_a_long_product_is_several_launches(echelon, arithmetic, kernel, side, launches):
    """On one compute unit, a launch of a portable kernel takes 2^30 operations. The first run proves the kernels."""
    a, b = oracle.random_matrix((side, 512), "float64"), oracle.random_matrix((512, side), "float64")
    options = f"--block 512 --device cpu --kernels gpu --arithmetic {arithmetic}"
    settings = {"ranks": 1, "env": {"POCL_MAX_PTHREAD_COUNT": 1, "ECHELON_CACHE_DIR": "cache"}}
    echelon(f"gram {echelon.save('a.h5', a)} -o g.h5 {options}", **settings)
    echelon(f"multiply a.h5 {echelon.save('b.h5', b)} -o c.h5 --trace trace.json {options}", **settings)
    spans = json.loads((echelon.folder / "trace.json").read_text())["traceEvents"]
    assert [span["name"] for span in spans].count(kernel) == launches
    assert np.allclose(echelon.load("c.h5", "C"), a @ b, rtol=0, atol=1e-11)
    assert np.allclose(echelon.load("g.h5", "G"), a @ a.T, rtol=0, atol=1e-11)


@pytest.mark.parametrize("header, need", [
    ("#undef __linux__", "needs Linux"), ("#include <features.h>\n#undef __GLIBC__", "needs the GNU C library"),
    ("#undef __BYTE_ORDER__\n#define __BYTE_ORDER__ __ORDER_BIG_ENDIAN__", "little-endian"),
    ("#undef __LDBL_MAX_EXP__\n#define __LDBL_MAX_EXP__ 1024", "needs a long double")])
def test_a_platform_that_cannot_serve_is_refused_by_cmake(tmp_path, header, need):
    (tmp_path / "other.h").write_text(f"#include <stdint.h>\n{header}\n")
    run = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_REQUIRED_FLAGS=-include {tmp_path}/other.h"],
                         capture_output=True, text=True)
    assert run.returncode != 0 and need in " ".join(run.stderr.split())

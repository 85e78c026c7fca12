"""Choosing devices, sharing out cores, and starting under the wrong launcher."""

import os
import re

import numpy as np
import pytest

import harness
from support import mocks

CORES = sorted(os.sched_getaffinity(0))
COMMAND = "generate identity 2"
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def cores_by_rank(run):
    return [int(count) for count in re.findall(r"rank \d+ on .* (\d+) cores?\)", run.stdout)]


@needs_two_cores
def test_ranks_on_one_cpu_share_out_its_cores(echelon):
    two = {"preexec_fn": lambda: os.sched_setaffinity(0, CORES[:2])}
    assert cores_by_rank(echelon("devices --device cpu", ranks=1, **two)) == [2]
    assert cores_by_rank(echelon("devices --device cpu", ranks=2, **two)) == [1, 1]


@needs_two_cores
def test_binding_a_lone_rank_to_one_core_draws_a_warning(echelon):
    bound = echelon(f"{COMMAND} --device cpu", ranks=1, preexec_fn=lambda: os.sched_setaffinity(0, CORES[:1]))
    assert any("--bind-to none" in warning for warning in bound.report["warnings"])


def test_a_list_of_devices_is_assigned_in_turn(echelon):
    two_devices = {"POCL_DEVICES": "basic pthread"}
    listed = echelon("devices --device 1,0", ranks=3, env=two_devices).stdout
    assert re.findall(r"rank \d+ on .*: device (\d+)", listed) == ["1", "0", "1"]


@pytest.mark.parametrize("options, remedy", [("--device 99", "echelon devices"),
                                             ("--device cpu --kernels tensor", "compute capability 9.0")])
def test_a_choice_that_cannot_be_met_is_refused(echelon, options, remedy):
    assert echelon(f"{COMMAND} {options}", ranks=2, expect=5).stderr.count(remedy) == 1


def test_an_unusable_kernel_cache_is_named(echelon):
    (echelon.folder / "file").touch()
    run = echelon(f"{COMMAND} --device cpu", env={"POCL_CACHE_DIR": echelon.folder / "file" / "cache"}, expect=5)
    assert "POCL_CACHE_DIR" in run.stderr


def test_a_failed_build_shows_the_compilers_words(echelon):
    run = echelon(COMMAND, env={"ECHELON_KERNEL_OPTIONS": "-Dconjugate=42"}, expect=5)
    assert re.search(r"(?s)compiler said.*error.*expected", run.report["message"])


@pytest.mark.parametrize("variables", [{"PMI_SIZE": 4, "PMI_RANK": 0}, {"SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 0}])
def test_a_launcher_of_another_mpi_is_explained(tmp_path, variables):
    run = harness.Echelon(tmp_path)(f"{COMMAND} -o a.h5", ranks=1, env=variables, expect=2, report=False)
    assert "launcher does not match" in run.stderr and "4 processes" in run.stderr
    assert not list(tmp_path.iterdir())


MI300, IRIS, ARC = "MI300,0x1002,131072,1,0", "Iris,0x8086,8192,0,1", "Arc,0x8086,16384,0,0"


def devices_by_rank(run):
    return [int(index) for index in re.findall(r"rank \d+ on .*: device (\d+)", run.stdout)]


def test_amd_cards_at_one_bus_address_are_told_apart(echelon):
    def launch(count):
        return [*harness.launcher(count), "sh", "-c", 'ROCR_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]

    node, one_card = mocks.gpus(echelon.folder, MI300, MI300), mocks.gpus(echelon.folder, MI300)
    run = echelon("devices", ranks=2, env=node)
    assert devices_by_rank(run) == [0, 1] and "share one GPU" not in run.stderr
    assert "share one GPU" not in harness.Echelon(echelon.folder, launch)("devices", ranks=2, env=one_card).stderr
    assert "2 ranks share one GPU" in echelon("devices", ranks=2, env=one_card).stderr


def test_only_the_largest_gpu_and_its_twins_are_assigned(echelon):
    cards = ["MI300,0x1002,2048,1,0", MI300, "MI250,0x1002,131072,1,0", "MI300,0x1002,130000,1,0"]
    assert devices_by_rank(echelon("devices", ranks=3, env=mocks.gpus(echelon.folder, *cards))) == [1, 3, 1]


@pytest.mark.parametrize("card", [IRIS, ARC])
def test_a_gpu_without_double_precision_serves_only_single(echelon, card):
    """The mock cannot be opened, so a run that takes it fails, and names it."""
    settings = {"ranks": 1, "env": mocks.gpus(echelon.folder, card)}
    double, single = (echelon.save(f"{dtype}.h5", np.eye(2, dtype=dtype)) for dtype in ("float64", "float32"))
    choice = "--device auto --kernels auto"
    assert echelon(f"convert {double} {choice}", **settings).report["devices"][0]["path"] == "cpu"
    echelon.batch([f"convert {single}", f"convert {double}"], choice, **settings)
    (echelon.folder / "a.job").write_text(f"convert {double}\n")
    for command in (f"convert {single}", f"convert {double} --type complex64", "run a.job --type float32"):
        assert card.split(",")[0] in echelon(f"{command} {choice}", expect=5, **settings).stderr

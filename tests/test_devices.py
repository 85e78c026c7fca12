"""Choosing devices, sharing out cores, and starting under the wrong launcher."""

import os
import re

import harness
import pytest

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


def test_a_list_of_devices_is_dealt_out_in_turn(echelon):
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

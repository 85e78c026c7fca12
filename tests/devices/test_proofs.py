"""The kernels' proofs, the measured rates, and their cache: on PoCL, where a mock breaks kernels or plays a card."""

import json

import numpy as np
import pytest

import harness
import oracle
from harness import costly, warnings_of
from support import mocks

LU = "lu gen:random:40"


def on_mock(echelon, card=None, skipped=(), **variables):
    """The settings of a run with a cache of this test's own."""
    defaults = {"ECHELON_CACHE_DIR": echelon.folder / "cache", "MOCK_SKIPPED": "".join(f"{name}," for name in skipped),
                "POCL_WORK_GROUP_METHOD": "loops", "POCL_MAX_PTHREAD_COUNT": 2, "ECHELON_PREFER_INTEGER": None}
    return {"env": mocks.card(echelon.folder, card, **{**defaults, **variables}), "ranks": 1}


def paths(report):
    return [device["path"] for device in report["devices"]]


@pytest.mark.parametrize("kernel, problem", [
    ("multiply_packed", "product"), ("multiply_in_place", "product"), ("narrow_substitution", "triangular solve"),
    ("substitute", "triangular solve"), ("few_vectors_update", "triangular solve"),
    ("factor_triangle", "Cholesky factor"), ("pivot_column", "pivot search")])
def test_with_no_right_family_left_a_run_ends(echelon, kernel, problem):
    run = echelon(f"{LU} --kernels gpu -o lu.h5", expect=5, **on_mock(echelon, "discrete", [kernel]))
    assert "no others are left" in run.stderr and f"a known float64 {problem} came out wrong" in run.stderr
    assert "lu.h5" not in echelon.files() and not list(echelon.folder.glob("cache/*"))


@pytest.mark.parametrize("command", ["multiply gen:random:9 gen:random:9", "eigen gen:spd:30 --count 2 --max-iterations 1000"])
def test_products_are_proved_wherever_they_are_used(echelon, command):
    run = echelon(f"{command} --kernels gpu", expect=5, **on_mock(echelon, "discrete", ["multiply_packed"]))
    assert "failed their proof" in run.stderr


def test_a_family_that_fails_on_one_rank_is_passed_over_on_all(echelon):
    def breaking_the_second(count):
        return [*harness.launcher(count), "sh", "-c",
                '[ $OMPI_COMM_WORLD_RANK = 0 ] || export MOCK_SKIPPED=pivot_leaf, ECHELON_CACHE_DIR=other; exec "$@"', "sh"]

    a = oracle.random_matrix((70, 70), "float64")
    settings = {**on_mock(echelon), "ranks": 2}
    steps = [f"lu {echelon.save('a.h5', a)} --block 8 -o lu.h5", LU]
    first, second = harness.Echelon(echelon.folder, breaking_the_second).batch(steps, "--device cpu", **settings)
    assert paths(first) == paths(second) == ["gpu", "gpu"] and not warnings_of(second)
    assert ["cpu family's kernels failed" in text and "pivot search" in text for text in warnings_of(first)] == [True]
    factors = oracle.split_lu(echelon.load("lu.h5", "LU"))
    assert oracle.product_ratio(a[echelon.load("lu.h5", "permutation")], *factors) < oracle.LIMIT


@pytest.mark.parametrize("kernel, first, second", [("form_pairs", "cpu", "gpu"), *costly(("form_small_tiles", "gpu", "cpu"))])
def test_eigh_takes_the_program_of_the_family_that_replaces_another(echelon, kernel, first, second):
    a = oracle.random_matrix((70, 70), "float64")
    settings = on_mock(echelon, skipped=[kernel], POCL_WORK_GROUP_METHOD=None)
    report = echelon(f"eigh {echelon.save('a.h5', a + a.T)} --values-only --device cpu --kernels {first} -o e.h5", **settings).report
    assert paths(report) == [second] and [f"{first} family's kernels failed" in text for text in warnings_of(report)] == [True]
    np.testing.assert_allclose(echelon.load("e.h5", "eigenvalues"), np.linalg.eigvalsh(a + a.T), atol=1e-12)


def test_a_proof_is_made_once_for_each_build(echelon):
    def proves(options="", **variables):
        """Only the proof of `multiply` searches for pivots."""
        echelon(f"multiply gen:random:9 gen:random:9 --device cpu --trace trace.json --overwrite {options}",
                **on_mock(echelon, **{"POCL_WORK_GROUP_METHOD": None, **variables}))
        spans = json.loads((echelon.folder / "trace.json").read_text())["traceEvents"]
        return any(span["name"] == "pivot_leaf" for span in spans)

    assert proves() and not proves()
    (record,) = (echelon.folder / "cache").iterdir()
    text = record.read_text()
    for damaged in "", text[:-2], text.replace("driver", "Driver"):
        record.write_text(damaged)
        assert proves() and record.read_text() == text
    assert proves("--type float32") and proves(MOCK_DRIVER="2.0") and proves(POCL_VECTORIZER_REMARKS=0)
    (echelon.folder / "file").touch()
    assert proves(ECHELON_CACHE_DIR="file/cache") and not proves()


def test_a_cached_proof_does_not_vouch_for_other_options(echelon):
    echelon(f"{LU} --device cpu", **on_mock(echelon, POCL_WORK_GROUP_METHOD=None))
    settings = on_mock(echelon, POCL_WORK_GROUP_METHOD=None, ECHELON_KERNEL_OPTIONS="-Dconjugate=42")
    run = echelon(f"{LU} --device cpu", expect=5, **settings)
    assert "no others are left" in run.stderr and "do not build" in run.stderr


WIDE = "multiply gen:random:520x200 gen:random:200x520 --kernels auto"


def test_tuned_kernels_that_do_not_build_give_way_one_by_one(echelon):
    """The mock builds no PTX. The mma family's native kernels have none, and stay."""
    first, wide, forced = echelon.batch([f"{LU} --arithmetic auto", f"{WIDE} --arithmetic auto", f"{LU} --block 16 --arithmetic integer"],
                                        "--kernels auto", **on_mock(echelon, "9.0"))
    assert paths(first) == paths(wide) == paths(forced) == ["mma"]
    assert ["tensor family's kernels failed" in text for text in warnings_of(first)] == [True]
    assert ["mma family's integer kernels failed" in text for text in warnings_of(wide)] == [True]
    assert (wide["arithmetic"], forced["arithmetic"]) == ("native", "integer") and forced["check"]["passed"]


@pytest.mark.parametrize("slow, later_slow, arithmetic", [("multiply_packed", "multiply_residues", "integer"),
                                                          ("multiply_residues", "multiply_packed", "native")])
def test_the_first_measured_rates_decide(echelon, slow, later_slow, arithmetic):
    for kernel, ranks, name in (slow, 2, "first.npy"), (later_slow, 1, "later.npy"):
        settings = {**on_mock(echelon, "8.6", MOCK_SLOW=kernel), "ranks": ranks}
        assert echelon(f"{WIDE} --arithmetic auto -o {name}", **settings).report["arithmetic"] == arithmetic
    assert np.array_equal(np.load(echelon.folder / "first.npy"), np.load(echelon.folder / "later.npy"))


def test_without_a_cache_no_timing_decides(echelon):
    """The card's generation does: integers in double precision only, although here they are the slower."""
    (echelon.folder / "file").touch()
    settings = on_mock(echelon, "8.6", MOCK_SLOW="multiply_residues", ECHELON_CACHE_DIR="file/cache")
    reports = echelon.batch([f"{WIDE} --type float64", *costly(f"{WIDE} --type float32")], "--arithmetic auto --kernels auto", **settings)
    assert [report["arithmetic"] for report in reports] == ["integer", *costly("native")]
    assert not any(warnings_of(report) for report in reports)

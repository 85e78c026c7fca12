"""The numbers of `predict`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from campaigns import predict_campaign
from harness import ON_CPU, PREFER_INTEGER, costly, warnings_of
from support.prediction import DATASETS, assert_agrees, bordered, load, problem, save

# (observations, targets, regressors, block): one of each; as many terms as observations; ragged ends; more terms than a block.
SHAPES = [(1, 1, 0, 4), (3, 2, 2, 2), (37, 1, 1, 8), (70, 45, 0, 16), (131, 9, 40, 17)]


def tolerance(dtype):
    return 1e-11 if oracle.is_double(dtype) else 2e-3


@pytest.mark.parametrize("dtype, ranks, options", [
    ("float64", 2, ""), ("complex128", None, ""), ("float32", None, ""),
    *costly(("complex64", 3, ""), ("float64", None, "--kernels gpu"), ("complex64", None, "--kernels gpu"))])
def test_the_bordered_system(echelon, dtype, ranks, options):
    commands, rights = [], []
    for at, (n, targets, regressors, block) in enumerate(SHAPES):
        inputs = problem(n, targets, regressors, dtype)
        commands.append(f"predict {at}.h5:/k {save(echelon, at, inputs)} --variance 1 --block {block} --verify "
                        + ("full" if at % 2 else "probe"))
        rights.append(bordered(**inputs, variance=1))
    inputs = problem(40, 6, 0, dtype) | {"variance": np.arange(1, 7).astype(np.finfo(dtype).dtype)}
    mean = 2.5 + 1j if np.dtype(dtype).kind == "c" else 2.5
    commands.append(f"predict known.h5:/k {save(echelon, 'known', inputs)} --mean {str(mean).strip('()')} --repeat 2")
    rights.append(bordered(**inputs, mean=mean))
    reports = echelon.batch([f"{command} -o {at}.out.h5" for at, command in enumerate(commands)], options, ranks=ranks)
    for at, (report, right) in enumerate(zip(reports, rights)):
        assert_agrees(echelon, f"{at}.out.h5", report, right, tolerance(dtype))
        assert report["check"]["passed"] and 0 < report["result"]["rcond"] <= 1
        real = np.finfo(dtype).dtype
        assert [values.dtype for values in load(echelon, f"{at}.out.h5").values()] == [dtype, real, *[dtype] * 3, real]


@pytest.mark.sanitized
def test_every_form_of_K(echelon):
    """The observations' units differ, so K is scaled, and a kept factor lacks the scales."""
    inputs = problem(50, 7, 2, "complex128", noise=0)
    units, noise = 10.0 ** np.linspace(-1.5, 1.5, 50), np.linspace(0.1, 1, 50)
    bare = units[:, None] * inputs["k"] * units
    inputs.update(k=2 * bare + np.diag(noise + 0.5), c=units[:, None] * inputs["c"])
    rest = save(echelon, "in", inputs)
    for name, values in {"bare": bare, "half": np.tril(bare), "noise": noise}.items():
        echelon.save("in.h5", values, name)
    changes = "--scale 2 --shift 0.5 --add-diagonal in.h5:/noise"
    forms = ["in.h5:/k", f"in.h5:/bare {changes}", f"in.h5:/half --triangle lower {changes}", "upper.h5", "lower.h5",
             "kept:upper", "kept:lower", "kept:k"]
    reports = echelon.batch(["cholesky in.h5:/k -o upper.h5 --keep upper", "convert in.h5:/k --keep k",
                             "cholesky in.h5:/k --lower -o lower.h5 --keep lower",
                             *(f"predict {form} {rest} --variance 1 -o {at}.h5" for at, form in enumerate(forms))],
                            "--block 16")
    for at, report in enumerate(reports[3:]):
        assert_agrees(echelon, f"{at}.h5", report, bordered(**inputs, variance=1), 1e-9)


def test_what_is_not_asked_for_is_left_out(echelon):
    inputs = problem(20, 3, 0, "float64")
    save(echelon, "in", inputs)
    echelon.batch(["predict in.h5:/k in.h5:/y -o fit.h5", "predict in.h5:/k in.h5:/y -o weights.npy",
                   "predict in.h5:/k in.h5:/y --at in.h5:/c -o means.h5",
                   "predict in.h5:/k in.h5:/y --at in.h5:/c -o mean.npy",
                   "predict in.h5:/k in.h5:/y --at in.h5:/c --main effects -o effects.npy",
                   "predict in.h5:/k in.h5:/y --mean 0 --keep fit", "convert kept:fit:/weights -o simple.npy"])
    right = bordered(**inputs, variance=1)
    for name in "weights", "mean", "effects":
        assert_allclose(np.load(echelon.folder / f"{name}.npy"), right[name], atol=1e-12)
    assert_allclose(np.load(echelon.folder / "simple.npy"), np.linalg.solve(inputs["k"], inputs["y"]), atol=1e-12)
    for output, absent in ("fit.h5", "mean"), ("fit.h5", "effects"), ("means.h5", "variance"):
        with pytest.raises(KeyError):
            echelon.load(output, absent)


def kernel_job(echelon, n, targets):
    rng = np.random.default_rng(5)
    points, sites = rng.random((n, 2)), rng.random((targets, 2))
    y = 50 + np.sin(5 * points[:, 0]) + 0.1 * rng.standard_normal(n)
    for name, values in {"points": points, "sites": sites, "y": y}.items():
        np.save(echelon.folder / f"{name}.npy", values)
    right = bordered(oracle.covariance("matern32", points, points, 0.3) + 0.01 * np.eye(n), y,
                     oracle.covariance("matern32", points, sites, 0.3), 1, points, sites)
    steps = ["kernel matern32 points.npy --length 0.3 --keep K", "kernel matern32 points.npy sites.npy --length 0.3 --keep C"]
    return steps, "y.npy --at kept:C --variance 1 --trend points.npy --trend-at sites.npy", right


def test_equal_bits_on_any_ranks_and_in_slabs(echelon):
    steps, rest, right = kernel_job(echelon, 400, 700)
    for ranks in (1, 3, *costly(2, 4, 5)):
        small = f"--device-memory {(1100, 800, 800, 650, 600)[ranks - 1]}K"
        reports = echelon.batch([*steps, f"predict kept:K {rest} --shift 0.01 -o {ranks}.h5",
                                 f"predict kept:K {rest} --shift 0.01 {small} -o {ranks}.slabs.h5",
                                 "cholesky kept:K --shift 0.01 -o factor.h5",
                                 f"predict factor.h5 {rest} {small} -o {ranks}.stored.h5"], f"{ON_CPU} --block 16", ranks=ranks)
        assert_agrees(echelon, f"{ranks}.h5", reports[2], right, 1e-9)
        assert reports[2]["slabs"] == 1 < min(reports[3]["slabs"], reports[5]["slabs"])
        for output in f"{ranks}.h5", f"{ranks}.slabs.h5", f"{ranks}.stored.h5":
            for name in DATASETS:
                assert_array_equal(echelon.load(output, name), echelon.load("1.h5", name), f"{output} {name}")


@pytest.mark.costly
def test_integer_products(echelon):
    steps, rest, right = kernel_job(echelon, 300, 100)
    report = echelon.batch([*steps, f"predict kept:K {rest} --shift 0.01 -o out.h5"], "--block 64", env=PREFER_INTEGER)[2]
    assert report["arithmetic"] == "integer"
    assert_agrees(echelon, "out.h5", report, right, 1e-9)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_offsets_cost_no_digits(echelon, dtype):
    """The entries are short enough for the sums to be exact, so the results have the same bits."""
    inputs = problem(60, 8, 2, "float64")
    inputs.update({name: np.round(inputs[name] * 1024) / 1024 for name in ("y", "trend", "trend_at")})
    map_origin = np.array([500_000.0, 5_700_000])
    cases = {"plain": inputs, "raised": inputs | {"y": inputs["y"] + 1e9},
             "mapped": inputs | {name: inputs[name] + map_origin for name in ("trend", "trend_at")},
             "stamped": inputs | {name: (inputs[name] * 1024).astype("int64") + 1_760_000_000_000_000_000
                                  for name in ("trend", "trend_at")}}
    reports = echelon.batch([f"predict {name}.h5:/k {save(echelon, name, case)} --variance 1 -o {name}.out.h5"
                             for name, case in cases.items()], f"--type {dtype}")
    plain, raised, mapped, stamped = (load(echelon, f"{name}.out.h5") for name in cases)
    assert_agrees(echelon, "plain.out.h5", reports[0], bordered(**inputs, variance=1), tolerance(dtype))
    eps = np.finfo(dtype).eps
    for name in "variance", "effects", "weights":
        for other in raised, mapped, stamped:
            assert_array_equal(other[name], plain[name])
    assert_array_equal(raised["standard_errors"], plain["standard_errors"])
    assert_allclose(raised["mean"], plain["mean"].astype(float) + 1e9, eps)
    assert_allclose(raised["coefficients"], plain["coefficients"].astype(float) + [1e9, 0, 0], eps)
    assert reports[1]["result"] == reports[0]["result"]
    for other, unit in (mapped, 1), (stamped, 1024):
        assert_array_equal(other["mean"], plain["mean"])
        assert_array_equal(other["coefficients"][1:] * unit, plain["coefficients"][1:])
    assert_allclose(mapped["coefficients"][0], plain["coefficients"] @ np.r_[1, -map_origin], 4 * eps)
    assert not any(map(warnings_of, reports))


def test_a_quadratic_trend_in_map_coordinates(echelon):
    inputs = problem(80, 10, 0, "float64")
    east, north = np.random.default_rng(2).integers(-1000, 1000, (2, 90)).astype(float)

    def with_trend(x, y):
        trend = np.c_[x, y, x * x, x * y, y * y]
        return inputs | {"trend": trend[:80], "trend_at": trend[80:]}

    echelon(f"predict in.h5:/k {save(echelon, 'in', with_trend(east + 500_000, north + 5_700_000))} --variance 1 -o out.h5")
    right = bordered(**with_trend(east / 1000, north / 1000), variance=1)
    for name in "mean", "variance", "weights":
        assert_allclose(echelon.load("out.h5", name), right[name], atol=1e-9)


@pytest.mark.parametrize("dtype, exponent", [("float64", 480), ("float32", 50)])
def test_any_units(echelon, dtype, exponent):
    inputs = problem(30, 5, 1, dtype)
    right, commands = bordered(**inputs, variance=1), []
    units = 2.0 ** exponent, 2.0 ** -exponent
    for at, unit in enumerate(units):
        powers = {"k": 2, "c": 2, "y": 1, "trend": -1, "trend_at": -1}
        scaled = {name: (inputs[name].astype(float) * unit ** power).astype(dtype) for name, power in powers.items()}
        commands.append(f"predict {at}.h5:/k {save(echelon, at, scaled)} --variance {unit ** 2!r} -o {at}.out.h5")
    echelon.batch(commands)
    for at, unit in enumerate(units):
        powers = {"mean": 1, "variance": 2, "effects": 1, "weights": -1, "coefficients": [1, 2], "standard_errors": [1, 2]}
        for name, values in load(echelon, f"{at}.out.h5").items():
            assert_allclose(values / unit ** np.array(powers[name]), right[name], atol=tolerance(dtype))


def test_without_noise_the_observations_are_reproduced(echelon):
    inputs = problem(60, 1, 1, "float64", noise=0)
    inputs.update(c=inputs["k"], trend_at=inputs["trend"])
    flat = inputs | {"y": np.full(60, 0.1), "c": np.zeros((60, 60))}
    echelon.batch([f"predict {name}.h5:/k {save(echelon, name, case)} --variance 1 -o {name}.out.h5"
                   for name, case in {"in": inputs, "flat": flat}.items()])
    out, constant = load(echelon, "in.out.h5"), load(echelon, "flat.out.h5")
    assert_allclose(out["mean"], inputs["y"], atol=1e-9)
    assert out["variance"].min() == 0 and out["variance"].max() < 1e-12
    assert_array_equal(constant["mean"], 0.1)
    assert_array_equal(constant["weights"], 0)


def test_jitter(echelon):
    t = np.linspace(0, 1, 80)
    echelon.save("k.h5", np.exp(-np.subtract.outer(t, t) ** 2))
    echelon.save("y.h5", 100 + np.sin(t))
    refused, shifted = echelon.batch(["predict k.h5 y.h5", "predict k.h5 y.h5 --jitter --at k.h5 --variance 1 -o out.h5"],
                                     keep_going=True)
    assert refused["exit_code"] == 4 and "--jitter" in refused["message"]
    assert 0 < shifted["result"]["shift"] < 1e-8 and "--jitter added" in warnings_of(shifted)[-1]
    assert_allclose(echelon.load("out.h5", "mean"), 100 + np.sin(t), atol=1e-5)


@pytest.mark.parametrize("site, ranks", [(1, None), (2, None), (3, None), *costly((1, 3), (3, 3))])
def test_a_damaged_result_fails_its_check(echelon, site, ranks):
    """The sites are the weights, their products with the targets' covariances, and those whitened."""
    rest = save(echelon, "in", problem(70, 20, 1, "float64"))
    echelon(f"predict in.h5:/k {rest} --variance 1 --block 8 -o out.h5", ranks, expect=6,
            env={"ECHELON_INJECT": f"result:{site}:0"})
    assert echelon.files() == ["in.h5"]


def test_a_sample_of_the_campaign(echelon):
    """The last three have precise observations that lie far from the median of all."""
    numbers = [number for number in range(60) if number % 4 < 2 or costly(True)]
    assert list(predict_campaign.failures(echelon, [*numbers, 241, 445, 561])) == []


def test_the_last_use_of_a_kept_matrix(echelon):
    """It may give its memory to the factor, but not while it is the targets' covariances too."""
    inputs = problem(40, 1, 0, "float64")
    save(echelon, "in", inputs)
    reports = echelon.batch(["convert in.h5:/k --keep G", "predict kept:G in.h5:/y --shift 1 --at kept:G --variance 2 -o 0.h5",
                             "convert in.h5:/k --keep H",
                             "predict kept:H in.h5:/y --shift 1 --at in.h5:/k --variance 2 --verify full -o 1.h5"])
    for at in 0, 1:
        assert_agrees(echelon, f"{at}.h5", reports[2 * at + 1], bordered(inputs["k"] + np.eye(40), inputs["y"], inputs["k"], 2), 1e-12)

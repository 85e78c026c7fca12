"""lstsq."""

import re
from pathlib import Path

import h5py
import numpy as np
import oracle
import pandas
import pytest
from campaigns import lstsq_campaign
from harness import ON_CPU, ROOT, costly, epsilon, warnings_of
from numpy.testing import assert_allclose
from support import mocks

# (rows, columns, right-hand sides, block). With a block, the first five are loaded whole. The trees have one to four levels,
# and end in a whole chunk, a short one, and one that is shorter than it is wide.
SHAPES = [(1, 1, 1, None), (1, 9, 2, 2), (33, 33, 1, 8), (40, 131, 5, 17), (131, 40, 70, 17), (7, 1, 1, None), (5, 5, 3, None),
          (112, 6, 1, 8), (986, 5, 300, 8), (1150, 70, 2, 280), (8300, 35, 1, None)]


def fit(echelon, cases, ranks=None, options="", **settings):
    """`cases` is {name: (A, B, options)}. Gives {name: (datasets, report)}."""
    commands = [f"lstsq {echelon.save(f'{name}.a.h5', np.asarray(a))} {echelon.save(f'{name}.b.h5', np.asarray(b))} -o {name}.h5 {own}"
                for name, (a, b, own) in cases.items()]
    reports = echelon.batch(commands, options, ranks=ranks, **settings)
    return {name: (None if report["exit_code"] else datasets(echelon, f"{name}.h5"), report) for name, report in zip(cases, reports)}


def datasets(echelon, name):
    with h5py.File(echelon.folder / name, "r") as file:
        return {key: file[key][()] for key in ("X", "standard_errors", "residual_norms") if key in file}


def assert_same_bits(found, wanted, name):
    assert {key: value.tobytes() for key, value in found.items()} == {key: value.tobytes() for key, value in wanted.items()}, name


@pytest.mark.parametrize("dtype, ranks, options", oracle.SETTINGS)
def test_any_shape_gives_numpys_fit(echelon, dtype, ranks, options):
    cases = {f"{m}x{n}": (oracle.random_matrix((m, n), dtype), oracle.random_matrix((m, k), dtype, 1), oracle.block_option(block))
             for m, n, k, block in SHAPES}
    for name, (found, report) in fit(echelon, cases, ranks, options).items():
        a, b = (oracle.wide(part) for part in cases[name][:2])
        (m, n), x, condition = a.shape, np.linalg.lstsq(a, b, rcond=None)[0], np.linalg.cond(a)
        rounding = 30 * epsilon(dtype) * condition * max(m, n) ** 0.5
        residuals = np.linalg.norm(b - a @ x, axis=0)
        assert found["X"].dtype == dtype and found["residual_norms"].dtype == np.finfo(dtype).dtype, name
        assert report["result"]["rank"] == min(m, n) and not warnings_of(report), name
        assert 1 / 3 < report["result"]["rcond"] * np.linalg.cond(a / np.linalg.norm(a, axis=0)) < 3, name
        assert_allclose(found["X"].reshape(x.shape), x, rtol=0, atol=rounding * abs(x).max(), err_msg=name)
        assert_allclose(found["residual_norms"], residuals, rtol=0, atol=rounding * np.linalg.norm(b, axis=0).max(), err_msg=name)
        assert ("standard_errors" in found) == (m > n), name
        if m > n:
            errors = np.outer(np.linalg.norm(np.linalg.pinv(a), axis=1), residuals) / (m - n) ** 0.5
            assert_allclose(found["standard_errors"], errors.reshape(found["X"].shape), rtol=rounding, err_msg=name)


@pytest.mark.parametrize("numbers, ranks", [([*range(0, 152, 3), *range(190, 228, 2)], None), *costly((range(304, 608), 2))])
def test_a_sample_of_the_campaign(echelon, numbers, ranks):
    for number, text, ratios in lstsq_campaign.run(echelon, numbers, (1, 3, 7, 33), ranks):
        assert max(ratios.values()) < oracle.LIMIT, (number, text, ratios)


def test_known_fits(echelon):
    e, minutes, t = 2.0**-30, 1700000000 + 60.0 * np.arange(6), np.arange(21.0)
    powers = t[:, None] ** np.arange(1, 6)
    cases = {"dummies": ([[1.0, 1, 0], [1, 1, 0], [1, 0, 1], [1, 0, 1]], [1.0, 3, 4, 8], ""),
             "wide": ([[1.0, 2, 0, 1], [0, 1, 1, 3]], [4.0, 5], ""),
             "timestamps": (minutes, [3.0, 5, 4, 8, 9, 13], "--intercept"),
             "lauchli": ([[1, 1], [e, 0], [0, e]], [3, e, 2 * e], ""),
             "wampler1": (powers, 1 + powers.sum(axis=1), "--intercept"),
             "zero": (np.zeros((3, 2)), [3.0, 0, 4], "")}
    wanted = {"dummies": (2, np.array([8, -2, 10]) / 3, 1e-14), "wide": (2, np.array([19, 48, 10, 49]) / 41, 1e-14),
              "timestamps": (2, [-373999984 / 7, 11 / 350], 1e-7), "lauchli": (2, [1, 2], 1e-6),
              "wampler1": (6, np.ones(6), 10**-8.5), "zero": (0, [0, 0], 0)}
    fits = fit(echelon, cases, 2)
    for name, (rank, x, tolerance) in wanted.items():
        assert fits[name][1]["result"]["rank"] == rank, name
        assert_allclose(fits[name][0]["X"], x, rtol=tolerance, err_msg=name)
    assert_allclose([fits[name][0]["residual_norms"][0] for name in ("dummies", "zero")], [10**0.5, 5], rtol=1e-14)
    assert "about 9 of its 16 digits" in warnings_of(fits["lauchli"][1])[0] and not warnings_of(fits["wampler1"][1])
    assert "standard_errors" not in fits["dummies"][0] and (fits["wampler1"][0]["standard_errors"] < 1e-6).all()
    assert "rank 2" in warnings_of(fits["dummies"][1])[0] and "column 1, column 2 and column 3 depend" in warnings_of(fits["dummies"][1])[0]


def test_a_million_rows_in_single_precision_keep_their_columns(echelon):
    t = np.random.default_rng(1).normal(20, 3, 1_000_000).astype("float32")
    (found, report), = fit(echelon, {"line": (t, 5 + 2 * t, "--intercept")}).values()
    assert report["result"]["rank"] == 2 and report["check"]["ratio"] < 3
    assert_allclose(found["X"], [5, 2], rtol=2e-5)


@pytest.mark.sanitized
def test_an_offset_in_b_changes_only_the_intercept(echelon):
    t = oracle.random_matrix(300, "float64")
    a, y = np.column_stack([np.ones(300), t]), np.round(20 * t)
    both, dummies = np.column_stack([y, y + 1e15]), np.column_stack([t, t > 0, t <= 0])
    cases = {"exact": (t, both, "--verify full"), "whole": (t, both, "--block 200"), "turned": (t, both.T, "--transpose-second"),
             "narrowed": (t, both, "--type float32 --block 8 --device-memory 30K"), "long": (t, y.astype("int64") + 1760000000 * 10**9, ""),
             "stays": (t, both.T, "--transpose-second --type float32"), "deficient": (dummies, y + 1e12, "")}
    fits = fit(echelon, {name: (a, b, f"{options} --intercept") for name, (a, b, options) in cases.items()}, 2, ON_CPU)
    x, squares, *_ = np.linalg.lstsq(a, y, rcond=None)
    for name, offset in ("exact", 1e15), ("whole", 1e15), ("turned", 1e15), ("narrowed", 1e15), ("long", 1.76e18):
        found, report = fits[name]
        rounding = 30 * epsilon(found["X"].dtype)
        assert_allclose(found["X"].reshape(2, -1)[:, -1], [x[0] + offset, x[1]], rtol=rounding, err_msg=name)
        assert_allclose(found["residual_norms"], squares[0] ** 0.5, rtol=30 * rounding, err_msg=name)
        assert not warnings_of(report), name
    for name in "stays", "deficient":
        assert "subtract an offset" in warnings_of(fits[name][1])[0], name
    assert_allclose(fits["deficient"][0]["X"], np.array([2, 0, 1, 1]) * 1e12 / 3, rtol=0, atol=100)


def test_large_first_rows_are_no_offset(echelon):
    """Taking their value off all rows would cost the others their digits. The second column has a true offset."""
    t, is_first = oracle.random_matrix(20000, "float64"), np.arange(20000) < 64
    a, y = np.column_stack([is_first, t]), np.column_stack([1e6 * is_first + 1.03 + 0.01 * t, 1e5 + np.round(20 * t)])
    cases = {"single": (np.float32(a), np.float32(y), "--intercept --verify full"), "narrowed": (a, y, "--intercept --type float32")}
    x = np.linalg.lstsq(np.column_stack([np.ones(20000), a]), y, rcond=None)[0]
    for name, (found, report) in fit(echelon, cases, 2).items():
        assert_allclose(found["X"][[0, 2], 0], x[[0, 2], 0], atol=10 * epsilon(found["X"].dtype) * y[:, 0].std(), err_msg=name)
        assert_allclose(found["X"][[0, 2], 1], x[[0, 2], 1], rtol=30 * epsilon(found["X"].dtype), err_msg=name)
        assert not warnings_of(report), name


def test_the_least_norm_is_in_the_users_units(echelon):
    """A total in dollars depends on its parts, and has nothing to do with a share in parts per trillion."""
    rng = np.random.default_rng(2)
    wages, rents, share, b = rng.integers(1, 1000, (4, 50)).astype(float)
    p, q, r = np.linalg.lstsq(np.column_stack([wages, rents, share]), b, rcond=None)[0]
    a = np.column_stack([wages * 1e9, rents * 1e9, (wages + rents) * 1e9, share * 1e-12])
    (found, report), = fit(echelon, {"money": (a, b, "")}).values()
    assert_allclose(found["X"], [(2 * p - q) / 3e9, (2 * q - p) / 3e9, (p + q) / 3e9, r * 1e12], rtol=1e-12)
    assert re.search("column 1, column 2 and column 3 depend on each other$", warnings_of(report)[0])


def test_equal_columns_get_equal_coefficients(echelon):
    """The basis among them takes no more of the rounding errors than the others."""
    (found, report), = fit(echelon, {"ones": (np.full((3, 30000), 0.1, "float32"), np.full(3, 0.3, "float32"), "")}).values()
    assert report["result"]["rank"] == 1 and np.ptp(found["X"]) < 1e-10 and report["check"]["ratio"] < 5
    assert_allclose(found["X"], 1e-4, rtol=3e-5)


def test_units_beyond_the_reach_of_the_least_norm_draw_a_warning(echelon):
    a = (oracle.random_matrix((6, 70), "float64") * np.geomspace(1e-30, 1e30, 70)).astype("float32")
    (found, report), = fit(echelon, {"graded": (a, np.ones(6, "float32"), "")}).values()
    assert "may not be the one of least norm" in warnings_of(report)[0]
    assert_allclose(oracle.wide(a) @ found["X"], 1, rtol=1e-5)


def test_the_tolerance_decides_the_rank(echelon):
    a, b = oracle.with_condition(40, 1e8, "float64")[:, :30], oracle.random_matrix(40, "float64")
    a *= 0.75 / np.linalg.norm(a, axis=0)
    values = np.linalg.svd(a, compute_uv=False)
    tolerance = (values[9] * values[10]) ** 0.5 / values[0]
    fits = fit(echelon, {name: (a, b, f"--tolerance {value} --verify full") for name, value in [("cut", tolerance), ("none", 0), ("all", 1)]})
    assert [report["result"]["rank"] for _, report in fits.values()] == [10, 30, 0]
    assert_allclose(fits["cut"][0]["X"], np.linalg.lstsq(a, b, rcond=tolerance)[0], rtol=1e-9)
    assert_allclose(fits["cut"][1]["result"]["rcond"], values[-1] / values[0], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_columns_that_change_their_size_after_the_first_chunk(echelon, dtype):
    plain, b = oracle.random_matrix((600, 4), dtype), oracle.random_matrix(600, dtype, 1)
    plain[:300, 1] = 0
    plain[:300, 2] *= float(np.finfo(dtype).tiny) ** 0.5
    units = float(np.finfo(dtype).max) ** np.array([-0.7, -0.7, 0.7, 0])
    (found, _), = fit(echelon, {"late": ((plain * units).astype(dtype), b, "--block 20")}, 2).values()
    assert_allclose(found["X"] * units, np.linalg.lstsq(oracle.wide(plain), b, rcond=None)[0], rtol=0, atol=30 * epsilon(dtype))


def test_the_same_bits_on_1_to_5_ranks(echelon):
    cases = {"whole": "gen:normal:150x60 gen:normal:150x7 --block 20", "wide": "gen:normal:20x90 gen:ramp:20 --block 7",
             "tree": "gen:normal:903x9 gen:normal:903x2 --block 4 --intercept",
             "deficient": "gen:hilbert:200x20 gen:ramp:200 --block 8 --scale 1e-200"}
    results = [[report["result"] for report in echelon.batch([f"lstsq {case} -o {name}_{ranks}.h5" for name, case in cases.items()], ranks=ranks)]
               for ranks in range(1, 6)]
    for ranks in range(2, 6):
        assert results[ranks - 1] == results[0]
        for name in cases:
            assert_same_bits(datasets(echelon, f"{name}_{ranks}.h5"), datasets(echelon, f"{name}_1.h5"), (name, ranks))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.sanitized
def test_ten_times_the_memory_streams_with_the_same_bits(echelon, ranks):
    a, b = oracle.random_matrix((33001, 12), "float64"), oracle.random_matrix(33001, "float64", 1)
    np.save(echelon.folder / "a.npy", np.asfortranarray(a))
    np.savetxt(echelon.folder / "b.csv", b)
    echelon.save("a.h5", a)
    steps = {"whole": "a.h5 b.csv --block 100", "streamed": "a.h5 b.csv --block 100 --device-memory 300K --verify full",
             "turned": "a.npy b.csv --block 100 --device-memory 300K --repeat 1", "narrowed": "a.h5 b.csv --device-memory 300K",
             "formula": "gen:normal:33001x12 gen:ramp:33001 --device-memory 300K"}
    whole, *others = echelon.batch([f"lstsq {step} --intercept -o {name}.h5" for name, step in steps.items()], ranks=ranks)
    assert whole["slabs"] == 1
    for report in others:
        assert report["slabs"] > 3 and max(device["peak_bytes"] for device in report["devices"]) <= 300 * 1024
    for name in "streamed", "turned":
        assert_same_bits(datasets(echelon, f"{name}.h5"), datasets(echelon, "whole.h5"), name)
    for name in "whole", "narrowed":
        assert_allclose(echelon.load(f"{name}.h5", "X"), np.linalg.lstsq(np.insert(a, 0, 1, axis=1), b, rcond=None)[0], atol=1e-15)


def test_a_streamed_file_is_read_once(echelon):
    """The count is the kernel's, and includes a text's survey when it is opened."""
    a = oracle.random_matrix((40000, 12), "float64")
    np.save(echelon.folder / "a.npy", a)
    np.savetxt(echelon.folder / "a.csv", a)

    def bytes_read(operand):
        before = int(Path("/proc/self/io").read_text().split()[1])
        assert echelon(f"lstsq {operand} gen:ramp:40000 --device-memory 300K", ranks=1).report["slabs"] > 10
        return int(Path("/proc/self/io").read_text().split()[1]) - before

    others = min(bytes_read("gen:random:40000x12") for _ in range(2))
    for name, passes in ("a.npy", 1), ("a.csv", 2):
        assert passes - 0.5 < (bytes_read(name) - others) / (echelon.folder / name).stat().st_size < passes + 0.5, name


@pytest.mark.parametrize("operands", ["gen:random:4000 gen:ramp:4000", "gen:random:100x200000 gen:ramp:100",
                                      "gen:random:1000000x4000 gen:ramp:1000000"])
def test_a_job_beyond_the_memory_is_refused_with_its_need(echelon, operands):
    run = echelon(f"lstsq {operands} --device-memory 50M -o x.h5", expect=5, timeout=60)
    assert re.search(r"needs [\d.e+]+ [MG]iB", run.stderr) and not echelon.files()


@pytest.mark.parametrize("operands", ["gen:random:60x50 gen:ramp:60 --block 8", "gen:random:400x6 gen:ramp:400 --verify full",
                                      "gen:random:6x40 gen:ramp:6", "gen:hilbert:40x30 gen:ramp:40 --tolerance 1e-3"])
def test_a_damaged_result_fails_its_check(echelon, operands):
    run = echelon(f"lstsq {operands} -o x.h5", expect=6, env={"ECHELON_INJECT": "result:1:0"})
    assert run.report["check"]["ratio"] > 1e6 and not echelon.files()


def test_a_kernel_that_does_nothing_in_the_one_pass_fails_the_check(echelon):
    """R and c are then consistent with each other, and only the sketch ties them to the operands."""
    variables = {"ECHELON_CACHE_DIR": echelon.folder / "cache", "MOCK_SKIPPED": "split_carried,", "POCL_MAX_PTHREAD_COUNT": 2}
    echelon("lstsq gen:random:400x6 gen:ramp:400 --kernels gpu", ranks=1, expect=6, env=mocks.card(echelon.folder, "discrete", **variables))


def test_what_has_no_fit_is_refused(echelon):
    a, b = oracle.random_matrix((500, 3), "float64"), oracle.random_matrix((500, 2), "float64", 1)
    holed_a, holed_b = a.copy(), b.copy()
    holed_a[411, 2], holed_b[77, 1] = np.nan, -np.inf
    cases = {"in_a": (holed_a, b, "--intercept --block 8"), "in_b": (a, holed_b, "--intercept"), "turned": (holed_a.T, b, "--transpose --block 400"),
             "short": (a, b[1:], ""), "huge": (a * 1e-200, b * 1e200, ""), "tiny": (a * 1e200, b * 1e-200, "")}
    wanted = [(3, "a.h5 has NaN at row 412, column 3"), (3, "b.h5 has an infinity at row 78, column 2"), (3, "NaN at row 3, column 412"),
              (3, "has 500 rows"), (4, "overflows"), (4, "underflows")]
    for (_, report), (code, text) in zip(fit(echelon, cases, 2, keep_going=True).values(), wanted):
        assert report["exit_code"] == code and text in report["message"], report["message"]


def write_trial(folder):
    rng = np.random.default_rng(3)
    table = pandas.DataFrame({"dose": rng.uniform(0, 5, 30).round(2), "male": np.arange(30) % 2, "female": 1 - np.arange(30) % 2, "unused": 0},
                             index=[f"P{number}" for number in range(30)])
    responses = pandas.DataFrame({"pulse": 60 + 3 * table["dose"] + rng.normal(size=30), "weight": 70.0 + 9 * table["male"]})
    table.to_csv(folder / "trial.csv")
    responses[::-1].to_csv(folder / "responses.csv")
    return table, responses


def test_coefficients_bear_the_columns_names(echelon):
    table, responses = write_trial(echelon.folder)
    x = np.linalg.lstsq(np.insert(table[["dose", "male"]].to_numpy(), 0, 1, axis=1), responses, rcond=None)[0]
    echelon.batch(["lstsq trial.csv:dose,male responses.csv --intercept --keep fit -o x.csv --labels",
                   "convert kept:fit:/standard_errors -o errors.csv --labels"], ranks=2)
    for name in "errors.csv", "x.csv":
        found = pandas.read_csv(echelon.folder / name, index_col=0)
        assert list(found.index) == ["intercept", "dose", "male"] and list(found.columns) == ["pulse", "weight"]
    assert_allclose(found, x, atol=1e-12)
    printed = echelon("lstsq trial.csv:dose,male responses.csv:pulse --intercept").stdout
    rows = re.search(r"coefficient +standard error\n +intercept +(\S+) +\S+\n +dose +(\S+) +\S+\n +male +(\S+) +\S+\n", printed)
    assert_allclose([float(text) for text in rows.groups()], x[:, 0], rtol=1e-9)


def test_a_streamed_fit_matches_labels_too(echelon):
    table = pandas.DataFrame(oracle.random_matrix((20000, 6), "float64"), index=[f"P{number}" for number in range(20000)], columns=list("uvwxyz"))
    table.to_csv(echelon.folder / "a.csv")
    table.sum(axis=1).rename("total").sample(frac=1, random_state=1).to_csv(echelon.folder / "b.csv")
    assert echelon(f"lstsq a.csv b.csv {ON_CPU} --device-memory 150K -o x.h5", ranks=2).report["slabs"] > 10
    assert_allclose(echelon.load("x.h5", "X"), 1, rtol=1e-14)


def test_warnings_and_errors_name_columns_and_rows(echelon):
    _, responses = write_trial(echelon.folder)
    responses.drop("P7").to_csv(echelon.folder / "short.csv")
    responses.rename({"P7": "Q7"}).to_csv(echelon.folder / "renamed.csv")
    responses.mask(responses == responses["pulse"]["P7"])[::-1].to_csv(echelon.folder / "holed.csv", na_rep="nan")
    dependent, *refused = echelon.batch([f"lstsq trial.csv {name}.csv --intercept" for name in ("responses", "short", "renamed", "holed")], keep_going=True)
    warning, = warnings_of(dependent)
    assert 'the intercept, "male" and "female" depend on each other' in warning and '"unused" is zero' in warning and "dose" not in warning
    for report in refused:
        assert report["exit_code"] == 3 and re.search('"[PQ]7"|line 24', report["message"]), report["message"]


def test_the_example_job(echelon):
    (echelon.folder / "inputs").symlink_to(ROOT / "inputs")
    echelon(["run", ROOT / "jobs/regression.job"])
    wells = pandas.read_csv(ROOT / "inputs/wells.csv", index_col=0)
    places = wells[["east", "north"]]
    slopes = np.linalg.lstsq(places - places.mean(), wells["level"], rcond=None)[0]
    found = pandas.read_csv(echelon.folder / "trend.csv", index_col=0).iloc[:, 0]
    assert_allclose(found, [wells["level"].mean() - places.mean() @ slopes, *slopes], rtol=1e-9)

"""Values that are too small for the working type."""

import numpy as np
import scipy.io
import scipy.sparse

from harness import warnings_of

A = np.array([[4.0, 1], [1, 3]])
POINTS = np.arange(40.0)
KERNEL = np.exp(-np.subtract.outer(POINTS, POINTS) ** 2 / 2)


def test_entries_may_underflow_but_no_matrix_or_line(echelon):
    faint_column = np.ones((9, 9))
    faint_column[:, 6] = 1e-50
    far_point = np.exp(-np.subtract.outer(POINTS, [3.5, 70]) ** 2 / 2)
    matrices = {"tiny": 1e-50 * A, "subnormal": 1e-42 * A, "complex": 1e-50j * A, "column": faint_column,
                "row": faint_column.T.copy(), "fortran": np.asfortranarray(faint_column), "kernel": KERNEL,
                "pulse": KERNEL[0], "zero": 0 * A, "far": far_point, "triangle": np.array([[1e-50, 1], [1e-60, 1]])}
    for name, matrix in matrices.items():
        np.save(echelon.folder / f"{name}.npy", matrix)
    scipy.io.mmwrite(echelon.folder / "sparse.mtx", scipy.sparse.coo_matrix(np.diag([1, 1e-50, 1])))
    refused = {"rref tiny.npy": "underflows float32; use --type float64", "convert subnormal.npy": "4e-42",
               "convert complex.npy --type complex64": "complex128", "convert column.npy": "column 7",
               "convert row.npy": "row 7", "convert fortran.npy": "column 7", "convert sparse.mtx": "row 2",
               "convert triangle.npy --triangle lower": "row 1", "solve kernel.npy tiny40.npy": "tiny40.npy"}
    np.save(echelon.folder / "tiny40.npy", 1e-50 * POINTS)
    accepted = ["cholesky kernel.npy", "cholesky kernel.npy --triangle lower", "convert pulse.npy", "convert zero.npy",
                "convert triangle.npy --triangle upper"]
    reports = echelon.batch([*refused, *accepted, "convert far.npy"], "--type float32 --block 2", keep_going=True, ranks=3)
    for (command, words), report in zip(refused.items(), reports):
        assert report["exit_code"] == 3 and words in report["message"], command
    for command, report in zip(accepted, reports[len(refused):]):
        assert report["exit_code"] == 0 and not warnings_of(report), command
    assert reports[-1]["exit_code"] == 0 and "all of row 18" in warnings_of(reports[-1])[0]


def test_a_lost_line_is_only_a_warning_where_the_result_does_not_rest_on_it(echelon):
    pulse = np.outer(KERNEL[20], KERNEL[20])
    np.save(echelon.folder / "pulse.npy", pulse)
    steps = ["dft pulse.npy --axis both", "eigen pulse.npy", "inverse pulse.npy --shift 1",
             "solve gen:identity:40 pulse.npy"]
    _, vectors = np.linalg.eigh(pulse)
    answers = np.fft.fft2(pulse), np.abs(vectors[:, -1]), np.linalg.inv(pulse + np.eye(40)), pulse
    *reports, refused = echelon.batch([*(f"{step} -o {at}.npy" for at, step in enumerate(steps)), "lu pulse.npy"],
                                      "--type float32", keep_going=True)
    for at, (report, answer) in enumerate(zip(reports, answers)):
        assert report["exit_code"] == 0 and "all of row 1 " in warnings_of(report)[0], steps[at]
        np.testing.assert_allclose(np.load(echelon.folder / f"{at}.npy"), answer, atol=1e-5)
    assert refused["exit_code"] == 3


def test_a_scale_may_lie_outside_the_range_but_not_the_product(echelon):
    cases = [(1e30, "1e-50", "float32"), (1e-30, "1e60", "float32"), (1e37, "-2e-70j", "complex64")]
    commands = [f"convert {echelon.save(f'{at}.h5', size * A)} --scale={scale} --type {dtype} -o {at}.npy"
                for at, (size, scale, dtype) in enumerate(cases)]
    refused = ["rref gen:spd:2 --scale 1e-50 --type float32", "convert 1.h5 --scale 1e-300",
               "convert 0.h5 --scale 0 --shift 1e-50 --type float32"]
    accepted = ["convert 0.h5 --scale 0", "convert gen:spd:2 --scale 1e-50 --shift 1 --type float32"]
    reports = echelon.batch([*commands, *accepted, *refused], "--block 1", keep_going=True, ranks=2)
    for at, (size, scale, _) in enumerate(cases):
        np.testing.assert_allclose(np.load(echelon.folder / f"{at}.npy"), size * complex(scale) * A, rtol=3e-7)
    assert [report["exit_code"] for report in reports] == [0] * 5 + [3] * 3
    assert all("every entry underflows" in report["message"] for report in reports[5:])


def test_text_under_the_range_of_doubles_loses_no_matrix_or_row(echelon):
    banner = "%%MatrixMarket matrix coordinate complex general\n2 2 2\n"
    texts = {"all": "1e-400\n-2e-400\n", "row": "1 2\n1e-400 0\n", "complex": "1,0+1e-400i\n2,0\n",
             "market": banner + "1 1 1 0\n2 2 0 1e-400\n", "triplets": "1 1 1\n2 2 1e-400\n",
             "wide": "1 2 1e-400\n3 4 1e-500\n", "entry": "1 1e-400\n0e-400 1\n", "zeros": "1 2\n0e-400 0.0\n"}
    for name, text in texts.items():
        (echelon.folder / name).write_text(text)
    refused = {"all": "its largest entry", "row": "row 2", "row --type float32": "row 2 (counting from 1) underflows float64",
               "complex": "column 2", "market": "row 2", "triplets --layout triplets": "row 2"}
    *reports, wide, entry, zeros = echelon.batch(
        [f"convert {name}" for name in (*refused, "wide", "entry -o entry.npy", "zeros")], "--block 1", keep_going=True, ranks=2)
    for (name, words), report in zip(refused.items(), reports):
        assert report["exit_code"] == 3 and words in report["message"], name
    assert wide["exit_code"] == 0 and "all of column 3" in warnings_of(wide)[0]
    assert all(report["exit_code"] == 0 and not warnings_of(report) for report in (entry, zeros))
    assert np.load(echelon.folder / "entry.npy").tolist() == [[1, 0], [0, 1]]

"""However the labelled rows and columns of two operands are ordered and stored, the answer is the same or a refusal.

library/frames.py does the same for pandas objects in Python."""

import csv
import itertools
from typing import NamedTuple

import h5py
import numpy as np
import pytest

from support.tables import read_table, write_table

ROUTES = ("csv", "numbered_csv", "output", "kept", "pandas_file")


class Table(NamedTuple):
    rows: list
    columns: list
    values: np.ndarray

    @property
    def T(self):
        return Table(self.columns, self.rows, self.values.T)

    def take(self, rows, columns):
        places = [self.rows.index(label) for label in rows], [self.columns.index(label) for label in columns]
        return Table(list(rows), list(columns), self.values[np.ix_(*places)])


class Job:
    """Each route stores a table, adds the steps that it needs, and gives the operand's name."""

    def __init__(self, folder):
        self.folder, self.steps, self.names = folder, [], (f"t{number}" for number in itertools.count())

    def csv(self, table):
        write_table(self.folder / (name := f"{next(self.names)}.csv"), *table)
        return name

    def numbered_csv(self, table):
        """R's write.csv puts row numbers before the column of labels."""
        with open(self.folder / (name := f"{next(self.names)}.csv"), "w", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([["", "sector", *table.columns], *(
                [str(at + 1), label, *row] for at, (label, row) in enumerate(zip(table.rows, table.values.tolist())))])
        return name

    def output(self, table):
        self.steps.append(f"convert {self.csv(table)} -o {(name := next(self.names))}.h5")
        return f"{name}.h5"

    def kept(self, table):
        self.steps.append(f"convert {self.csv(table)} --keep {(name := next(self.names))}")
        return f"kept:{name}"

    def pandas_file(self, table):
        with h5py.File(self.folder / (name := f"{next(self.names)}.h5"), "w") as file:
            frame = file.create_group("df")
            frame.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
            frame["axis1"], frame["axis0"], frame["block0_values"] = np.array(table.rows, "S"), np.array(table.columns, "S"), table.values
            frame["block0_values"].attrs["transposed"] = 1
        return f"{name}:/df"


def problems(generator):
    """The steps, of which the last gives the answer; the two operands; and that answer, by NumPy."""
    rows, inner, b_columns = ([f"{letter}{k}x" for k in range(count)] for letter, count in zip("ris", (5, 5, 3)))
    A, B, C = (generator.standard_normal(shape) for shape in ((5, 5), (5, 3), (5, 3)))
    A += 4 * np.eye(5)
    S, V = A @ A.T, abs(B[:, :1])
    a, b, c, s, v = Table(rows, inner, A), Table(rows, b_columns, B), Table(inner, b_columns, C), Table(rows, rows, S), Table(rows, ["v"], V)
    x, from_s = Table(inner, b_columns, np.linalg.solve(A, B)), Table(rows, b_columns, np.linalg.solve(S, B))

    def covariance(first, second):
        return np.exp(-np.linalg.norm(first[:, None] - second, axis=2))

    return [
        ("solve {0} {1}", a, b, x),
        ("solve {0} {1} --transpose --transpose-second", a.T, b.T, x),
        ("solve {0} {1} --spd", s, b, from_s),
        ("solve {0} {1} --scale -1 --shift 99", s, b, Table(rows, b_columns, np.linalg.solve(99 * np.eye(5) - S, B))),
        ("solve {0} {1} --quadratic", s, b, Table(b_columns, ["quadratic"], (B * from_s.values).sum(0)[:, None])),
        ("lu {0} -o {2}.h5; solve {2}.h5 {1}", a, b, x),
        ("cholesky {0} --keep {2}; solve kept:{2} {1}", s, b, from_s),
        ("multiply {0} {1}", a, c, Table(rows, b_columns, A @ C)),
        ("multiply {0} {1} --transpose --transpose-second", a.T, c.T, Table(rows, b_columns, A @ C)),
        ("kernel exponential {0} {1}", b, c, Table(rows, inner, covariance(B, C))),
        ("kernel exponential {0} --add-diagonal {1}", b, v, Table(rows, rows, covariance(B, B) + np.diagflat(V))),
        ("inverse {0} --add-diagonal {1}", s, v, Table(rows, rows, np.linalg.inv(S + np.diagflat(V)))),
    ]


def misspell(labels, generator):
    """One label is another, or all are in capitals. Most still tell where they belong."""
    at = generator.integers(len(labels))
    return [label.upper() for label in labels] if generator.integers(2) else [*labels[:at], labels[at] + "_", *labels[at + 1:]]


def as_first_spelled(labels):
    """A result of numbered rows has both columns as levels."""
    return [label.split(" / ")[-1].lower().rstrip("_") for label in labels]


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_same_answer_or_a_refusal(echelon, ranks):
    """Over the three rank counts, each problem meets each pair of routes."""
    generator, job, cases = np.random.default_rng(ranks), Job(echelon.folder), {}
    for number, (routes, problem) in enumerate(itertools.product(itertools.product(ROUTES, repeat=2), problems(generator))):
        if (number + number // 12) % 3 != ranks - 1:
            continue
        steps, *tables, expected = problem
        first, second = (table.take(*(generator.permutation(axis).tolist() for axis in table[:2])) for table in tables)
        is_misspelled = generator.integers(4) == 0
        if is_misspelled:
            second = Table(misspell(second.rows, generator), misspell(second.columns, generator), second.values)
        operands = [getattr(job, route)(table) for route, table in zip(routes, (first, second))]
        job.steps += f"{steps} --labels -o x{number}.csv".format(*operands, f"f{number}").split("; ")
        cases[len(job.steps) - 1] = f"x{number}.csv", expected, is_misspelled
    reports = echelon.batch(job.steps, "--block 2", keep_going=True, ranks=ranks)
    refusals = 0
    for at, (name, expected, is_misspelled) in cases.items():
        if reports[at]["exit_code"]:
            assert is_misspelled and reports[at]["exit_code"] == 3 and "--by-position" in reports[at]["message"], reports[at]["message"]
            refusals += 1
            continue
        rows, columns, values = read_table(echelon.folder / name)
        found = Table(as_first_spelled(rows), as_first_spelled(columns), values).take(expected.rows, expected.columns)
        np.testing.assert_allclose(found.values, expected.values, atol=1e-10, err_msg=job.steps[at])
    assert refusals > 0

"""At one block size, a result does not depend on the rank count."""

import h5py
import pytest

import oracle
from harness import NATIVE, TYPES, costly


def contents(path):
    with h5py.File(path, "r") as file:
        return {name: item[()].tobytes() for name, item in file.items() if isinstance(item, h5py.Dataset)}


@pytest.mark.parametrize("dtype, options, counts", [(dtype, "", (2, 3, 5) if dtype == "float64" else (3,)) for dtype in TYPES] +
                         [("float64", "--kernels gpu", (4,)), *costly(("complex64", "--kernels gpu", (2,)))])
def test_same_bits(echelon, dtype, options, counts):
    n = 203
    general = oracle.random_matrix((n, n), dtype)
    inputs = {
        "a": general,
        "uneven": general * (2 + oracle.random_matrix((n, 1), "float32")) ** 9,
        "spd": oracle.with_condition(n, 100, dtype, definite=True),
        "b": oracle.random_matrix((n, 5), dtype),
        "deficient": general[:, :90] @ oracle.random_matrix((90, 230), dtype),
    }
    for name, matrix in inputs.items():
        echelon.save(f"{name}.h5", matrix)
    lines = ["cholesky spd.h5", "lu a.h5", "lu deficient.h5", "solve uneven.h5 b.h5", "solve spd.h5 b.h5 --spd",
             "inverse uneven.h5", "inverse spd.h5 --spd", "ref deficient.h5", "rref deficient.h5"]
    if oracle.is_double(dtype) and not options:
        lines.append("solve a.h5 b.h5 --mixed")
    commands = [f"{line} --block {block}" for block in (13, 64) for line in lines] + ["cholesky gen:spd:700", "lu gen:random:700"]

    def results(ranks):
        echelon.batch([f"{line} --type {dtype} -o {ranks}-{at}.h5" for at, line in enumerate(commands)], options, ranks=ranks)
        return [contents(echelon.folder / f"{ranks}-{at}.h5") for at in range(len(commands))]

    alone = results(1)
    assert all(alone)
    for ranks in counts:
        assert not [line for line, one, many in zip(commands, alone, results(ranks)) if one != many], ranks


def test_short_memory_changes_bits_only_through_the_block_or_the_slabs_of_an_inverse(echelon):
    """One rank needs slabs under these limits, and more ranks do not."""
    commands = ["lu gen:random:1000 --device-memory 11M", "lu gen:random:1000 --device-memory 6M --block 32",
                "inverse gen:random:1000 --device-memory 8M --block 32"]
    bits, stores = {}, set()
    for ranks in 1, 2, 3:
        reports = echelon.batch([f"{line} -o {at}.h5" for at, line in enumerate(commands)], f"--device cpu {NATIVE}", ranks=ranks)
        for at, report in enumerate(reports):
            method = report["operation"], report["block"], report["operation"] == "inverse" and report["home"]
            result = contents(echelon.folder / f"{at}.h5")
            assert result == bits.setdefault(method, result), (ranks, method)
        stores.add(reports[1]["home"])
    assert stores == {"host", "device"} and len(bits) <= 5

"""The functions' keywords agree with the library's descriptors, values arrive exactly, and failures keep their facts."""

import inspect
import pickle
import re
import typing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import echelon
from echelon._descriptors import describe, operations

pytestmark = pytest.mark.filterwarnings("error", "ignore:core binding")
SHARED = {name: hint.__forward_arg__ for name, hint in echelon.Options.__annotations__.items()}
HINTS = {"switch": "bool", "integer": "int", "integers": "Counts", "real": "float", "reals": "float | Sequence[float]",
         "complex": "complex", "size": "float | str", "file": "Name", "matrix": "Operand",
         "real-or-matrix": "float | Operand"}


def keywords(function):
    return {name: parameter for name, parameter in inspect.signature(function).parameters.items()
            if parameter.kind == parameter.KEYWORD_ONLY}


def own_keywords(function):
    return {name: parameter for name, parameter in keywords(function).items() if name not in SHARED}


def documented(thing):
    return set(re.findall(r"^(\w+)\n    \S", inspect.getdoc(thing), re.MULTILINE))


def assert_type_fits(name, hint, kind):
    hint = hint.replace(" | None", "")
    if "|" in kind and name != "type":
        assert typing.get_args(eval(hint, vars(echelon._keywords))) == tuple(kind.split("|")), name
    elif name not in ("type", "device"):
        assert hint == HINTS.get(kind, "str"), name


@pytest.mark.parametrize("operation", operations())
def test_a_function_names_types_and_documents_each_setting(operation):
    function, settings = getattr(echelon, operation), describe(operation).settings
    assert operation in echelon.__all__
    assert set(keywords(function)) == {*settings, "context", "comm"}
    assert set(own_keywords(function)) == documented(function)
    for name, kind in settings.items():
        assert_type_fits(name, keywords(function)[name].annotation, kind)


def test_the_shared_keywords_are_settings_and_are_documented():
    settings = {name for operation in operations() for name in describe(operation).settings}
    assert set(SHARED) - settings == {"context", "comm"}
    assert documented(echelon.ContextOptions) == set(echelon.ContextOptions.__annotations__)
    assert documented(echelon.Options) == set(SHARED) - set(echelon.ContextOptions.__annotations__)
    for name, not_for_factors in (("solve", {"triangular", "unit_diagonal"}), ("inverse", {"pseudo", "tolerance"})):
        method, function = keywords(getattr(echelon.Factor, name)), keywords(getattr(echelon, name))
        assert method == {keyword: function[keyword] for keyword in function.keys() - not_for_factors}


@pytest.mark.parametrize("operation", operations())
def test_each_keyword_reaches_the_library(operation):
    function = getattr(echelon, operation)
    given = {"kind": "gaussian" if operation == "kernel" else "ramp", "size": 2}
    operands = [given.get(name, np.diag([2.0, 1])) for name, parameter in inspect.signature(function).parameters.items()
                if parameter.kind == parameter.POSITIONAL_OR_KEYWORD]
    settings = describe(operation).settings
    for name in own_keywords(function):
        further = {"at": operands[0], "trend": [1, 0], "trend_at": [1, 0]} if operation == "predict" else {}
        with pytest.raises(echelon.Error, match="nonsense" if "matrix" in settings[name] else f"`{name}`.*'nonsense'"):
            function(*operands, **{**further, name: "nonsense"})
    if operation == "predict":
        operands[1] = operands[1][0]
    with echelon.run(operation, *[x for x in operands if isinstance(x, np.ndarray)],
                     **{name: given[name] for name in given if name in inspect.signature(function).parameters}) as result:
        assert {name for name in result.datasets if not name.startswith("check/")} <= set(describe(operation).datasets)


def test_numbers_arrive_exactly():
    for shift in (0.1 + 0.2, 5e-324, np.float32(0.1), 3, np.array(2.5), 1 / 3 - 2j / 3, np.complex64(1j)):
        assert echelon.convert([[0.0]], shift=shift)[0, 0] == shift
    points = np.array([[0.0, 0], [1, 2]])
    for length in ([0.5, 4], (0.5, 4.0), np.array([0.5, 4]), "0.5,4"):
        assert_allclose(np.asarray(echelon.kernel("gaussian", points, length=length))[0, 1], np.exp(-4.25 / 2))
    for seed in (2**53, 2**53 + 1, 2**64 - 1):
        assert_array_equal(echelon.generate("random", 2, seed=seed), echelon.generate("random", 2, seed=str(seed)))
    assert (echelon.generate("random", 2, seed=2**53) != echelon.generate("random", 2, seed=2**53 + 1)).all()


@pytest.mark.parametrize("name, value", [
    ("block", 2.5), ("block", 0), ("block", 2**31), ("block", [1, 2]), ("block", True), ("block", float("nan")),
    ("seed", -1), ("seed", 2.0**64), ("variance", 0), ("variance", 1j), ("variance", float("inf")),
    ("length", [1, 0]), ("length", []), ("length", 1e-320), ("shift", complex(0, float("inf"))), ("shift", [1, 2]),
    ("device_memory", 0.5), ("header_rows", [1] * 20), ("header_rows", -1), ("verify", 1)])
def test_a_number_out_of_range_is_refused(name, value):
    with pytest.raises(echelon.Error, match=f"`{name}` takes") as caught:
        echelon.kernel("gaussian", [1.0, 2.0], **{name: value})
    assert caught.value.exit_code == 2 and caught.value.facts == {}


def test_a_file_may_have_the_name_of_an_operand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "A").write_text("1,2\n3,4\n")
    assert_array_equal(echelon.multiply(2 * np.eye(2), "A"), [[2, 4], [6, 8]])


def test_a_failure_keeps_its_facts():
    with pytest.raises(echelon.NoResultError) as caught:
        echelon.cholesky([[1, 0, 0, 0], [0, 1, 2, 0], [0, 2, 1, 0], [0, 0, 0, 1]])
    assert repr(caught.value.facts["failed_minor"]) == "3"
    assert pickle.loads(pickle.dumps(caught.value)).facts == caught.value.facts
    with pytest.raises(echelon.NoResultError) as caught:
        echelon.inverse("gen:hilbert:14")
    assert 0 < caught.value.facts["rcond"] < 1e-16 and "failed_minor" not in caught.value.facts
    with pytest.raises(echelon.Error) as caught:
        echelon.Context(device="none")
    assert caught.value.facts == {}

"""A folder of src/ includes only the folders before it, each outside library is used in one layer, and folders stay small."""

import re
from collections import Counter

from harness import ROOT

LAYERS = ["base", "comm", "device", "file", "local", "runtime", "matrix", "operand", "pblas", "linalg", "ops", "command", "api", "app"]
MOST_FILES = 40
USERS = {
    "mpi.h": {"app", "comm"},
    "CL/": {"device"},
    "hdf5": {"file"},
    "H5": {"file"},
    "lapacke.h": {"linalg"},
    "vkFFT": {"local"},
    "jansson.h": {"app"},
}
PRINTS_OR_EXITS = re.compile(r"\b(printf|puts|putchar|perror|exit|_exit|abort)\s*\(|\b(stdout|stderr)\b")


def sources():
    """(layer, path, text without comments) of every source file."""
    paths = sorted((ROOT / "src").rglob("*.[ch]"))
    assert paths
    for path in paths:
        text = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        yield path.relative_to(ROOT / "src").parts[0], path, text


def includes(text):
    return re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', text, flags=re.MULTILINE)


def test_every_folder_is_a_layer():
    assert {layer for layer, _, _ in sources()} <= set(LAYERS)


def test_a_layer_includes_only_those_before_it():
    for layer, path, text in sources():
        forbidden = {"..", *LAYERS[LAYERS.index(layer) + 1:]}
        assert not [name for name in includes(text) if name.split("/")[0] in forbidden], path


def test_each_library_is_included_only_by_its_layers():
    for layer, path, text in sources():
        is_vkfft_adapter = any("vkFFT" in name for name in includes(text))
        for name in includes(text):
            for prefix, users in USERS.items():
                if name.startswith(prefix) and not (prefix == "CL/" and is_vkfft_adapter):
                    assert layer in users, f"{path} includes {name}"


def test_no_layer_above_the_algorithms_launches_a_kernel():
    for layer, path, text in sources():
        if LAYERS.index(layer) > LAYERS.index("linalg"):
            assert not re.findall(r"\b(?:local|launch)_\w+\s*\(", text), path


def test_only_the_app_prints_or_exits():
    for layer, path, text in sources():
        code = re.sub(r'"(\\.|[^"\\\n])*"', '""', text)
        assert layer == "app" or not PRINTS_OR_EXITS.search(code), path


def test_no_folder_holds_too_many_files():
    files = [path for top in ("src", "tests") for path in (ROOT / top).rglob("*") if path.is_file()]
    counts = Counter(path.parent.relative_to(ROOT) for path in files)
    assert not {str(folder): count for folder, count in counts.items()
                if count > MOST_FILES and not {"data", "__pycache__"} & set(folder.parts)}


def test_no_test_imports_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^(from|import) test_", path.read_text(), re.MULTILINE), path

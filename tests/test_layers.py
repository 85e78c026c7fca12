"""A folder of src/ includes only the folders before it, each outside library is used in one layer, and folders stay small."""

import re
from collections import Counter

from harness import ROOT

LAYERS = ["base", "comm", "device", "file", "local", "runtime", "matrix", "operand", "pblas", "linalg", "ops", "command", "api", "scalapack", "app"]
MOST_FILES = 40
USERS = {
    "mpi.h": {"app", "comm", "scalapack"},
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


def test_the_scalapack_routines_are_a_client_of_the_library():
    for layer, path, text in sources():
        if layer == "scalapack":
            assert not {name.split("/")[0] for name in includes(text)} & set(LAYERS) - {"base", "scalapack"}, path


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


def test_only_the_app_and_the_scalapack_routines_print_or_exit():
    for layer, path, text in sources():
        code = re.sub(r'"(\\.|[^"\\\n])*"', '""', text)
        assert layer in ("app", "scalapack") or not PRINTS_OR_EXITS.search(code), path


def test_no_folder_holds_too_many_files():
    files = [path for top in ("src", "tests") for path in (ROOT / top).rglob("*") if path.is_file()]
    counts = Counter(path.parent.relative_to(ROOT) for path in files)
    assert not {str(folder): count for folder, count in counts.items()
                if count > MOST_FILES and not {"data", "__pycache__"} & set(folder.parts)}


def test_no_test_imports_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^(from|import) test_", path.read_text(), re.MULTILINE), path


C_TOKEN = re.compile(r"""/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\S""", re.DOTALL)


def unmarked_options():
    """(path, literal, (function, argument)) for each --option that could reach the library's caller with its dashes."""
    texts = {path: path.read_text() for layer, path, _ in sources() if layer != "app"}
    everything = "".join(texts.values())
    formats = {(name, int(at) - 1) for name, at in re.findall(r"(\w+)\([^()]*\)\s+PRINTF_LIKE\((\d)", everything)}
    formats |= {(name, int(at) - 1) for at, name in re.findall(r"PRINTF_LIKE\((\d)\)\s+static [\w *]*?(\w+)\(", everything)}
    formats.add(("MARKED", 0))
    options = set(re.findall(r'"([a-z-]+)",\s+VALUE_', everything))
    for path, text in texts.items():
        calls, previous, is_help = [], None, False
        for token in C_TOKEN.finditer(text):
            word = token[0]
            if word in ("(", "{"):
                calls.append([previous if word == "(" else None, 0])
            elif word in (")", "}") and calls:  # #if may unbalance them
                calls.pop()
            elif word == "," and calls:
                calls[-1][1] += 1
            elif word[0] == '"' and not is_help and options & set(re.findall(r"--([a-z-]+)", re.sub("`.*?`", "", word))):
                function, argument = calls[-1] if calls else (None, 0)
                if (function and function[0], argument) not in formats:
                    yield path, token, (function, argument)
            is_help = word != ";" and (is_help or word in ("help", "details", "examples") and previous[0] == ".")
            previous = token


def test_every_option_in_a_message_is_marked():
    """See base/message.h: outside a message's format, write MARKED("a clause with an --option")."""
    assert not [f"{path}: {literal[0]}" for path, literal, _ in unmarked_options()]
    formatting = {path.relative_to(ROOT).as_posix() for layer, path, text in sources()
                  if layer != "app" and re.search(r"\bvsnprintf\(", text)}
    assert formatting == {"src/base/message.c", "src/api/message.c"}

"""What is installed, and the Debian package."""

import os
import re
import shutil
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM

BUILD = PROGRAM.parent
HAS_SCALAPACK = (BUILD / "libechelon_scalapack.so").exists()
pytestmark = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="not run from a build folder")


def output_of(*command, **settings):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=240,
                          env={**MPI_SETTINGS, **os.environ}, **settings).stdout


def assert_complete(prefix, folder):
    for name in ("man/man1/echelon.1", "bash-completion/completions/echelon", "doc/echelon/README.md"):
        assert (prefix / "share" / name).exists()
    for name in ("echelon.h", "echelon.f90", "libechelon.so", "libechelon.so.0", "echelon.pc", "echelon-config.cmake",
                 *["libechelon_scalapack.so", "echelon-scalapack.pc"] * HAS_SCALAPACK):
        assert any(prefix.rglob(name)), name
    survey = prefix / "share/echelon/inputs/survey.h5"
    assert "passed" in output_of(prefix / "bin/echelon", "cholesky", f"{survey}:/K", "-o", "f.h5", cwd=folder)


def test_the_installed_program_runs_from_another_folder(tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    assert_complete(tmp_path / "prefix", tmp_path)


@pytest.mark.skipif(not (shutil.which("dpkg-shlibdeps") and shutil.which("file")), reason="needs dpkg-dev and file")
def test_the_package_declares_its_dependencies(tmp_path):
    if re.search(r"=> /(?!usr/lib|lib)", output_of("ldd", PROGRAM)):
        pytest.skip("built against libraries that no package owns")
    output_of("cpack", "-B", tmp_path, cwd=BUILD)
    package, = tmp_path.glob("echelon_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    for name in ("libhdf5", "libjansson", "libopenmpi", "openmpi-bin", "opencl-icd", *["libscalapack"] * HAS_SCALAPACK):
        assert name in depends
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_complete(tmp_path / "root/usr", tmp_path)


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_has_every_option(echelon):
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / "echelon.1"], check=True,
                          capture_output=True, text=True)
    assert page.stderr == ""
    assert set(re.findall(r"--[a-z-]+", echelon("--help").stdout)) <= set(re.findall(r"--[a-z-]+", page.stdout))


@pytest.mark.parametrize("line, expected", [
    ("r", "ref rref run report"),
    ("--quiet chol", "cholesky"),
    ("solve a b --s", "--scale --shift --seed --spd --scratch"),
    ("lu a --s", "--scale --shift --seed --scratch"),
    ("lu a --type c", "complex64 complex128"),
    ("lu a -o r", ""),
])
def test_completion(line, expected):
    script = ('. "$0"; COMP_WORDS=(echelon "$@"); COMP_CWORD=$#;'
              '_echelon echelon "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"')
    assert output_of("bash", "-c", script, BUILD / "echelon.bash", *line.split()).strip() == expected

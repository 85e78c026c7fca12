"""Has the real programs write a matrix in each format that echelon does not read, runs the command that echelon
advises, and reads the result back.

    PYTHONPATH=tests python3 -m support.foreign_formats [--fixtures] [NAME...]

It needs R with Matrix, Octave, PLINK 1.9 and 2, the tools of netCDF and HDF4, gfortran, Armadillo and zstd; and
in this Python pandas with openpyxl, xlwt, xlrd, odfpy, pyarrow, pyreadstat and PyTables, and Astropy.
--fixtures copies the files to data/foreign.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import ROOT, Echelon

FIXTURES = ROOT / "tests" / "data" / "foreign"
M = np.array([[1 / 3, 2], [-4e-20, 5], [7, 0.1]])
SHORT = np.array([[0.25, 2], *M[1:]])
GENOTYPES = np.array([[0.0, 1], [1, 0], [0, 0]])
AWKWARD = "-it's $(touch x) `a`;b:c \"d\" "  # goes before each name

FRAME = "import pandas; m = pandas.DataFrame([[1 / 3, 2], [-4e-20, 5], [7, 0.1]], ['a', 'NA', 'c'], ['x', 'y']); "
IN_R = "m <- matrix(c(1/3, -4e-20, 7, 2, 5, 0.1), 3, dimnames=list(c('a', 'b', 'c'), c('x', 'y'))); "
CDL = "netcdf m {dimensions: i=3, j=2; variables: double m(i,j); data: m=0.25,2,-4e-20,5,7,0.1;}"
PED = "printf 'f a 0 0 1 1 A A A C\\nf b 0 0 1 1 A C A A\\nf c 0 0 1 1 A A A A\\n' > p.ped; printf '1 s1 0 1\\n1 s2 0 2\\n' > p.map; "


def python(code):
    return [sys.executable, "-c", FRAME + code]


def r(code):
    return ["Rscript", "-e", IN_R + code]


def shell(code):
    return ["sh", "-ec", code]


def fortran(name, writes, options=""):
    return shell(f"echo \"real(8) :: m(3,2) = reshape([1d0/3, -4d-20, 7d0, 2d0, 5d0, 0.1d0], [3,2])\nopen(1, file='{name}', "
                 f"form='unformatted'{options})\n{writes}\nend\" > w.f90; gfortran w.f90 -o w; ./w")


def armadillo(name, kind):
    return shell(f"echo '#include <armadillo>\nint main() {{ arma::mat({{{{1./3, 2}}, {{-4e-20, 5}}, {{7, .1}}}}).save(\"{name}\", arma::{kind}); }}'"
                 " > w.cc; g++ w.cc -larmadillo -o w; ./w")


def packed(tool, name):
    return python(f"import numpy, os; numpy.save('m.npy', m); os.system('{tool} < m.npy > {name}; rm m.npy')")


# The file; a phrase of the message; what the command adds to the name (or "-" and what it drops); the values; the writer.
FORMATS = [
    ("m.xlsx", "Excel workbook (.xlsx)", ".csv", M, python("m.to_excel('m.xlsx')")),
    ("m.ods", "OpenDocument", ".csv", M, python("m.to_excel('m.ods')")),
    ("m.xls", "Excel workbook (.xls)", ".csv", M, python(
        "import numpy, xlwt; w = xlwt.Workbook(); s = w.add_sheet('s'); [s.write(*at, v) for at, v in numpy.ndenumerate(m)]; w.save('m.xls')")),
    ("m.parquet", "Parquet", ".csv", M, python("m.to_parquet('m.parquet')")),
    ("m.feather", "Feather", ".csv", M, python("m.to_feather('m.feather')")),
    ("m.dta", "Stata", ".csv", M, python("m.to_stata('m.dta', version=118, write_index=False)")),
    ("m.sav", "SPSS", ".csv", M, python("import pyreadstat; pyreadstat.write_sav(m, 'm.sav')")),
    ("m.fits", "FITS", ".npy", M, python("import astropy.io.fits as f; f.writeto('m.fits', m.values)")),
    ("m.fits.gz", "FITS", ".npy", M, python("import astropy.io.fits as f; f.writeto('m.fits.gz', m.values)")),
    ("frame.h5", "data frame", ".csv", M, python("m.to_hdf('frame.h5', key='m', format='table', data_columns=True)")),
    ("m.npz", "SciPy", ".mtx", M, python("import scipy.sparse as s; s.save_npz('m.npz', s.csr_matrix(m.values))")),
    ("m.rua", "Harwell-Boeing", ".mtx", M[:2], python("import scipy.io, scipy.sparse as s; scipy.io.hb_write('m.rua', s.csc_matrix(m.values[:2]))")),
    ("m.rds", "R object", ".csv", M, r("saveRDS(m, 'm.rds')")),
    ("frame.rds", "R object", ".csv", M, r("saveRDS(as.data.frame(m), 'frame.rds', compress='xz')")),
    ("text.rds", "R object", ".csv", M, r("saveRDS(m, 'text.rds', ascii=NA)")),
    ("m.RData", "R workspace", ".m.csv", M, r("f <- sin; save(f, m, file='m.RData')")),
    ("m.rda", "R workspace", ".m.csv", M, r("save(m, file='m.rda', compress='bzip2')")),
    ("m.bed", "PLINK", ".raw", GENOTYPES, shell(PED + "plink --file p --make-bed --out m")),
    ("m.pgen", "PLINK", ".raw", 2 - GENOTYPES, shell(PED + "plink --file p --make-bed --out p; plink2 --bfile p --make-pgen --out m")),
    ("m.nc", "classic netCDF", ".nc4", SHORT, shell(f"echo '{CDL}' | ncgen -k nc3 -o m.nc")),
    ("m.hdf", "HDF4", ".nc4", SHORT, shell(f"echo '{CDL}' | ncgen-hdf -o m.hdf")),
    ("m.oct", "Octave", ".h5", M, ["octave", "--eval", "m = [1/3 2; -4e-20 5; 7 .1]; save -binary m.oct m"]),
    ("m.arma", "Armadillo", ".npy", M, armadillo("m.arma", "arma_binary")),
    ("text.arma", "Armadillo", ".txt", M, armadillo("text.arma", "arma_ascii")),
    ("sizes.dat", "Fortran", ".npy", M, fortran("sizes.dat", "write(1) 3, 2\nwrite(1) m\nwrite(1) m(:,1)")),
    ("one.dat", "Fortran", ".npy", M[:2].astype("f4"), fortran("one.dat", "write(1) 2, real(m(1:2,:))", ", convert='big_endian'")),
    ("columns.dat", "Fortran", ".npy", M, fortran("columns.dat", "write(1) m(:,1)\nwrite(1) m(:,2)")),
    ("m.npy.gz", "gzip", "-.gz", M, packed("gzip", "m.npy.gz")),
    ("m.npy.bz2", "bzip2", "-.bz2", M, packed("bzip2 -1", "m.npy.bz2")),
    ("m.npy.xz", "xz", "-.xz", M, packed("xz", "m.npy.xz")),
    ("m.npy.zst", "zstd", "-.zst", M, packed("zstd", "m.npy.zst")),
    ("m.packed", "gzip", ".unpacked", M, packed("gzip", "m.packed")),
]


def advised_command(message):
    return message.rsplit(": ", 1)[1]


def follow_advice(echelon, name, phrase, change, expected):
    """The file lies in echelon's folder. Nothing but the converted file may come of its name."""
    message = echelon(["convert", "--", name], expect=3).report["message"]
    assert phrase in message, message
    done = subprocess.run(advised_command(message), shell=True, cwd=echelon.folder, capture_output=True, text=True)
    assert done.returncode == 0 and not (echelon.folder / "x").exists(), f"{message}\n{done.stdout}{done.stderr}"
    converted = name.removesuffix(change[1:]) if change.startswith("-") else name + change
    echelon(["convert", "-o", "read.npy", "--overwrite", "--", converted])
    np.testing.assert_array_equal(np.load(echelon.folder / "read.npy"), expected)


def main(arguments):
    failures = 0
    for name, phrase, change, expected, writer in FORMATS:
        if set(arguments) - {"--fixtures"} and name not in arguments:
            continue
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(writer, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            if "--fixtures" in arguments:
                shutil.copy(Path(folder, name), FIXTURES)
            for path in list(Path(folder).iterdir()):
                path.rename(path.with_name(AWKWARD + path.name))
            try:
                follow_advice(Echelon(folder), AWKWARD + name, phrase, change, expected)
                print(name, "converts")
            except AssertionError as error:
                print(name, "FAILS:", error)
                failures += 1
    return failures > 0


if __name__ == "__main__":
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    sys.exit(main(sys.argv[1:]))

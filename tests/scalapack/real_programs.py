"""real_programs.py [NAME...]: Debian's ScaLAPACK testers and Quantum ESPRESSO, with and without the library.

A NAME is `espresso`, or a tester such as xdlu or PBLAS/zpb3tst. The default is all of them."""

import re
import sys
import tempfile
from pathlib import Path

from support.scalapack import INVALID, TAKE_ALL, outcomes, run, run_tester

# The routines that each tester must be seen to have taken. There is none for a complex SVD.
FAMILIES = {"x?lu": ("sdcz", "getrf getrs"), "x?llt": ("sdcz", "potrf potrs"), "x?inv": ("sdcz", "getrf getri potrf potri"),
            "PBLAS/?pb3tst": ("sdcz", "gemm"), "x?svd": ("sd", "gesvd")}
TESTERS = {name.replace("?", prefix): {f"p{prefix}{routine}" for routine in routines.split()}
           for name, (prefixes, routines) in FAMILIES.items() for prefix in prefixes}
TESTERS |= {f"x{prefix}sep": {f"p{prefix}syev", f"p{prefix}syevd"} for prefix in "sd"}
TESTERS |= {f"x{prefix}sep": {f"p{prefix}heevd"} for prefix in "cz"}

SILICON = """&control
  pseudo_dir = '/usr/share/espresso/pseudo'
/
&system
  ibrav = 2, celldm(1) = 10.26, nat = 2, ntyp = 1, ecutwfc = 14, nbnd = 12
/
&electrons
  conv_thr = 1e-12
/
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.26 0.25 0.24
"""
# At the gamma point alone the matrices are real.
K_POINTS = {"pdsyevd": "K_POINTS gamma\n", "pzheevd": "K_POINTS tpiba\n1\n0.25 0.25 0.25 1\n"}


def check_tester(name, folder):
    try:
        alone = run_tester(name, folder, {}, timeout=120)[:2]
    except AssertionError as error:
        alone = str(error).partition(":")[0]
    passed, failed, log = run_tester(name, folder, TAKE_ALL, timeout=1800)
    taken, reasons = outcomes(log)
    print(f"{name}: (passed, failed) {passed, failed}, and {alone} alone; taken {dict(taken)}; passed on {dict(reasons)}", flush=True)
    is_as_good = failed <= alone[1] and passed >= alone[0] if isinstance(alone, tuple) else failed == 0 and passed > 0
    return is_as_good and TESTERS[name] <= set(taken) and set(reasons) <= INVALID


def check_espresso(routine, folder):
    (folder / "si.in").write_text(SILICON + K_POINTS[routine])
    energies = []
    for variables in {}, TAKE_ALL:
        _, log = run(4, ["pw.x", "-ndiag", 4, "-in", "si.in"], folder, {"OMP_NUM_THREADS": 1, **variables}, 1800)
        hartrees = re.search(r"<etot>(\S+)</etot>", (folder / "pwscf.xml").read_text())[1]
        (folder / "pwscf.xml").unlink()
        energies.append(2 * float(hartrees))
    taken, reasons = outcomes(log)
    print(f"pw.x: {energies[1]} Ry, and {energies[0]} alone; taken {dict(taken)}; passed on {dict(reasons)}", flush=True)
    return abs(energies[0] - energies[1]) < 1e-8 and routine in taken and set(reasons) <= {"a workspace query"}


def main(names):
    failures = []
    for name in names or [*TESTERS, "espresso"]:
        with tempfile.TemporaryDirectory() as folder:
            if not (all([check_espresso(routine, Path(folder)) for routine in K_POINTS]) if name == "espresso"
                    else check_tester(name, Path(folder))):
                failures.append(name)
    sys.exit(f"failed: {' '.join(failures)}" if failures else 0)


main(sys.argv[1:])

"""Injects a fault on one rank, and watches every rank end."""

import re
import shlex

import harness


def run_with_fault(folder, command, fault, ranks):
    """Returns the run, once every rank is seen to have ended with the report's exit code."""
    def launch(count):  # mpirun would show only the first rank's code, and end the others
        return [*harness.launcher(count), "sh", "-c", '"$@"; echo "rank ended with $?"', "sh"]

    echelon = harness.Echelon(folder, launch)
    before = echelon.files()
    run = echelon([*shlex.split(command), "--quiet", "-o", "out.h5"], ranks=ranks, env={"ECHELON_INJECT": fault})
    code = run.report["exit_code"]
    assert re.findall(r"rank ended with (\d+)", run.stdout) == [str(code)] * ranks, f"{fault}\n{run.stderr}"
    if code:
        assert run.stderr.count(run.report["message"]) == 1, run.stderr
        assert echelon.files() == before
    return run

"""The shipped batch scripts, on a real one-node Slurm that listens on 127.0.0.1."""

import json
import os
import pty
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import ENDLESS, MPI_SETTINGS, PROGRAM, ROOT, wait_until

TOOLS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "salloc", "srun", "scancel", "scontrol", "sinfo", "squeue")
CONFIGURATION = """ClusterName=echelon
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={root}/munge.socket,cred_expire=5
StateSaveLocation={root}
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
TmpFS={root}
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=2
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


class Slurm:
    def __init__(self, root, folder):
        self.root, self.folder = root, folder
        outside = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))}
        self.env = {**MPI_SETTINGS, **outside, "PATH": os.environ["PATH"] + ":/usr/sbin",
                    "SLURM_CONF": str(root / "slurm.conf"), "ECHELON": str(PROGRAM)}

    def __call__(self, *command):
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60,
                              check=True).stdout.strip()

    def start_daemon(self, stack, *command):
        log = stack.enter_context(open(self.root / "daemons.log", "a"))
        daemon = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        stack.callback(daemon.wait, 30)
        stack.callback(daemon.terminate)
        return daemon

    def start(self, stack):
        root = self.root
        (root / "spool").mkdir()
        (root / "slurm.conf").write_text(
            CONFIGURATION.format(root=root, host=socket.gethostname().split(".")[0], ports=free_ports()))
        self("mungekey", "--create", f"--keyfile={root}/munge.key")
        self.start_daemon(stack, "munged", "--foreground", "--force", f"--key-file={root}/munge.key",
                          f"--socket={root}/munge.socket", f"--pid-file={root}/munged.pid",
                          f"--seed-file={root}/munge.seed")
        wait_until((root / "munge.socket").exists, 10)
        self.start_daemon(stack, "slurmctld", "-D", "-c")
        time.sleep(0.3)  # a node that finds no controller waits long before it tries again
        self.start_daemon(stack, "slurmd", "-D")
        wait_until(lambda: self("sinfo", "-h", "-o", "%t") == "idle", 30)
        stack.callback(self.drain)

    def drain(self):
        self("scancel", "--partition=all")
        wait_until(lambda: not self("squeue", "-h"), 30)

    def submit(self, script, *arguments, options=()):
        return self("sbatch", "--parsable", "--nodes=1", "--cpus-per-task=1", *options, ROOT / "slurm" / script,
                    *arguments)

    def state(self, job):
        return self("squeue", "-h", "--states=all", "-j", job, "-o", "%T").split()

    def await_success(self, job):
        wait_until(lambda: not self("squeue", "-h"))
        assert set(self.state(job)) == {"COMPLETED"}, self.logs()

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("slurm-*.out"))

    def report(self, name):
        return json.loads((self.folder / name).read_text())


@pytest.fixture
def slurm(tmp_path):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        root.chmod(0o755)
        cluster = Slurm(root, tmp_path)
        missing = [tool for tool in TOOLS if not shutil.which(tool, path=cluster.env["PATH"])]
        if missing or os.geteuid() != 0:
            pytest.skip("Slurm cannot be started: it needs root, and the packages slurm-wlm and munge")
        try:
            cluster.start(stack)
        except (AssertionError, subprocess.SubprocessError) as error:
            pytest.skip(f"Slurm cannot be started: {error}")
        if "pmix" not in cluster("srun", "--mpi=list"):
            pytest.skip("this Slurm has no PMIx plug-in")
        yield cluster


def test_the_cpu_script_and_the_scaling_study(slurm):
    (slurm.folder / "inputs").symlink_to(ROOT / "inputs")
    job = slurm.submit("cpu.sbatch", ROOT / "jobs/kriging.job")
    slurm.await_success(job)
    report = slurm.report(f"echelon-{job}.json")
    assert (report["status"], report["ranks"], report["slurm_job_id"]) == ("ok", 2, job)
    assert len(report["hosts"]) == 1 and (slurm.folder / "kriging-estimates.h5").exists()

    job = slurm.submit("scaling.sbatch", "cholesky", "gen:spd:100", options=["--array=1,2", "--ntasks=2"])
    slurm.await_success(job)
    assert [slurm.report(f"scaling-{job}-{ranks}.json")["ranks"] for ranks in (1, 2)] == [1, 2]


def test_srun_without_pmix_is_explained_unless_there_is_one_rank(slurm):
    script = 'srun --mpi=none -n "$1" "$0" devices 2>&1; echo "exit $?"'
    assert slurm("sh", "-c", script, PROGRAM, "1").endswith("exit 0")
    assert slurm("salloc", "-n", "2", PROGRAM, "devices").count("rank ") == 1
    several = slurm("sh", "-c", script, PROGRAM, "2")
    assert several.count("launcher does not match") == 1 and several.endswith("exit 2")


def test_what_is_typed_in_an_interactive_srun_runs_once(slurm):
    """Where PMIx is the site's default, the shell inherits its variables, but the other tasks never join."""
    (slurm.folder / "wrapper").write_text('"$ECHELON" generate spd 2 --quiet --report "$1"\nexit\n')
    typed = "sh wrapper typed.json; srun --overlap --mpi=pmix sh wrapper launched.json </dev/null; exit\n"
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "wb") as screen:
        keys.write(typed.encode())
        for task in (["bash", "--norc"], ["sh", "wrapper", "task.json"]):
            subprocess.run(["srun", "--mpi=pmix", "-n", "2", "--pty", *task], env=slurm.env, cwd=slurm.folder,
                           stdin=screen, stdout=screen, timeout=60, check=True)
    assert [slurm.report(f"{name}.json")["ranks"] for name in ("typed", "launched", "task")] == [1, 2, 2]


def test_a_warned_job_stops_requeues_itself_and_resumes(slurm):
    steps = slurm.folder / "a.job"
    steps.write_text(f"cholesky gen:spd:64 -o first.h5\n{ENDLESS} -o second.h5\n")
    job = slurm.submit("resume.sbatch", "a.job")
    wait_until(lambda: "[2/2]" in slurm.logs())
    steps.write_text("cholesky gen:spd:64 -o first.h5\nsolve first.h5 gen:ramp:64 -o second.h5\n")
    slurm("scancel", "--signal=USR1", job)  # what --signal=USR1@120 sends
    slurm.await_success(job)
    for attempt, expected in enumerate([["ok", "interrupted"], ["skipped", "ok"]]):
        assert [step["status"] for step in slurm.report(f"echelon-{job}-{attempt}.json")["steps"]] == expected
    assert len(list(slurm.folder.iterdir())) == 6  # the job, its log, two reports and two outputs

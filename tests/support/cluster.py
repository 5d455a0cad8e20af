"""A real two-node Slurm cluster in private namespaces. Its nodes share this machine's cores."""

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.builds import ROOT
from support.harness import MONTBENCH, wait_until
from support.needs import need, need_program

NAMESPACES = ["--net", "--mount", "--uts", "--pid"]


@dataclass(frozen=True)
class Cluster:
    first_process: int
    configuration: Path

    def run(self, *command, cwd="/", env=None, timeout=300):
        """On the head node."""
        enter = ["nsenter", "--target", str(self.first_process), *NAMESPACES, "env", f"--chdir={cwd}"]
        environment = {**os.environ, "SLURM_CONF": str(self.configuration), **(env or {})}
        return subprocess.run(
            [*enter, *map(str, command)], env=environment, capture_output=True, text=True, timeout=timeout
        )

    def montbench(self, *arguments, **options):
        return self.run(*MONTBENCH, *arguments, **options)

    def jobs(self):
        return self.run("squeue", "--noheader", "--format=%i").stdout.split()

    def processes(self):
        return self.run("sh", "-c", "cat /proc/[0-9]*/comm").stdout.split()

    def restart_requeued(self, job, seconds=60):
        """Skips the two minutes for which Slurm holds a requeued job back."""
        awaited = {"Restarts=1", "JobState=PENDING"}
        wait_until(lambda: awaited <= set(self.run("scontrol", "show", "job", job).stdout.split()), seconds)
        time.sleep(2)  # slurmd refuses a job that starts in the second in which its credential was revoked
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now")

    def wait_until_idle(self):
        wait_until(lambda: not self.jobs(), seconds=200)


@contextlib.contextmanager
def running_cluster():
    for program in ("slurmctld", "slurmd", "munged", "ip", "unshare", "nsenter"):
        need_program(program)
    need(os.geteuid() == 0, "starting a Slurm cluster needs root")
    need(not subprocess.run(["unshare", *NAMESPACES, "--fork", "true"]).returncode, "namespaces are not allowed here")
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        state = Path(folder)
        state.chmod(0o755)
        command = [
            "unshare",
            *NAMESPACES,
            "--kill-child",
            "--mount-proc",
            "bash",
            ROOT / "tests/cluster/start.sh",
            state,
        ]
        with subprocess.Popen(command, stdout=log, stderr=log) as keeper:
            try:
                wait_until((state / "munge.pid").exists, seconds=20)
                children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text()
                cluster = Cluster(int(children), state / "slurm.conf")
                idle = ["sinfo", "--noheader", "--partition=main", "--states=idle", "--format=%D"]
                wait_until(lambda: cluster.run(*idle).stdout.strip() == "2")
                yield cluster
            finally:
                keeper.kill()
                print((state / "log").read_text()[-3000:])

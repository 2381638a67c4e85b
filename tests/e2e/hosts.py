"""Several hosts on one machine, and a Slurm cluster on them. All of it is private to the test."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from harness import TIMEOUT, Job, Workspace, wait_until

UNSHARE = ["unshare", "--pid", "--kill-child", "--mount-proc", "--net", "--uts"]
SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


def require(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name, path=SYSTEM_PATH)]:
        pytest.skip(f"needs {', '.join(missing)}: see `ci/setup cluster`")


class Hosts:
    """The named hosts and `head`, on one switch."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        require("unshare", "nsenter", "ip")
        probe = [*UNSHARE, "ip", "link", "add", "switch", "type", "bridge"]
        env = {"PATH": SYSTEM_PATH}
        if subprocess.run(probe, env=env, capture_output=True, timeout=TIMEOUT).returncode:
            pytest.skip("needs root, with the right to make namespaces")
        self.folder = folder
        self.agent = folder / "on"
        self.environment = {"PATH": SYSTEM_PATH, "TMPDIR": "/run"}
        self.holder = subprocess.Popen(
            [*UNSHARE, str(Path(__file__).with_name("make_hosts")), str(folder), *names],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout and self.holder.stdout.readline() == b"ready\n"

    def close(self) -> None:
        self.holder.communicate(timeout=TIMEOUT)

    def enter(self, directory: Path) -> list[str]:
        """The start of a command that runs on `head`."""
        spaces = f"/proc/{self.holder.pid}/ns"
        return [
            *("nsenter", f"--target={self.holder.pid}", "--mount", "--net", "--uts"),
            *(f"--pid={spaces}/pid_for_children", "env", f"--chdir={directory}"),
        ]

    def start(self, workspace: Workspace, *command: object, **options: Any) -> Job:
        command = (*self.enter(workspace.path), *command)
        return workspace.start_command(command, self.environment, **options)

    def run(self, *command: object) -> str:
        words = [*self.enter(self.folder), *map(str, command)]
        return subprocess.check_output(words, env=self.environment, text=True, timeout=TIMEOUT)

    def set_link(self, host: str, state: str) -> None:
        """Packets just vanish: the host keeps its carrier and its address."""
        change = {"cut": ["nomaster"], "mended": ["master", "switch"]}[state]
        self.run("ip", "link", "set", f"to-{host}", *change)

    def programs(self) -> list[str]:
        """The names of the processes that are alive on any host."""
        listing = self.run("sh", "-c", "cat /proc/[0-9]*/stat 2>/dev/null; true")
        entries = [line.partition("(")[2].rpartition(") ") for line in listing.splitlines()]
        return [name for name, _, rest in entries if not rest.startswith("Z")]


SLURM_CONF = """\
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/run/state
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdPidFile=/run/%n.pid
SlurmdLogFile={folder}/%n.log
SlurmdSpoolDir={folder}/%n/spool
TmpFS={folder}/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MailProg=/bin/true
NodeName=a,b CPUs=1
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


class Slurm(Hosts):
    """A controller on `head`, and the nodes `a` and `b`, with one processor each."""

    def __init__(self, folder: Path) -> None:
        require("munged", "slurmctld", "slurmd", "sbatch")
        super().__init__(folder, ["a", "b"])
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")

    def boot(self) -> None:
        folder = self.folder
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # loaded, but not used
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        self.run("munged", "--force", "--socket=/run/munge.socket", *files)
        self.run("slurmctld")
        for node in "ab":
            (folder / node / "spool").mkdir(parents=True)
            self.run(self.agent, node, "slurmd")
        wait_until(lambda: self.run("sinfo", "-h", "-p", "usual", "-o", "%t %D") == "idle 2\n")

    def submit(self, workspace: Workspace, *arguments: object) -> str:
        result = self.start(workspace, "sbatch", "--parsable", *arguments).wait()
        return result.succeeded().stdout.strip()

    def show(self, job: str) -> dict[str, str]:
        fields = self.run("scontrol", "show", "job", job).split()
        return dict(field.split("=", 1) for field in fields if "=" in field)

    def wait_for(self, job: str, *states: str) -> dict[str, str]:
        wait_until(lambda: self.show(job)["JobState"] in states)
        return self.show(job)

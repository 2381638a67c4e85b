"""Three hosts that reach each other over TCP. Needs root."""

import re

import pytest
from harness import PROGRAM, Run, distance, wait_until
from hosts import Hosts
from troubles import slow_steps, steps

EXACT = ("trainer.reproducible=any_ranks", "trainer.micro_batch_size=2", "datamodule.val=null")


@pytest.fixture
def hosts(tmp_path_factory):
    cluster = Hosts(tmp_path_factory.mktemp("hosts"), ["a", "b", "c"])
    yield cluster
    cluster.close()


def start(hosts, workspace, *overrides, layout="a,b,c", **options):
    return hosts.start(
        workspace,
        *("mpirun", "--mca", "plm_rsh_agent", hosts.agent, "--mca", "btl", "tcp,self,vader"),
        *("--bind-to", "none", "--host", layout),
        *(PROGRAM, "config.yaml", "output_dir=out", *workspace.device_overrides, *overrides),
        **options,
    )


def test_uneven_hosts_match_one_host(hosts, workspace):
    start(hosts, workspace, layout="a:2,b,c").wait().succeeded()
    run = Run(workspace.path / "out")
    assert run.hparams["hosts"] == ["a", "b", "c"] and run.hparams["world_size"] == 4
    assert distance(run.weights, workspace.train(ranks=4).weights) < 1e-5


def test_bf16_gradients_cross_uneven_hosts(hosts, workspace):
    wire = "trainer.wire_precision=bf16"
    start(hosts, workspace, wire, layout="a:2,b,c").wait().succeeded()
    assert 0 < distance(Run(workspace.path / "out").weights, workspace.train().weights) < 1e-2


def test_cut_link_ends_the_job_with_a_diagnosis_and_it_resumes(hosts, workspace, troubles):
    settings = (*EXACT, *steps(400), troubles, "trainer.checkpoint_every_n_steps=20")
    # mpirun goes on waiting for the lost host until TCP gives up, by default for 15 minutes.
    hosts.run("sh", "-c", "echo 3 >/proc/sys/net/ipv4/tcp_retries2")
    errors = workspace.path / "errors"  # a pipe would be held open by the lost host's daemon
    with errors.open("w") as file:
        slow = (slow_steps(0.2, from_step=21), "trainer.timeout=3")
        job = start(hosts, workspace, *settings, *slow, stdout=file, stderr=file)
    run = Run(workspace.path / "out")
    wait_until(lambda: list(run.folder.glob("checkpoints/*.safetensors")))
    hosts.set_link("b", "cut")
    log = run.folder / "train.log"
    wait_until(lambda: "is stuck" in log.read_text(), seconds=6)
    assert job.wait(timeout=30).status not in (0, 75)
    assert re.search(
        r"rank 1 on b is stuck at step \d+, in \w+: .* cut off from a", errors.read_text()
    )
    wait_until(lambda: "explaunch" not in hosts.programs(), seconds=15)

    hosts.set_link("b", "mended")
    resumed = start(hosts, workspace, *settings, slow_steps(0, from_step=21)).wait().succeeded()
    assert "Continuing at step 20" in resumed.stdout
    unbroken = workspace.train(*EXACT, *steps(400))
    assert run.files()["model.safetensors"] == unbroken.files()["model.safetensors"]

"""Which GPU and which cores real ranks end up with."""

import os
import shutil
from pathlib import Path

import harness
import pytest
from harness import ENDLESS, PROGRAM, ROOT, Run
from troubles import QUIET, build_library, troubled_data


def test_each_rank_may_see_one_gpu_but_not_the_same_one(workspace, monkeypatch):
    library = build_library("pretend_gpus", workspace.path, include=ROOT)
    for name in ("libcuda.so.1", "libexplaunch_cuda.so"):
        shutil.copy(library, workspace.path / name)
    monkeypatch.setattr(harness, "PROGRAM", shutil.copy(PROGRAM, workspace.path))

    def launch(letters):
        libraries = f"{workspace.path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        env = {
            "LD_LIBRARY_PATH": libraries,
            "GPU_OF_RANK": letters,
            "HWLOC_COMPONENTS": "-gl,-opencl,-cuda",
        }
        return workspace.run("config.yaml", "trainer.accelerator=cuda", ranks=2, env=env)

    assert "opened" not in launch("aa").failed("2 ranks on one host have only 1 GPU").stderr
    assert launch("ab").succeeded().stderr.count("opened GPU 0") == 2


@pytest.mark.parametrize("binding", [(), ("--bind-to", "hwthread")], ids=["default", "explicit"])
def test_loader_threads_get_the_cores_of_their_rank(workspace, troubles, binding):
    allowed = os.sched_getaffinity(0)
    if len(allowed) == 1:
        pytest.skip("one core cannot show a binding")
    overrides = (troubles, troubled_data(read_blocks=[0.001]), "datamodule.train.num_workers=3")
    job = workspace.start_training(
        *overrides, *ENDLESS, *QUIET, "output_dir=out", mpirun=("-x", "TERM", *binding)
    )
    Run(workspace.path / "out").wait_for_training()
    threads = list(Path(f"/proc/{job.process_of_rank(0)}/task").iterdir())
    cores = {len(os.sched_getaffinity(int(thread.name))) for thread in threads}
    assert len(threads) > 3 and cores == {1 if binding else len(allowed)}

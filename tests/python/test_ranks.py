import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import Library, need, skip_unless_required

HERE = Path(__file__).resolve().parent
PROGRAM = [sys.executable, "-B", HERE / "on_ranks.py"]
ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}


@pytest.mark.parametrize("ranks", [1, 2, 3, 5, 8])
def test_mpi4py(ranks):
    # Importing it would start MPI in this process.
    if not importlib.util.find_spec("mpi4py") or not shutil.which("mpiexec"):
        skip_unless_required("mpi4py", "mpi4py or mpiexec is missing")
    # As a module, mpi4py ends all ranks when one fails.
    command = [HERE.parents[1] / "scripts/ranks.sh", str(ranks), *PROGRAM[:2], "-m", "mpi4py"]
    subprocess.run([*command, PROGRAM[2], "mpi"], check=True, timeout=300)


@pytest.mark.parametrize(("back_end", "ranks"), [("gloo", 1), ("gloo", 3), ("nccl", 1)])
def test_torch_distributed(back_end, ranks, tmp_path):
    if not need("torch").cuda.is_available() and back_end == "nccl":
        skip_unless_required("cuda", "PyTorch has no GPU")
    commands = [[*PROGRAM, back_end, str(i), str(ranks), tmp_path / "store"] for i in range(ranks)]
    started = [subprocess.Popen(command, env=ON_LOOPBACK) for command in commands]
    try:
        assert [it.wait(300) for it in started] == [0] * ranks
    finally:
        for it in started:
            it.kill()


@pytest.mark.parametrize("route", ["gloo-cpu", "gloo-cuda", "nccl-cuda"])
def test_sums_of_tensors_and_of_gradients(route, tmp_path):
    back_end, device = route.split("-")
    Library(f"torch-{device}")
    command = [*PROGRAM[:2], HERE / "on_tensor_ranks.py", back_end, device, tmp_path]
    subprocess.run(command, env=ON_LOOPBACK, check=True, timeout=300)


def test_messages_over_nccl_go_through_the_gpu_of_the_input(monkeypatch):
    """Stand-ins take the place of a second GPU, which few test machines have."""
    torch = need("torch")
    engine = need("reprosum._torch_ranks")
    monkeypatch.setattr(engine.dist, "get_backend_config", lambda group: "cuda:nccl")

    class OnThirdGpu(torch.Tensor):
        device, is_cuda = torch.device("cuda", 2), True

    x, group = torch.ones(1).as_subclass(OnThirdGpu), SimpleNamespace(bound_device_id=None)
    assert engine.device_of_messages(group, [[1.0], x]) == x.device
    assert engine.device_of_messages(group, [torch.ones(1, device="meta")]).index is None
    group.bound_device_id = torch.device("cuda", 1)
    assert engine.device_of_messages(group, [torch.ones(1)]) == group.bound_device_id

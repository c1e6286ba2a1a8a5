"""`dropcast run -- torchrun`, against the same job in fp32."""

import json
import sys

import pytest
import torch
from support import LAUNCHER, ROOT, error, output_of, run

JOB = ROOT / "tests/stacks/jobs/ranks.py"
SHARDED = ["fsdp2", "fsdp2_checkpointed", "fsdp"]


def torchrun(folder, launcher, ranks, device, backend, ways):
    folder.mkdir()
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    job = run(
        [*launcher, *command, *loopback, JOB, device, backend, folder, *ways],
        GLOO_SOCKET_IFNAME="lo",
        NCCL_SOCKET_IFNAME="lo",
        DROPCAST_REPORT=str(folder / "report.json"),
    )
    output_of(job)
    return [torch.load(folder / f"{rank}.pt") for rank in range(ranks)], job.stderr


def check(tmp_path, ranks, device, backend, ways, dtype="bf16"):
    launcher = [*LAUNCHER, "run", "--dtype", dtype, "--devices", device, "--"]
    if dtype == "fp8":
        launcher[-1:-1] = ["--rules", "linear=fp8"]
    limits = (0.02, 0.15) if dtype == "fp8" else (0, 0.03)
    (want, *_), _ = torchrun(tmp_path / "plain", [], ranks, device, backend, ways)
    (got, *others), told = torchrun(tmp_path / "cast", launcher, ranks, device, backend, ways)
    for way in ways:
        print(way, got[way]["share_kept"], want[way]["share_kept"], got[way]["collectives"])
        assert limits[0] < error(got[way]["change"], want[way]["change"]) < limits[1], way
        assert all(torch.equal(got[way]["change"], each[way]["change"]) for each in others), way
        assert {*got[way]["collectives"]} == {*want[way]["collectives"]}, way
        assert got[way]["collectives"] or ranks == 1, way
        # Copies of all the weights would take a half.
        if way in SHARDED and ranks > 1:
            assert got[way]["share_kept"] < want[way]["share_kept"] + 0.3, way
    names = ["report.json", "report.rank1.json"][:ranks]
    reports = [json.loads((tmp_path / "cast" / name).read_text()) for name in names]
    assert [each["rank"] for each in reports] == list(range(ranks))
    assert all(each["lowered_calls"] > 0 for each in reports)
    assert "nothing was lowered" not in told
    return told


def test_two_cpu_ranks(tmp_path):
    check(tmp_path, 2, "cpu", "gloo", ["ddp", "tensor_parallel", *SHARDED])


@pytest.mark.slow
def test_fp16_ranks_keep_their_saving_and_add_no_collective(device, tmp_path):
    check(tmp_path, 2, device, "gloo", ["ddp", *SHARDED], "fp16")


@pytest.mark.slow
def test_fp8_ranks_do_too(device, needs_fp8, tmp_path):
    check(tmp_path, 2, device, "gloo", ["ddp", *SHARDED], "fp8")


def test_an_nccl_rank_in_fp8(gpu, needs_fp8, tmp_path):
    check(tmp_path, 1, gpu, "nccl", ["ddp", *SHARDED], "fp8")


def check_far_gradients(tmp_path, ranks, device, backend):
    job = JOB.with_name("far_gradients.py")
    output_of(run([sys.executable, job, device, backend, str(ranks), tmp_path]))
    for rank in range(ranks):
        for way, errors in json.loads((tmp_path / f"{rank}.json").read_text()).items():
            assert max(errors) < 0.01, (rank, way, errors)
            # Layers on DTensors cannot be scaled, so they run in fp32.
            assert (min(errors) > 0) == (way != "tensor_parallel"), (rank, way, errors)


@pytest.mark.parametrize("ranks", [1, 4])
def test_ranks_with_tiny_and_huge_fp16_gradients_get_fp32s(device, tmp_path, ranks):
    check_far_gradients(tmp_path, ranks, device, "gloo")


def test_an_nccl_rank_with_tiny_and_huge_fp16_gradients(gpu, tmp_path):
    check_far_gradients(tmp_path, 1, gpu, "nccl")


@pytest.mark.parametrize(
    "ways", [["ddp", "sync_batch_norm"], ["tensor_parallel"], SHARDED[:2], ["fsdp"]]
)
def test_two_ranks_on_one_gpu(gpu, tmp_path, ways):
    check(tmp_path, 2, gpu, "gloo", ways)


def test_one_nccl_rank(gpu, tmp_path):
    check(tmp_path, 1, gpu, "nccl", ["ddp", "sync_batch_norm", "tensor_parallel", *SHARDED])


def test_ranks_agree_on_what_they_exchange(device, tmp_path):
    output_of(run([sys.executable, JOB.with_name("messages.py"), device, "gloo", 2, tmp_path]))


def test_nccl_delivers_in_groups_on_side_streams_and_from_graphs(gpu, tmp_path):
    output_of(run([sys.executable, JOB.with_name("messages.py"), gpu, "nccl", 1, tmp_path]))

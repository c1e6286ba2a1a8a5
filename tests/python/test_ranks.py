"""`dropcast run -- torchrun`, against the same job in fp32."""

import json
import sys

import pytest
import torch
from support import LAUNCHER, ROOT, error, output_of, run

JOB = ROOT / "tests/python/jobs/stacks/ranks.py"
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
    (want, *_), _ = torchrun(tmp_path / "plain", [], ranks, device, backend, ways)
    (got, *others), told = torchrun(tmp_path / "cast", launcher, ranks, device, backend, ways)
    for way in ways:
        print(way, got[way]["share_kept"], want[way]["share_kept"], got[way]["collectives"])
        assert 0 < error(got[way]["change"], want[way]["change"]) < 0.03, way
        assert all(torch.equal(got[way]["change"], each[way]["change"]) for each in others), way
        flags = {(f"{backend}:all_reduce", "float")} if dtype == "fp16" else set()
        assert {*got[way]["collectives"]} == {*want[way]["collectives"], *flags}, way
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


def test_sharded_fp16_ranks_are_scaled_and_keep_their_saving(device, tmp_path):
    assert "not scaled" not in check(tmp_path, 2, device, "gloo", SHARDED, "fp16")


def check_skipping(tmp_path, ranks, device, backend):
    job = JOB.with_name("shards_with_overflow.py")
    output_of(run([sys.executable, job, device, backend, str(ranks), tmp_path]))
    for rank in range(ranks):
        results = json.loads((tmp_path / f"{rank}.json").read_text())
        for way, result in results["ways"].items():
            assert result["moved"] == [False, True, False, True], (rank, way)
            assert result["error"] < 0.01 and result["finite"], (rank, way)
        assert results["own_shards_moved"] == [False, True, False, True], rank
        assert results["finite_by_hand"] and results["trials_with_a_scaler"] == 0


@pytest.mark.parametrize("ranks", [1, 4])
def test_sharded_ranks_keep_small_gradients_and_skip_together(device, tmp_path, ranks):
    check_skipping(tmp_path, ranks, device, "gloo")


def test_a_sharded_nccl_rank_keeps_small_gradients_and_skips(gpu, tmp_path):
    check_skipping(tmp_path, 1, gpu, "nccl")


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

"""`apex.parallel`, over PyTorch's own."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from dropcast.amp._layerwise import LARC

__all__ = ["LARC", "DistributedDataParallel", "SyncBatchNorm", "convert_syncbn_model"]

# In apex, the class lies in a module of the same name, and scripts name either.
LARC.LARC = LARC  # type: ignore[attr-defined]


def _sum_gradients(_state: object, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    future = dist.all_reduce(bucket.buffer(), async_op=True).get_future()
    return future.then(lambda done: done.value()[0])


class DistributedDataParallel(nn.parallel.DistributedDataParallel):
    """apex's options for tuning its own buckets and streams are accepted, and have no effect."""

    def __init__(
        self,
        module: nn.Module,
        message_size: int = 10_000_000,
        delay_allreduce: bool = False,
        shared_param: bool | None = None,
        allreduce_trigger_params: Any = None,
        retain_allreduce_buffers: bool = False,
        allreduce_always_fp32: bool = False,
        num_allreduce_streams: int = 1,
        allreduce_communicators: Any = None,
        gradient_average: bool = True,
        gradient_predivide_factor: float = 1.0,
        gradient_average_split_factor: float | None = None,
        prof: bool = False,
    ) -> None:
        # apex lets parameters go unused, and leaves each rank its own buffers.
        super().__init__(module, broadcast_buffers=False, find_unused_parameters=True)
        if not gradient_average:
            self.register_comm_hook(None, _sum_gradients)


class SyncBatchNorm(nn.SyncBatchNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        channel_last: bool = False,
        fuse_relu: bool = False,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, process_group)
        self.channel_last, self.fuse_relu = channel_last, fuse_relu

    def forward(self, input: Tensor, z: Tensor | None = None) -> Tensor:
        if self.channel_last:
            output = super().forward(input.movedim(-1, 1)).movedim(1, -1)
        else:
            output = super().forward(input)
        output = output if z is None else output + z
        return output.relu() if self.fuse_relu else output


def convert_syncbn_model(
    module: nn.Module, process_group: Any = None, channel_last: bool = False
) -> nn.Module:
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(module, process_group)
    for each in converted.modules():
        if type(each) is nn.SyncBatchNorm:
            each.__class__ = SyncBatchNorm
            each.channel_last, each.fuse_relu = channel_last, False
    return converted

"""What makes several processes compute exactly the loss and gradients of one."""

import torch
import torch.distributed as distributed
from torch import Tensor, nn


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: object, rows: Tensor) -> Tensor:
        shares = [torch.empty_like(rows) for _ in range(distributed.get_world_size())]
        distributed.all_gather(shares, rows)
        return torch.cat(shares)

    @staticmethod
    def backward(ctx: object, *gradients: Tensor) -> Tensor:
        # Summed here and averaged by DDP, which leaves the gradient of the one global loss.
        total = gradients[0].clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total.chunk(distributed.get_world_size())[distributed.get_rank()]


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, in rank order, with gradients."""
    return _Gather.apply(rows.contiguous()) if distributed.is_initialized() else rows


class GlobalBatchNorm(nn.modules.batchnorm._BatchNorm):
    """Batch normalisation over all processes' rows, for CPUs, which `nn.SyncBatchNorm` does not serve."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return super().forward(values)
        assert self.running_mean is not None
        assert self.running_var is not None
        assert self.momentum is not None
        moved = values.float().movedim(1, -1)
        rows = moved.flatten(0, -2)
        variances, means = gather(torch.stack(torch.var_mean(rows, dim=0, correction=0))[None]).unbind(1)
        mean, variance = means.mean(0), variances.mean(0) + means.var(0, correction=0)
        count = len(rows) * len(means)
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1), self.momentum)
        moved = (moved - mean) * (variance + self.eps).rsqrt()
        return (moved * self.weight + self.bias if self.affine else moved).movedim(-1, 1).to(values.dtype)

    def _check_input_dim(self, values: Tensor) -> None:
        pass


def synchronise_batch_norm(module: nn.Module, device: torch.device) -> None:
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(module)
        return
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm1d | nn.BatchNorm2d):
            replacement = GlobalBatchNorm(child.num_features, affine=child.affine)
            replacement.load_state_dict(child.state_dict())
            setattr(module, name, replacement)
        else:
            synchronise_batch_norm(child, device)

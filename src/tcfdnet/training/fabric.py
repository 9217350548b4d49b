"""The devices, processes and precision of a run."""

import os

import torch
from lightning_fabric import Fabric
from lightning_fabric.loggers import Logger
from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment

from tcfdnet.config import TrainConfig
from tcfdnet.inference.hardware import choose_device, has_native_bfloat16


def start_fabric(config: TrainConfig, device_name: str, logger: Logger | None = None) -> Fabric:
    """One process, or all those that `torchrun` started."""
    device = choose_device(device_name)
    processes = int(os.environ.get("WORLD_SIZE", 1))
    local = int(os.environ.get("LOCAL_WORLD_SIZE", processes))
    bfloat16 = has_native_bfloat16(device) if config.precision == "auto" else config.precision == "bfloat16"
    torch.backends.cudnn.benchmark = True  # every step has the same shapes
    fabric = Fabric(
        accelerator=device.type,
        strategy="ddp" if processes > 1 else "auto",
        devices=[device.index] if device.type == "cuda" and processes == 1 else local,
        num_nodes=processes // local,
        precision="bf16-mixed" if bfloat16 else "32-true",
        # Left to guess, Fabric takes a SLURM or MPI job's tasks for processes of this run.
        plugins=TorchElasticEnvironment() if processes > 1 else LightningEnvironment(),
        loggers=logger,
    )
    fabric.launch()
    fabric.barrier()
    return fabric

"""What a GPU needs of a training step, checked on the CPU."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tcfdnet.config import load_recipe
from tcfdnet.data.frames import FramesOnDevice
from tcfdnet.data.sampler import Sampler
from tcfdnet.data.store import Store
from tcfdnet.model.build import build_network
from tcfdnet.training.fabric import start_fabric
from tcfdnet.training.learner import Learner
from tcfdnet.training.objective import Objective


@pytest.fixture(params=["paper-small", "plus"])
def sampler(request, simulated, tiny_settings):
    store = Store(simulated)
    return Sampler(store, store.entries, load_recipe(request.param, tiny_settings | {"model.frames": 12}))


def test_frames_held_on_the_device_give_the_same_batches(sampler):
    from_disk = [sampler[step] for step in range(5)]
    cpu = torch.device("cpu")
    sampler.frames = [FramesOnDevice(sampler.store, sampler.entries, kind, cpu) for kind in sampler.renditions]
    for batch, expected in zip(sampler.read_ahead(range(5)), from_disk, strict=True):
        torch.testing.assert_close(batch.clips, expected.clips)


class HostReads(TorchDispatchMode):
    """Lists the operations whose result, or its shape, the host would have to wait for."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
        by_numbers = operation is torch.ops.aten.index.Tensor and all(i.dtype != torch.bool for i in args[1])
        if waits and not by_numbers:
            self.seen.append(str(operation))
        return operation(*args, **kwargs or {})


def test_a_step_never_reads_a_value_back(sampler):
    recipe = sampler.recipe
    objective = Objective(build_network(recipe.model), recipe.loss, torch.zeros(len(sampler.subjects), 0))
    learner, batch = Learner(objective, recipe, start_fabric(recipe.train, "cpu")), sampler[0]
    with HostReads() as reads:
        terms = learner.step(batch)
        assert reads.seen == []
        terms["loss"].item()
    assert len(reads.seen) == 1

"""The segmenter's loss, its training loop, and its export."""

import logging
import random
import time
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from joblib import Parallel, delayed
from safetensors.torch import load_file, save_file
from torch import Tensor

from tcfdnet.extract.crops import HEIGHT, WIDTH
from tcfdnet.simulate.figures import people_figures, thing_figure
from tcfdnet.training.segmenter.examples import Examples, Stage, places
from tcfdnet.training.segmenter.footage import TILE, read_footage
from tcfdnet.training.segmenter.muon import Muon
from tcfdnet.training.segmenter.network import Seen, Segmenter

STAGED = 6  # batches at once
KEPT = 12_000  # examples


def losses(seen: Seen, truth: Examples, cell_places: list[Tensor]) -> dict[str, Tensor]:
    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1)

    def surprise(logits: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, target.float(), reduction="none")

    mask, cells, verdict = seen.mask[:, None].float(), seen.cells.float(), seen.verdict[..., None, None].float()
    shared, either = (mask.sigmoid() * truth.mask, mask.sigmoid() + truth.mask)
    dice = 1 - 2 * shared.sum(dim=(2, 3), keepdim=True) / (either.sum(dim=(2, 3), keepdim=True) + 1)
    people, followed = F.avg_pool2d(truth.people, 4), truth.framed & truth.present
    boxes = cells[:, 1:] + torch.cat(torch.broadcast_tensors(*cell_places) * 2, dim=1)
    heights = (truth.boxes[:, 3:] - truth.boxes[:, 1:2]).clamp(min=0.2)
    return {
        "mask": 8 * mean(surprise(mask, truth.mask), truth.framed),
        "dice": 2 * mean(dice, followed),
        "people": 3 * surprise(cells[:, :1], people).mean(),
        # Small people have few cells, and count for more in each.
        "boxes": 4 * mean((boxes - truth.boxes).abs() / heights, (people > 0.5) / heights),
        "present": 0.5 * mean(surprise(verdict[:, :1], truth.present & ~truth.close), truth.framed | truth.close),
        "visible": mean(surprise(verdict[:, 1:2], truth.visible.clamp(0, 1)), followed & (truth.visible >= 0)),
        "uncut": 0.5 * mean(surprise(verdict[:, 2:], truth.uncut), followed & (truth.visible >= 0)),
    }


def batches(
    people: int, footage: Path | None, size: int, repeats: int, device: str, seed: int, workers: int
) -> Iterator[Examples]:
    figures = Parallel(workers)(delayed(people_figures)(seed, index) for index in range(people))
    things = [thing_figure(seed, index) for index in range(people)]
    tiles = read_footage(footage) if footage else np.empty((0, 7, TILE, TILE), np.uint8)
    stage = Stage(*(torch.tensor(each, device=device) for each in (np.concatenate(figures), np.array(things), tiles)))
    # Staging an example costs more than learning from it, so the latest are kept, and shown again in other guises.
    kept: list[Examples] = []
    for turn in count():
        with torch.device(device):
            if turn % (1 if device == "cuda" else 2) == 0:
                stage.repaint(3 * size)
            staged = stage.batch(STAGED * size)
            kept += (Examples(*(part[rows] for part in staged)) for rows in torch.randperm(STAGED * size).split(size))
        del kept[: -max(KEPT // size, STAGED)]
        for each in kept[-STAGED:] + random.choices(kept, k=STAGED * min(repeats, turn // 4)):
            yield _disguised(each)


def _disguised(truth: Examples) -> Examples:
    """Perhaps mirrored, and with its colours swapped."""
    pair = truth.pair.unflatten(1, (2, 3)).roll(random.choice([0, 0, 1, 2]), 2).flatten(1, 2)
    if random.random() < 0.5:
        return truth._replace(pair=pair)
    left, top, right, bottom = truth.boxes.flip(3).unbind(1)
    boxes = torch.stack([-right, top, -left, bottom], dim=1)
    return truth._replace(pair=pair.flip(3), mask=truth.mask.flip(3), people=truth.people.flip(3), boxes=boxes)


def train(
    examples: Iterable[Examples], out: Path, deadline: float, rate: float, device: str, start: Path | None
) -> None:
    """Until `time.monotonic` reaches the `deadline`. Weights are saved as it goes."""
    network, cell_places = Segmenter(), [each.to(device) for each in places(4)]
    if start:
        network.load_state_dict(load_file(start))
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = {each for each in network.parameters() if each.ndim > 1 and len(each) > 8}
    muon = Muon(hidden)
    adam = torch.optim.Adam([each for each in network.parameters() if each not in hidden], rate, (0.9, 0.98))
    began, usual = time.monotonic(), torch.zeros((), device=device)
    for step, truth in enumerate(examples):
        progress = min((time.monotonic() - began) / (deadline - began), 1)
        adam.param_groups[0]["lr"] = rate * min((step + 1) / 40, 1, 1.4 * (1 - progress))
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            seen = network(truth.pair.contiguous(memory_format=torch.channels_last))
        terms = losses(seen, truth, cell_places)
        network.zero_grad()
        torch.stack([*terms.values()]).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        adam.step()
        muon.step(adam.param_groups[0]["lr"])
        usual = torch.stack([*terms.values()]).detach().lerp(usual, 0.98)
        if step % 250 == 0 or progress == 1:
            shown = {name: round(term, 3) for name, term in zip(terms, usual.tolist(), strict=True)}
            logging.getLogger(__name__).info("step %d, %.0f%%: %s", step, 100 * progress, shown)
            save_file({name: tensor.contiguous() for name, tensor in network.state_dict().items()}, out)
        if progress == 1:
            return


def export(weights: Path, out: Path) -> None:
    """One ONNX file, with its weights."""
    network = Segmenter().eval()
    network.load_state_dict(load_file(weights))
    program = torch.onnx.export(
        network,
        (torch.zeros(2, 6, HEIGHT, WIDTH),),
        input_names=["pair"],
        output_names=Seen._fields,
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # they hold this machine's paths
    program.save(out, external_data=False)

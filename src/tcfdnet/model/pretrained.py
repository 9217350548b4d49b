"""Frozen towers: CLIP or SigLIP by hub name or folder, or a small ViT distilled from one."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.files import atomic_file, refuse_newer
from tcfdnet.model.tower import TowerShape, VisionTower
from tcfdnet.preprocess.rendition import SIZE

TINY = Path(__file__).parents[1] / "towers" / "tiny.safetensors"
DISTILLED_VERSION = 1


class Distilled(msgspec.Struct):
    """A distilled tower's header. It keeps its teacher's features of one dictionary, to spare a download."""

    version: int
    shape: TowerShape
    teacher: str
    texts_digest: str


def load_vision_tower(source: str) -> VisionTower:
    if not _is_distilled(source):
        return _from_transformers(_pretrained_model(source))
    header, tensors = _read_distilled(source)
    del tensors["text_features"]
    tower = VisionTower(header.shape)
    tower.load_state_dict(tensors)
    return tower


@torch.no_grad()
def encode_texts(source: str, texts: Sequence[str]) -> Tensor:
    """The frozen text tower's features (Eq. 13, before the adapter), (texts, width)."""
    if _is_distilled(source):
        header, tensors = _read_distilled(source)
        if header.texts_digest == _digest(texts):
            return tensors["text_features"].float()
        source = header.teacher
    model = _pretrained_model(source)
    with _loading(source) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    # SigLIP reads its last token, and was trained on padded text with no attention mask.
    padding = "max_length" if model.config.model_type == "siglip" else "longest"
    length = model.config.text_config.max_position_embeddings
    ids = tokenizer(list(texts), padding=padding, max_length=length, truncation=True, return_tensors="pt").input_ids
    return torch.cat([model.get_text_features(input_ids=batch).pooler_output for batch in ids.split(32)])


def save_distilled(path: Path, tower: VisionTower, teacher: str, texts: Sequence[str]) -> None:
    header = Distilled(DISTILLED_VERSION, tower.shape, teacher, _digest(texts))
    tensors = tower.state_dict() | {"text_features": encode_texts(teacher, texts)}
    with atomic_file(path) as draft:
        halved = {name: tensor.half().contiguous() for name, tensor in tensors.items()}
        save_file(halved, draft, {"tcfdnet": msgspec.json.encode(header).decode()})


def _is_distilled(source: str) -> bool:
    return source == "tiny" or source.endswith(".safetensors")


def _digest(texts: Sequence[str]) -> str:
    return hashlib.sha256(msgspec.json.encode(texts)).hexdigest()


def _read_distilled(source: str) -> tuple[Distilled, dict[str, Tensor]]:
    path = TINY if source == "tiny" else Path(source)
    try:
        with safe_open(path, "pt") as file:
            header = msgspec.json.decode((file.metadata() or {}).get("tcfdnet", ""), type=Distilled)
            refuse_newer(path, header.version, DISTILLED_VERSION)
            return header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, msgspec.DecodeError) as error:
        raise TcfdnetError(f"{path} is not a tower made by tcfdnet distil-tower: {error}") from error


@contextmanager
def _loading(source: str) -> Iterator[Any]:
    with needs_extra("towers", f"Loading the tower {source}"):
        import transformers
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise TcfdnetError(
            f"Cannot load the tower {source}. Set model.tower to a CLIP or SigLIP model's hub name or folder, "
            f"or to tiny. The cause: {str(error).splitlines()[0]}"
        ) from error


def _pretrained_model(source: str) -> Any:
    with _loading(source) as transformers:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.model_type not in ("clip", "siglip"):
            raise ValueError(f"it is a {config.model_type} model")
        return transformers.AutoModel.from_pretrained(source, dtype=torch.float32).eval()


@torch.no_grad()
def _from_transformers(model: Any) -> VisionTower:
    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    config, theirs, siglip = (model.config.vision_config, model.vision_model, model.config.model_type == "siglip")
    tower = VisionTower(
        TowerShape(
            width=config.hidden_size,
            layers=config.num_hidden_layers,
            heads=config.num_attention_heads,
            hidden=config.intermediate_size,
            patch=config.patch_size,
            out=config.hidden_size if siglip else model.config.projection_dim,
            attention_pooled=siglip,
            activation=config.hidden_act,
            eps=config.layer_norm_eps,
        )
    )
    embeddings = theirs.embeddings
    positions, side = embeddings.position_embedding.weight, config.image_size // config.patch_size
    grid = positions[-(side**2) :].T.reshape(1, -1, side, side)
    grid = F.interpolate(grid, size=SIZE // config.patch_size, mode="bicubic").flatten(2)[0].T
    tower.patches.weight.copy_(embeddings.patch_embedding.weight.flatten(1))
    same: list[tuple[Any, Any]] = [(tower.post_norm, theirs.post_layernorm)]
    ours: Any
    for ours, layer in zip(tower.layers, theirs.encoder.layers, strict=True):
        attention = layer.self_attn
        for name, parameter in ours.qkv.named_parameters():
            parameter.copy_(
                torch.cat([getattr(p, name) for p in (attention.q_proj, attention.k_proj, attention.v_proj)])
            )
        same += [(ours.norm, layer.layer_norm1), (ours.out, attention.out_proj)]
        same += [(ours.mlp.norm, layer.layer_norm2), (ours.mlp.fc1, layer.mlp.fc1), (ours.mlp.fc2, layer.mlp.fc2)]
    if siglip:
        pool, head, width = tower.pool, theirs.head, config.hidden_size
        weight, bias = head.attention.in_proj_weight, head.attention.in_proj_bias
        pool.query.copy_(F.linear(head.probe, weight[:width], bias[:width]))
        pool.kv.load_state_dict({"weight": weight[width:], "bias": bias[width:]})
        same += [(pool.out, head.attention.out_proj), (pool.mlp.norm, head.layernorm)]
        same += [(pool.mlp.fc1, head.mlp.fc1), (pool.mlp.fc2, head.mlp.fc2)]
        tower.patches.bias.copy_(embeddings.patch_embedding.bias)
        tower.positions.copy_(grid)
    else:
        same += [(tower.pre_norm, theirs.pre_layrnorm), (tower.projection, model.visual_projection)]
        tower.patches.bias.zero_()
        tower.positions.copy_(torch.cat([positions[:1] + embeddings.class_embedding, grid]))
        tower.pixel_mean.copy_(torch.tensor(OPENAI_CLIP_MEAN)[:, None, None])
        tower.pixel_std.copy_(torch.tensor(OPENAI_CLIP_STD)[:, None, None])
    for ours, original in same:
        ours.load_state_dict(original.state_dict())
    return tower

import pytest
import torch
import transformers
from torch.testing import assert_close
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

import tcfdnet
from tcfdnet.data.store import Store
from tcfdnet.model.pretrained import encode_texts, load_vision_tower
from tcfdnet.text import load_dictionary
from tcfdnet.training.distil_tower import distil_tower

SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SIZES | {"image_size": 224, "patch_size": 16}
SIGLIP = "google/siglip-base-patch16-224"


def randomised(model):
    """Zero biases and unit norms would hide a weight that was not copied."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model.eval()


@pytest.fixture(scope="module")
def clip_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz-,." for end in ("", "</w>")]
    vocabulary = {token: number for number, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    transformers.CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    text = SIZES | {"vocab_size": 60, "bos_token_id": 58, "eos_token_id": 59}
    config = transformers.CLIPConfig(text_config=text, vision_config=VISION, projection_dim=12)
    randomised(transformers.CLIPModel(config)).save_pretrained(folder)
    return str(folder)


def assert_matches_siglip(source):
    images = torch.rand(2, 3, 64, 64)
    theirs = transformers.AutoModel.from_pretrained(source).vision_model(2 * images - 1, interpolate_pos_encoding=True)
    expected = torch.cat([theirs.pooler_output[:, None], theirs.last_hidden_state], dim=1)
    assert_close(load_vision_tower(source)(images), expected, atol=1e-3, rtol=1e-3)


def test_clip_tower_matches_transformers(clip_folder):
    model, images = transformers.AutoModel.from_pretrained(clip_folder), torch.rand(2, 3, 64, 64)
    pixels = (images - torch.tensor(OPENAI_CLIP_MEAN)[:, None, None]) / torch.tensor(OPENAI_CLIP_STD)[:, None, None]
    theirs = model.vision_model(pixels, interpolate_pos_encoding=True)
    tokens = load_vision_tower(clip_folder)(images)
    assert_close(tokens, model.visual_projection(model.vision_model.post_layernorm(theirs.last_hidden_state)))
    assert tokens.shape == (2, 17, 12)


def test_siglip_tower_matches_transformers(tmp_path):
    config = transformers.SiglipConfig(text_config=SIZES | {"vocab_size": 60}, vision_config=VISION)
    randomised(transformers.SiglipModel(config)).save_pretrained(tmp_path)
    assert_matches_siglip(str(tmp_path))


@pytest.mark.hub
def test_real_siglip_matches_transformers_and_the_tiny_towers_texts():
    assert_matches_siglip(SIGLIP)
    texts = [text for modality in tcfdnet.Modality for text in load_dictionary().texts(modality)]
    assert_close(encode_texts("tiny", texts)[:2], encode_texts(SIGLIP, texts[:2]), atol=0.02, rtol=0.01)


def test_a_texts_features_do_not_depend_on_the_others(clip_folder):
    both = encode_texts(clip_folder, ["a scan", "a much longer silhouette"])
    assert_close(both[:1], encode_texts(clip_folder, ["a scan"]))
    assert not torch.allclose(both[0], both[1])


def test_a_distilled_clip_trains_a_model_that_needs_no_tower(clip_folder, simulated, tiny_settings, tmp_path):
    student = tmp_path / "student.safetensors"
    assert distil_tower(clip_folder, Store(simulated), student, images=60, steps=40) > 0.3
    settings = tiny_settings | {"model.tower": student, "train.steps": 1}
    folder = tcfdnet.train("paper-small", simulated, tmp_path / "run", settings).model
    student.unlink()
    assert tcfdnet.load(folder).shape == (8, 8)


def test_a_folder_that_is_no_tower_is_refused(tmp_path):
    with pytest.raises(tcfdnet.TcfdnetError, match="Cannot load the tower"):
        load_vision_tower(str(tmp_path))

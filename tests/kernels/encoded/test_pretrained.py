"""The real models. These tests need the `models` extra, and download two models on first use."""

import json
import pickle
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import kernelmean as km

# Not `importorskip`, which --require-optional turns into a failure.
pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="the models extra is not installed"
)

TEXTS = ["Where is my card?", "My card has not arrived yet.", "Preheat the oven to 200 degrees."]
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def loaded(name):
    try:
        return km.encoder(name)
    except km.InputError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        pytest.skip(f"{name} cannot be fetched")


@pytest.fixture(scope="module")
def text_model():
    return loaded("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="module")
def image_model():
    return loaded("facebook/dinov2-small")


@pytest.fixture
def images(rng):
    sizes = [(20, 30, 3), (3, 40, 3)]
    return [Image.fromarray(rng.integers(256, size=size, dtype=np.uint8)) for size in sizes]


def test_texts_of_like_meaning_are_near_whatever_is_in_the_batch(text_model):
    vectors = text_model(TEXTS)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    np.testing.assert_allclose(text_model(TEXTS[:1]), vectors[:1], atol=1e-5)


def test_long_texts_get_a_note(text_model):
    with pytest.warns(km.KernelMeanWarning, match="first 256 tokens.* 1 of the 4"):
        text_model([*TEXTS, "word " * 300])


def test_a_pickle_holds_only_the_name(text_model):
    content = pickle.dumps(text_model)
    assert len(content) < 500
    np.testing.assert_array_equal(pickle.loads(content)(TEXTS), text_model(TEXTS))


def test_the_model_moves_to_the_device(text_model, monkeypatch):
    devices = []
    monkeypatch.setattr(text_model._model.network, "to", devices.append)
    with km.config(device="cpu:0"):
        text_model(TEXTS)
    assert devices[0] == "cpu:0"


def test_an_image_has_one_vector_in_any_form_and_batch(image_model, images):
    vectors, pixels = image_model(images), np.asarray(images[0])
    forms = [pixels, np.moveaxis(pixels, 2, 0) / 255]
    np.testing.assert_allclose(image_model(forms), vectors[[0, 0]], atol=1e-3)
    with pytest.raises(km.InputError, match="Rescale"):
        image_model([pixels * 1.0])


def test_items_of_the_other_kind_are_refused(text_model, image_model, images):
    with pytest.raises(km.InputError, match=r"encodes text.*For images"):
        text_model(images)
    with pytest.raises(km.InputError, match=r"encodes images.*For text"):
        image_model(TEXTS)


@pytest.mark.parametrize("kind", ["classifier without a pooler", "two towers"])
def test_a_model_in_a_folder_gives_the_same_vectors_on_every_load(kind, images, tmp_path):
    import transformers as hf

    vision = {**TINY, "image_size": 16, "patch_size": 8}
    if kind == "two towers":
        model = hf.CLIPModel(hf.CLIPConfig(text_config=TINY, vision_config=vision))
    else:
        model = hf.ViTForImageClassification(hf.ViTConfig(**vision))
    model.save_pretrained(tmp_path)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    np.testing.assert_array_equal(km.encoder(tmp_path)(images), km.encoder(tmp_path)(images))


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config.json", {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}),
        ("modules.json", [{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]),
    ],
)
def test_code_that_comes_with_a_model_is_not_run(file, content, tmp_path):
    (tmp_path / file).write_text(json.dumps(content))
    (tmp_path / "own.py").write_text("raise SystemExit")
    with pytest.raises(km.InputError, match="code of its own"):
        km.encoder(tmp_path)


def test_a_missing_model_says_what_to_fetch(tmp_path):
    with pytest.raises(km.InputError, match="folder must hold"):
        km.encoder(tmp_path)
    with pytest.raises(km.InputError, match="hf download"):
        km.encoder(tmp_path / "absent")

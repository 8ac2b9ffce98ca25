import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app
from kernelmean.kernels.encoded import kernel

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")

TOPICS = ["card", "loan", "fee"]


def messages(rng, topics, count=40):
    return [f"{rng.choice(topics)} number {rng.integers(10**6)}" for _ in range(count)]


def topics(texts):
    return [[*(topic in text for topic in TOPICS), int(text.split()[-1]) / 1e7] for text in texts]


def colours(images):
    return [np.asarray(image).mean(axis=(0, 1)) for image in images]


@pytest.fixture
def folders(tmp_path, rng):
    """Dark pictures, except for the first 20 of `new`."""
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        for i in range(40):
            pixels = rng.integers(50, size=(2, 2, 3)) + 200 * (name == "new" and i < 20)
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name / f"{i:02}.png")
    return tmp_path / "old", tmp_path / "new"


def test_a_new_topic_is_named_by_a_message_and_a_word(rng):
    x, y, seen = messages(rng, TOPICS[:2]), messages(rng, TOPICS), Counter()
    result = km.compare(x, y, encoder=lambda texts: seen.update(texts) or topics(texts), rng=0)
    cluster = next(own for own in result.features if own.kind == "cluster")
    assert cluster.name == f'"{y[cluster.typical[0].row - 1]}"'
    assert all(row.sample == "b" and "fee" in y[row.row - 1] for row in cluster.typical)
    assert any(own.name.startswith("fee") for own in result.features)
    assert set(seen.values()) == {1}
    shuffled = km.compare(x[::-1], y[::-1], encoder=topics, rng=0)
    assert [(f.name, f.pvalue) for f in shuffled.features] == [
        (f.name, f.pvalue) for f in result.features
    ]


def test_the_tests_stay_adaptive_unless_a_kernel_is_given(rng):
    """The encoder sees nothing, so only the adaptive test's words can reject."""
    x, y = messages(rng, ["card"], 20), messages(rng, ["loan"], 20)

    def blind(texts):
        return np.array(topics(texts))[:, -1]

    assert km.compare(x, y, encoder=blind, rng=0).pvalue < 0.01
    chosen = km.compare(x, y, km.kernels.Laplace(), encoder=blind, rng=0)
    assert isinstance(chosen.kernel.base, km.kernels.Laplace)
    assert chosen.pvalue > 0.05


def test_a_table_gives_its_text_column_and_its_strata(rng):
    x, y = (
        pl.DataFrame({"size": range(40), "text": messages(rng, [own]), "site": ["u", "v"] * 20})
        for own in TOPICS[:2]
    )
    result = km.compare(x, y, encoder=topics, strata="site", rng=0)
    assert (result.verdict, result.strata) == ("different", ("site",))
    assert "Comparing only 'text', through the encoder. Left out 'size'." in result.notes
    with pytest.raises(km.InputError, match="one column of text"):
        km.compare(x, y, encoder=topics, ignore="text")


def test_pictures_are_named_and_unreadable_ones_are_bad_rows(folders):
    old, new = folders
    for name in ("38.png", "39.png"):
        (new / name).write_text("not found")
    result = km.compare(km.read(old), new, encoder=colours, rng=0)
    assert (result.verdict, result.rows_used, result.contamination) == ("different", (40, 38), 0.05)
    assert "2 unreadable images are bad rows: 'new/38.png', 'new/39.png'." in result.notes
    assert {38, 39} <= set(result.outliers_y)
    bright = next(own for own in result.features if own.values[0] == 0)
    assert bright.name == f"new/{bright.typical[0].id}"
    with pytest.raises(km.InputError, match="2 of the 40 images of new cannot be read"):
        km.compare(old, new, encoder=colours, contamination=0)


def test_the_command_needs_an_encoder_for_pictures(folders, monkeypatch):
    monkeypatch.setattr(kernel, "pretrained", {"colours": colours}.get)
    arguments = ["compare", str(folders[0].parent), "--by", "class", "--json"]
    assert "Add --encoder" in CliRunner().invoke(app, arguments).stderr
    done = CliRunner().invoke(app, [*arguments, "--encoder", "colours"])
    assert json.loads(done.stdout)["features"][0]["typical"][0]["id"].endswith(".png")


def test_many_samples_take_an_encoder(rng):
    samples = {topic: messages(rng, [topic], 20) for topic in TOPICS}
    assert km.compare_many(samples, encoder=topics, rng=0).verdict == "different"

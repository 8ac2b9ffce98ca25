import numpy as np
import pytest
from PIL import Image

import kernelmean as km


def pixels_read(image, path, **options):
    image.save(path, **options)
    return np.asarray(km.read(path)[0].open())


def palette(transparent=False):
    image = Image.new("P", (2, 2), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    image.info |= {"transparency": 1} if transparent else {}
    return image


@pytest.mark.parametrize(
    ("image", "ending", "colour"),
    [
        (Image.new("L", (2, 2), 70), "png", [70] * 3),
        (Image.new("1", (2, 2), 1), "bmp", [255] * 3),
        (palette(), "gif", [10, 20, 30]),
        (palette(transparent=True), "png", [255] * 3),
        (Image.new("RGBA", (2, 2), (0, 0, 0, 51)), "png", [204] * 3),
        (Image.new("LA", (2, 2), (0, 0)), "png", [255] * 3),
        (Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "tif", [0, 255, 255]),
        (Image.new("I;16", (2, 2), 100 * 257), "png", [100] * 3),
        (Image.new("I;16", (2, 2), 100 * 257), "tif", [100] * 3),
        (Image.new("F", (2, 2), 0.2), "tif", [51] * 3),
    ],
)
def test_every_mode_becomes_eight_bits_of_rgb(image, ending, colour, tmp_path):
    assert pixels_read(image, tmp_path / f"a.{ending}").tolist() == [[colour] * 2] * 2


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation: turn it clockwise
    assert pixels_read(Image.new("RGB", (4, 2)), tmp_path / "a.jpg", exif=exif).shape == (4, 2, 3)


def test_a_folder_gives_paths_ids_and_classes(tmp_path):
    for name in ("cats/b.PNG", "cats/a.jpg", "dogs/old/a.png", "cats/._a.png", ".cache/c.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2)).save(tmp_path / name)
    (tmp_path / "labels.csv").write_text("file,label\n")
    images = km.read(tmp_path)
    assert images.ids == ["cats/a.jpg", "cats/b.PNG", "dogs/old/a.png"]
    assert images.classes == ["cats", "cats", "dogs"]
    assert [image.path for image in images] == [tmp_path / name for name in images.ids]
    assert images[0] != images[1] == images[2]
    assert km.read([image.path for image in images]) == km.read(tmp_path, kind="images")


def test_damaged_files_are_named_and_kept_as_bad_rows(tmp_path, rng):
    Image.fromarray(rng.integers(256, size=(30, 30), dtype=np.uint8)).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:400])
    (tmp_path / "empty.jpg").touch()
    with pytest.warns(km.KernelMeanWarning, match=r"2 unreadable images.*cut\.png.*empty\.jpg"):
        images = km.read(tmp_path)
    with pytest.raises(km.InputError, match=r"the unreadable image .*cut\.png"):
        km.embed(images, km.kernels.Encoded(list))


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(km.InputError, match="holds no images"):
        km.read(tmp_path, kind="images")

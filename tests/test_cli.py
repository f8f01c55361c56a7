"""The `skvarpro` command."""

import numpy as np
import pytest
import pyvips
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

from skvarpro import IRestNetDeblur
from skvarpro.cli import files, main
from skvarpro.imaging import motion_kernel, simulate_blur
from tests.images import PHOTO

KERNEL = motion_kernel(6, 30)
BLURRED = simulate_blur(PHOTO[:40, :50], KERNEL, 0.01, random_state=0).clip(0, 1)
EIGHT_BIT = (255 * BLURRED).round().astype(np.uint8)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyvips.cache_set_max(0)  # it would remember files by name
    Image.fromarray(EIGHT_BIT).save("in.png")


def deblur(source, target, *options):
    main(["deblur", source, target, "--kernel", "motion:6,30", *options])


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels", "interpretation"),
    [
        (".png", np.uint8, [0], "b-w"),
        (".png", np.uint8, [0, 1, 2, 0], "srgb"),
        (".png", np.uint16, [0, 1], "grey16"),
        (".png", np.uint16, [0, 1, 2], "rgb16"),
        (".tif", np.uint16, [0, 1, 2], "rgb16"),
        (".tif", np.float32, [0], "b-w"),
    ],
)
def test_depth_and_channels_are_kept(suffix, dtype, channels, interpretation):
    white = 1 if dtype == np.float32 else np.iinfo(dtype).max
    pixels = (white * BLURRED[..., channels]).astype(dtype)
    pyvips.Image.new_from_array(pixels, interpretation=interpretation).write_to_file(f"a{suffix}")
    deblur(f"a{suffix}", f"b{suffix}")
    result = np.atleast_3d(pyvips.Image.new_from_file(f"b{suffix}").numpy())
    assert result.dtype == dtype
    expected = white * IRestNetDeblur(KERNEL).predict(pixels)
    assert_allclose(result, expected, atol=1e-5 * white + 0.5 * (white > 1))


def test_the_kernel_applies_to_the_upright_image_and_metadata_is_kept(capsys):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112], exif[0x010F] = 6, "Pinhole"
    Image.fromarray(np.rot90(EIGHT_BIT)).save("a.jpg", exif=exif, icc_profile=profile, quality=98)
    deblur("a.jpg", "b[1].JPG")
    assert "100%" in capsys.readouterr().err
    with Image.open("a.jpg") as source, Image.open("b[1].JPG") as result:
        assert (result.getexif()[0x010F], result.info["icc_profile"]) == ("Pinhole", profile)
        expected = 255 * IRestNetDeblur(KERNEL).predict(ImageOps.exif_transpose(source))
        assert abs(ImageOps.exif_transpose(result) - expected).mean() < 2.5


def test_palettes_and_kernel_files_are_read():
    palette = Image.fromarray(EIGHT_BIT).quantize(200)
    palette.save("palette.png")
    palette.convert("RGB").save("in.png")
    np.save("box.npy", np.ones((3, 3)))
    Image.new("L", (3, 3), 200).save("box.png")
    results = []
    for source, kernel in ("in.png", "box:3"), ("palette.png", "box.npy"), ("in.png", "box.png"):
        deblur(source, "out.png", "--kernel", kernel, "--quiet")
        results.append(files.ImageFile("out.png").pixels)
    assert_array_equal(results, results[:1] * 3)


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        ("missing.png", "out.png", [], "missing.png is not a readable image"),
        ("cut.png", "out.png", [], "cut.png is not a readable image"),
        ("cut.jpg", "out.png", [], "cut.jpg is not a readable image"),
        ("huge.png", "out.png", [], "huge.png must have at most 128 million pixels"),
        ("ink.jpg", "out.png", [], "ink.jpg must be grey or RGB"),
        ("deep.png", "out.jpg", [], "out.jpg must end in one of"),
        ("in.png", "nowhere/out.png", [], "Cannot write nowhere/out.png"),
        ("in.png", "out.png", ["--kernel", "disc:40"], "kernel must not be larger than the image"),
        ("in.png", "out.png", ["--kernel", "gaussian:wide"], "--kernel must be"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_output_alone(
    tmp_path, source, target, options, message
):
    Image.fromarray(EIGHT_BIT).convert("CMYK").save("ink.jpg")
    Image.fromarray(EIGHT_BIT[..., 0].astype(np.uint16)).save("deep.png")
    for name in "cut.png", "cut.jpg":
        Image.fromarray(EIGHT_BIT).save(name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-150])
    if source == "huge.png":
        Image.new("1", (12_000, 11_000)).save(source)
    (tmp_path / "out.png").write_text("precious")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(SystemExit, match=message):
        deblur(source, target, *options)
    assert (tmp_path / "out.png").read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "options", [[], ["--architecture", "paper", "--kernel", "motion:6,30", "--noise", "0.01"]]
)
def test_trained_weights_can_be_used(tmp_path, capsys, options):
    main(["train", ".", "w", "--steps", "2", "--batch-size", "2", "--crop", "32", *options])
    assert "after 2 steps" in capsys.readouterr().out
    deblur("in.png", "out.png", "--weights", "w", *options[:2])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.png", "out.png", "w"]

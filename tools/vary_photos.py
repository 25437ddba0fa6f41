"""Write a folder of photos again, each with shrunk, stretched, turned and recoloured copies, to train on.

A long run learns a few hundred photos by heart. Needs NumPy and Pillow.
"""

import argparse
import math
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

LEAST_SIDE = 192  # No copy is shrunk below the papers' largest patch.


def turned(photo: Image.Image, degrees: float) -> Image.Image:
    """The middle of the turned photo, at twice the size: turning at the same size would blur it."""
    large = photo.resize((2 * photo.width, 2 * photo.height), Image.Resampling.LANCZOS)
    cosine, sine = math.cos(math.radians(degrees)), abs(math.sin(math.radians(degrees)))
    aspect = max(photo.size) / min(photo.size)
    share = 0.98 / (cosine + sine * aspect)  # Of each side, so that no corner comes from outside.
    margins = (round(large.width * (1 - share) / 2), round(large.height * (1 - share) / 2))
    return ImageOps.crop(large.rotate(degrees, Image.Resampling.BICUBIC), margins * 2)


def varied(photo: Image.Image, chance: random.Random) -> Image.Image:
    factor = chance.uniform(0.55, 1)
    if chance.random() < 0.5:
        photo, factor = turned(photo, chance.uniform(-45, 45)), factor / 2
    stretches = chance.sample([1, chance.uniform(0.8, 1)], 2)
    size = [max(round(side * factor * stretch), min(side, LEAST_SIDE)) for side, stretch in zip(photo.size, stretches)]
    photo = photo.resize(size, chance.choice([Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]))
    if chance.random() < 0.25:
        photo = Image.fromarray(np.array(photo)[..., chance.sample(range(3), 3)])
    return photo


def write_copies(path: Path, folder: Path, copies: int) -> None:
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    chance = random.Random(path.name)
    for copy in range(copies + 1):
        (varied(photo, chance) if copy else photo).save(folder / f"{path.name}-{copy}.bmp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of nothing but 8-bit images")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--copies", type=int, default=11, help="of each photo, beside the photo itself")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_copies, folder=options.out, copies=options.copies), options.photos.iterdir()))


if __name__ == "__main__":
    main()

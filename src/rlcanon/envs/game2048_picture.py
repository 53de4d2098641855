"""A picture of a 2048 board."""

import functools
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_TILE, _GAP = 88, 10
_FINE = 4  # tiles are drawn this much larger, then shrunk, to smooth their corners
_FRAME, _DARK, _LIGHT = "#b3a596", "#6b6158", "#fffaf2"
_COLOURS = (  # by exponent
    *("#c9bdb0", "#f0e7dc", "#eedfc2", "#f3b27a", "#f59560", "#f37a5c", "#ee5a3a", "#e9c862"),
    *("#e6bd45", "#e2b02c", "#dca014", "#58b37e", "#369e9a", "#3f7fc1", "#6c5cc0", "#3a3548"),
)
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")


def draw(board: np.ndarray) -> np.ndarray:
    pitch = _TILE + _GAP
    picture = Image.new("RGB", (4 * pitch + _GAP,) * 2, _FRAME)
    for row, column in np.ndindex(4, 4):
        picture.paste(_tile(int(board[row, column])), (_GAP + column * pitch, _GAP + row * pitch))
    return np.array(picture)


@functools.cache
def _tile(exponent: int) -> Image.Image:
    side = _FINE * _TILE
    tile = Image.new("RGB", (side, side), _FRAME)
    pen = ImageDraw.Draw(tile)
    pen.rounded_rectangle((0, 0, side - 1, side - 1), side // 11, _COLOURS[exponent])
    if exponent:
        label = str(2**exponent)
        font = ImageFont.truetype(_FONT, side * min(0.48, 1.16 / len(label)))
        ink = _DARK if exponent <= 2 else _LIGHT
        pen.text((side / 2, side / 2), label, ink, font, anchor="mm")
    return tile.reduce(_FINE)

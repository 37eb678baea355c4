"""Reading a picture that a table names, within limits of size and place."""

import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groupwork.data.errors import InputError
from groupwork.data.extras import require

MAX_PICTURE_BYTES = 50_000_000
MAX_PIXELS, MAX_SIDE = 64_000_000, 65_535
_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]


def find_picture(name: str, folder: Path, anywhere: bool = False) -> Path:
    """The file that a cell names, relative to the table's `folder`, which it may not leave unless `anywhere`.

    A fault's message completes "the picture ...".
    """
    if "://" in name:
        raise InputError("is a web address, and nothing is fetched. Save the picture beside the table.")
    if name.replace("\\", "/").startswith("//") and not anywhere:
        # Even looking at such a path would contact another computer.
        raise InputError("is on another computer. Save the picture beside the table.")
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not (anywhere or path.is_relative_to(folder.resolve())):
            raise InputError("is outside the table's folder. Move it there, or use --any-image-path.")
        if not path.is_file():
            raise InputError("is missing. Check the name.")
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError):
        raise InputError("is not a path that can be opened. Check the name.") from None
    return path


def read_picture(path: Path, size: int) -> NDArray[np.uint8]:
    """(size, size, 3) RGB, upright and on white. A fault's message completes "the picture ..."."""
    image, operations = require("PIL.Image", "language"), require("PIL.ImageOps", "language")
    too_large = (
        f"is over the limit of {MAX_PICTURE_BYTES // 10**6} MB, {MAX_PIXELS // 10**6} megapixels "
        f"or {MAX_SIDE:,} pixels a side. Shrink it."
    )
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise InputError(too_large)
        # Read from memory, a damaged length cannot ask for more bytes than there are.
        data = io.BytesIO(path.read_bytes())
        with warnings.catch_warnings(action="ignore"), image.open(data, formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS or max(opened.size) > MAX_SIDE:
                raise InputError(too_large)
            opened.draft("RGB", (2 * size, 2 * size))
            operations.exif_transpose(opened, in_place=True)
            # Pillow would clip 16-bit grey to white. Shrinking comes early, since each step makes a copy.
            picture = opened.convert("I").point(lambda v: v / 257) if "I;16" in opened.mode else opened
            if picture.mode != (mode := "RGBA" if picture.has_transparency_data else "RGB"):
                picture = picture.convert(mode)
            small = picture.resize((size, size), image.Resampling.BICUBIC, reducing_gap=4).convert("RGBA")
            return np.array(
                image.alpha_composite(image.new("RGBA", small.size, "white"), small).convert("RGB")
            )
    except InputError:
        raise
    except image.DecompressionBombError:
        raise InputError(too_large) from None
    except Exception:  # Decoders and camera tags fail in too many ways to list.
        raise InputError("is damaged, or of a kind that cannot be read. Save it as JPEG or PNG.") from None

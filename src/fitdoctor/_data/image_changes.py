"""What makes a copy of an image differ from it: size, light, blur, noise, compression, a flip and a shift."""

import io
import math
import zlib
from dataclasses import dataclass, fields

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from fitdoctor._core.exceptions import InputError

SIDE = 224  # pixels; the size at which most models see an image, and so at which blur and noise count
Amount = float | tuple[float, float]  # or a range, from which each image draws its own


LIMITS = {"size": (1, 100_000), "blur": (0, SIDE), "noise": (0, 1), "quality": (1, 100), "shift": (0, 0.5)}
LIMITS |= dict.fromkeys(["brightness", "contrast", "saturation"], (0, 100))
ENHANCERS = {"brightness": ImageEnhance.Brightness, "contrast": ImageEnhance.Contrast, "saturation": ImageEnhance.Color}


@dataclass(frozen=True, kw_only=True)
class ImageChanges:
    """In the order in which a camera would make them. `Augmented` describes each."""

    flip: bool = False
    shift: Amount = 0
    size: Amount | None = None
    brightness: Amount = 1
    contrast: Amount = 1
    saturation: Amount = 1
    blur: Amount = 0
    noise: Amount = 0
    quality: Amount | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if (amount := getattr(self, name)) is None and name in ("size", "quality"):
                continue
            ends = list(amount) if isinstance(amount, tuple | list) else [amount] * 2
            if len(ends) != 2 or not all(isinstance(x, int | float | np.number) and low <= x <= high for x in ends):
                raise InputError(f"{name} must be a number from {low:g} to {high:g}, or two of them, not {amount!r}.")
            # One spelling for equal amounts, since the cache of vectors knows a copy by it.
            first, last = sorted(int(x) if float(x).is_integer() else float(x) for x in ends)
            object.__setattr__(self, name, first if first == last else (first, last))

    @property
    def stated(self) -> dict[str, object]:
        """Those that change anything."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def summary(self) -> str:
        def worded(name: str, amount: object) -> str:
            if isinstance(amount, tuple):
                return f"{name} {amount[0]} to {amount[1]}"
            return "a flip" if name == "flip" else f"{name} {amount}"

        *first, last = [worded(*each) for each in self.stated.items()] or ["no change"]
        return f"copies with {' and '.join(filter(None, [', '.join(first), last]))}"

    def applied(self, image: Image.Image, number: int = 0) -> Image.Image:
        """To a picture in RGB. Its pixels seed what is random, so its copy of that number is the same in every run."""
        rng = np.random.default_rng([zlib.crc32(image.tobytes()), number])
        shares = dict(zip(LIMITS, rng.random(len(LIMITS)), strict=True))
        drawn = {
            name: float(np.interp(shares[name], (0, 1), np.broadcast_to(getattr(self, name), 2)))
            for name in self.stated
            if name in LIMITS
        }
        if self.flip and number % 2 == 0:
            image = ImageOps.mirror(image)
        if "shift" in drawn:
            image = _shifted(image, drawn["shift"], rng)
        if (ratio := drawn.get("size", math.inf) / max(image.size)) < 1:
            image = image.resize((math.ceil(ratio * image.width), math.ceil(ratio * image.height)))
        for name, enhancer in ENHANCERS.items():
            image = enhancer(image).enhance(drawn[name]) if name in drawn else image
        scale = max(1, max(image.size) / SIDE)  # shrinking to SIDE divides both blur and noise by this
        if "blur" in drawn:
            image = image.filter(ImageFilter.GaussianBlur(scale * drawn["blur"]))
        if "noise" in drawn:
            image = _noisy(image, scale * drawn["noise"], rng)
        if "quality" in drawn:
            image.save(file := io.BytesIO(), "JPEG", quality=round(drawn["quality"]))
            image = Image.open(file, formats=["JPEG"]).convert("RGB")
        return image


def _shifted(image: Image.Image, share: float, rng: np.random.Generator) -> Image.Image:
    """By whole pixels, since others would blur it. The edge is repeated."""
    reach = math.ceil(share * min(image.size))
    padded = Image.fromarray(np.pad(np.asarray(image), [(reach, reach), (reach, reach), (0, 0)], "edge"))
    left, top = map(int, rng.integers(0, 2 * reach + 1, 2))
    return padded.crop((left, top, left + image.width, top + image.height))


def _noisy(image: Image.Image, deviation: float, rng: np.random.Generator) -> Image.Image:
    """A grey image stays grey."""
    pixels = np.asarray(image)
    channels = 1 if (pixels == pixels[..., :1]).all() else 3
    grain = 255 * deviation * rng.standard_normal((*pixels.shape[:2], channels), np.float32)
    return Image.fromarray((pixels + grain).round().clip(0, 255).astype(np.uint8))

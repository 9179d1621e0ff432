"""Writing numbers on paper, for the tests. It shares nothing with the package's composing."""

import numpy as np
from PIL import Image, ImageDraw


class Pen:
    def __init__(self, pixels, labels):
        self.digits = {}
        for digit in range(10):  # the most usual of each, which anyone could read
            own = pixels[labels == digit].astype(float)
            usual = np.square(own - own.mean(axis=0)).sum(axis=(1, 2)).argsort()[:20]
            self.digits[str(digit)] = [Image.fromarray(own[row].astype("uint8")) for row in usual]

    def write(self, sheet, text, at, height=40, ink="navy", hand=0):
        """Returns the box of the writing."""
        (x, y), unit, draw = at, height / 20, ImageDraw.Draw(sheet)
        for place, character in enumerate(text):
            if character in self.digits:
                glyph = self.digits[character][(hand + place) % 20]
                glyph = glyph.crop(glyph.getbbox())
                glyph = glyph.resize((round(glyph.width * unit), height), Image.Resampling.BICUBIC)
                sheet.paste(ink, (round(x), y), glyph.point(lambda v: max(0, 2 * v - 255)))
                x += glyph.width + 4 * unit
                continue
            if character == ".":
                draw.circle((x + unit, y + height - unit), 1.3 * unit, ink)
            elif character == "-":
                draw.line((x, y + height / 2, x + 10 * unit, y + height / 2), ink, round(2 * unit))
            x += {".": 6, "-": 14, " ": 50}[character] * unit
        return at[0], y, round(x - 4 * unit), y + height

    def crop(self, text, hand=0, height=40, ink="navy", paper="ivory"):
        sheet = Image.new("RGB", (3 * height * (len(text) + 1), round(1.5 * height)), paper)
        right = self.write(sheet, text, (height // 3, height // 4), height, ink, hand)[2]
        return sheet.crop((0, 0, right + height // 3, sheet.height))

    def folder(self, path, texts, labels=None):
        """A folder of crops, with a table of their labels."""
        path.mkdir()
        for number, text in enumerate(texts):
            self.crop(text, hand=number).save(path / f"{number}.png")
        rows = [f'{number}.png,"{label}"\n' for number, label in enumerate(labels or texts)]
        (path / "labels.csv").write_text("".join(["file,label\n", *rows]), encoding="utf-8")
        return path


def amounts(count, seed=0):
    random = np.random.default_rng(seed)
    return [f"{number:04d}" for number in random.integers(10_000, size=count)]

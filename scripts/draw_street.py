"""Draw examples/street.png, a shop front seen from the side."""

import math
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"

image = Image.new("RGB", (2000, 1200), "#c9a88a")
pen = ImageDraw.Draw(image)


def write(text, at, size, colour, font="DejaVuSans-Bold", on=pen):
    on.text(at, text, colour, ImageFont.truetype(FONTS / f"{font}.ttf", size), anchor="mm")


def write_on_arc(text, centre, radius, sweep, size, colour):
    for number, letter in enumerate(text):
        angle = sweep * (number / (len(text) - 1) - 0.5)
        tile = Image.new("L", (2 * size, 2 * size))
        write(letter, (size, size), size, 255, on=ImageDraw.Draw(tile))
        x, y = centre[0] + radius * math.sin(angle), centre[1] - radius * math.cos(angle)
        image.paste(colour, (round(x) - size, round(y) - size), tile.rotate(-math.degrees(angle), Image.BICUBIC))


for row, top in enumerate(range(0, 1000, 40)):  # bricks
    for left in range(-50 * (row % 2), 2000, 100):
        pen.rectangle((left, top, left + 96, top + 36), (170 + (left * 7 + top * 3) % 23, 105, 82))
pen.rectangle((0, 1000, 2000, 1200), "#8d8d90")
pen.rectangle((160, 130, 1500, 1000), "#1f4a3d")
write("Corner Bakery", (830, 250), 140, "#f6e7bd", "DejaVuSerif-Bold")
pen.rectangle((220, 380, 1060, 920), "#a9c4cf")
write_on_arc("SOURDOUGH", (640, 960), 440, 1.35, 80, "#5a2416")
write("Fresh bread £3.50", (640, 780), 64, "#20303a", "DejaVuSans")
pen.rectangle((1130, 380, 1440, 1000), "#7c9aa6")
pen.rounded_rectangle((1160, 520, 1410, 640), 16, "#b3261e")
write("OPEN", (1285, 580), 72, "white")
pen.rounded_rectangle((1480, 720, 2100, 1130), 90, "#27406e")  # a parked van
pen.rounded_rectangle((1570, 560, 2100, 800), 70, "#27406e")
pen.rounded_rectangle((1610, 595, 2060, 760), 40, "#b8ccd6")
pen.rounded_rectangle((1560, 940, 1930, 1030), 10, "#f3cf3a")
write("KX57 TRM", (1745, 985), 60, "black")

view = image.transform((1920, 1080), Image.PERSPECTIVE, (0.92, 0, 30, -0.04, 0.99, 80, -5e-5, 0), Image.BICUBIC)
view.reduce(2).quantize(128).save(Path(__file__).resolve().parents[1] / "examples" / "street.png", optimize=True)

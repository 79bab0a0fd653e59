"""Labelled screenshots of Debian's HTML manuals, to choose and to calibrate on. Chromium's layout gives the labels.

None is of the Debian Administrator's Handbook or the Python docs, which the test screenshots show.
Needs apt's package lists, `chromium` on the PATH, and the [dev] extra.
usage: python scripts/make-screenshots.py [FOLDER]
"""

import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

SETS = {
    "screens_prose": (["debian-policy", "debian-faq"], "p", 10),
    "screens_code": (["python-flask-doc", "python-requests-doc"], "pre", 10),
    "screens_europe": (
        ["debian-faq-de", "debian-faq-fr", "debian-faq-ru", "maint-guide-ru", "maint-guide-es"],
        "p",
        10,
    ),
}
"""Each set's packages, the element to scroll to, and how many screenshots it has."""
CORNERS = ("left", "top"), ("right", "top"), ("right", "bottom"), ("left", "bottom")
FONTS = "", "", "Liberation Sans", "Liberation Serif", "DejaVu Sans", "DejaVu Serif"
UNLABELLED = "* {list-style: none !important; hyphens: none !important} ::before, ::after, img {display: none}"
"""Hides what has no box to label it by."""
WORDS = """() => {
  const words = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  let last = null;
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement.checkVisibility({visibilityProperty: true, opacityProperty: true})) continue;
    const around = node.parentElement.getBoundingClientRect();
    if (around.bottom < 0 || around.top > innerHeight) continue;
    for (let at = 0; at < node.length; at++) {
      range.setStart(node, at);
      range.setEnd(node, at + 1);
      const box = [...range.getClientRects()].at(-1), character = node.data[at];
      if (/\\s/.test(character)) { last = box?.width ? null : last; continue; }
      if (!box?.width) continue;
      if (last && Math.abs(box.left - last.right) < 2 && Math.abs(box.top - last.top) < box.height / 2) {
        last.text += character;
        last.right = box.right;
      } else words.push(last = {text: character, left: box.left, top: box.top, right: box.right, bottom: box.bottom});
    }
  }
  return words.filter(w => w.bottom > 0 && w.top < innerHeight && w.right > 0 && w.left < innerWidth);
}"""


def html_files(package, folder):
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True, stderr=subprocess.DEVNULL)
    subprocess.run(["dpkg-deb", "-x", next(folder.glob(f"{package}_*.deb")), folder / package], check=True)
    return [path for path in sorted((folder / package).rglob("*.html")) if 12_000 < path.stat().st_size < 200_000]


def screenshot(browser, file, element, rng):
    scale, (width, height) = rng.choice([1, 1, 1, 1.25, 1.5, 2]), (rng.choice([800, 1000]), 560)
    page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale, offline=True)
    page.goto(file.as_uri())
    font = rng.choice(FONTS)
    style = f"body, p {{font-size: {rng.choice([13, 14, 16, 16, 18])}px; {f'font-family: {font}' if font else ''}}}"
    page.add_style_tag(content=style + UNLABELLED)
    if count := page.locator(element).count():
        page.locator(element).nth(rng.randrange(count)).evaluate("element => element.scrollIntoView({block: 'center'})")
    words = [
        {
            "polygon": [[w[x] * scale, w[y] * scale] for x, y in CORNERS],
            "text": w["text"],
            "ignore": min(w["left"], w["top"]) < 0 or w["right"] > width or w["bottom"] > height,
        }
        for w in page.evaluate(WORDS)
    ]  # fmt: skip
    image = {"bytes": page.screenshot(), "path": f"{file.stem}.png"}
    page.close()
    return {"image": image, "words": words}


def main(target):
    rng = random.Random(0)
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for name, (packages, element, count) in SETS.items():
            files = [html_files(package, Path(folder)) for package in packages]
            rows = [screenshot(browser, rng.choice(files[n % len(files)]), element, rng) for n in range(count)]
            pq.write_table(pa.Table.from_pylist(rows), target / f"{name}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "~/.cache/wildread/screenshots").expanduser())

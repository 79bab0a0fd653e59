"""Gather real text for synthetic pages from Debian's packages: a file for each language, and one of source code.

Needs apt's package lists (`apt-get update`) but not root. None of it comes from the Debian Administrator's Handbook
or the Python docs, which the test screenshots show.
usage: python scripts/install-texts.py [FOLDER]
"""

import gettext
import gzip
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

CATALOGUES = "be bg ca cs cy da de el eo es et eu fi fr ga hr hu is it lt lv mk nb nl pl pt ro ru sk sl sr sv tr uk"
SAYINGS = {"fortunes": "en", "fortunes-br": "pt"} | {
    f"fortunes-{x}": x for x in ("bg", "cs", "de", "es", "it", "pl", "ru")
}
MANUALS = {f"debian-reference-{language}": language for language in ("de", "en", "es", "fr", "it", "pt")}
CODE = {
    "python3-django": "py", "python3-sympy": "py", "python3-requests": "py", "libjs-jquery": "js", "node-lodash": "js",
    "libgtk-3-dev": "h", "golang-golang-x-net-dev": "go", "bash-completion": "", "librust-serde-dev": "rs",
    "libjs-bootstrap4": "css", "postgresql-15": "sql",
}  # fmt: skip
MOST_LINES = 25_000
"""From one package."""


def files(package):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True, stderr=subprocess.DEVNULL)
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        yield from (path for path in sorted(Path(folder, "usr").rglob("*")) if path.is_file() and not path.is_symlink())


def sentences(text):
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n%?\n|\n%\n", text))
    return [p for p in paragraphs if len(p) > 20 and sum(map(str.isalpha, p)) > 0.6 * len(p) and p.isprintable()]


def messages(path):
    """Pairs of an English message and its translation, less menu markers and placeholders."""
    with path.open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog
    for key, translation in catalogue.items():
        if key and isinstance(key, str) and (english := key.rpartition("\x04")[2]) != translation:
            yield [re.sub(r"[_~]|[%$]\(?\w+[)$]?|<[^>]*>", "", text) for text in (english, translation)]


def main(target):
    texts, rng = defaultdict(list), random.Random(0)

    def add(name, lines):
        distinct = [line for line in dict.fromkeys(lines) if "\ufffd" not in line]
        texts[name] += rng.sample(distinct, min(len(distinct), MOST_LINES))

    for language in CATALOGUES.split():
        pairs = [
            pair for path in files(f"libreoffice-l10n-{language}") if path.suffix == ".mo" for pair in messages(path)
        ]
        add(language, (line for _, translation in pairs for line in sentences(translation)))
        if language == "de":
            add("en", (line for english, _ in pairs for line in sentences(english)))
    for package, language in SAYINGS.items():
        sayings = (path for path in files(package) if "games/fortunes" in str(path) and path.suffix != ".dat")
        add(language, (line for path in sayings for line in sentences(path.read_text("utf-8", "replace"))))
    for package, language in MANUALS.items():
        manuals = (gzip.decompress(path.read_bytes()) for path in files(package) if path.name.endswith(".txt.gz"))
        add(language, (line for manual in manuals for line in sentences(manual.decode())))
    for package, suffix in CODE.items():
        sources = (path for path in files(package) if path.suffix[1:] == suffix and "share/doc" not in str(path))
        lines = (
            line.expandtabs(4).rstrip() for path in sources for line in path.read_text("utf-8", "replace").split("\n")
        )
        short = [line for line in lines if 0 < len(line) < 90 and line.isascii() and line.isprintable()]
        texts["code"] += rng.sample(short, min(len(short), MOST_LINES // (1 if suffix == "py" else 4)))

    target.mkdir(parents=True, exist_ok=True)
    for name, lines in texts.items():
        (target / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    print(f"{sum(map(len, texts.values())):,} lines in {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "~/.cache/wildread/texts").expanduser())

"""Hugging Face ids, against a stand-in for the Hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import draw

from wildread import ModelError, WildreadError
from wildread.imaging.load import load_image
from wildread.modelzoo import hub
from wildread.modelzoo.folder import locate

PROGRAM = """
import json, sys, wildread
def attempt(model):
    try:
        return wildread.Reader(model).read_crop(sys.argv[1]).to_dict()
    except wildread.ModelError as error:
        return str(error)
answers = [attempt(model) for model in ("acme/signs", "hf://acme/signs@v1", "acme/other", "acme/none", "acme/signs@v9")]
import huggingface_hub
huggingface_hub.constants.HF_HUB_OFFLINE = True
print(json.dumps(answers + [attempt("acme/signs"), attempt("acme/none")]))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = self.path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
        files, rest = self.server.models.get("/".join(parts[:2])), parts[2:]
        self.server.asked.append("/".join(parts))
        if files is None:
            return self.reply(b"", 404, {"X-Error-Code": "RepoNotFound"})
        if rest[1:] and rest[1] not in ("main", "v1", self.server.commit):
            return self.reply(b"", 404, {"X-Error-Code": "RevisionNotFound"})
        if rest[:1] == ["resolve"] and rest[-1] == self.server.failing:
            return self.reply(b"", 400, {})
        if rest[:1] == ["resolve"]:
            return self.reply(body := files["/".join(rest[2:])], 200, {"ETag": hashlib.sha1(body).hexdigest()})
        if rest[:1] == ["tree"]:
            listing = [
                {"type": "file", "path": name, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
                for name, body in files.items()
            ]
            return self.reply(json.dumps(listing).encode(), 200, {})
        about = {
            "id": "/".join(parts[:2]),
            "sha": self.server.commit,
            "siblings": [{"rfilename": name} for name in files],
        }
        return self.reply(json.dumps(about).encode(), 200, {})

    do_HEAD = do_GET

    def reply(self, body, status, headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": self.server.commit, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    ours = {file.name: file.read_bytes() for file in locate("vst").iterdir()}
    server.asked, server.commit, server.failing, server.models = [], "c" * 40, None, {
        "acme/signs": ours | {"run.py": b"code"},
        "acme/other": {"config.json": b'{"model_type": "bert"}', "model.safetensors": b"huge"},
    }  # fmt: skip
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def run_against(server, folder, program, **more):
    draw("HOTEL").save(folder / "a.png")
    outside = ("HF_", "HUGGING", "HTTP_PROXY", "ALL_PROXY")
    settings = {name: value for name, value in os.environ.items() if not name.upper().startswith(outside)}
    settings |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(folder / "cache"), **more}
    return subprocess.run([sys.executable, "-c", program, "a.png"], cwd=folder, env=settings, capture_output=True)


def test_a_failed_update_leaves_the_good_copy_in_use(server, tmp_path):
    def card(**more):
        program = "from wildread.modelzoo.folder import *; print((ModelFolder('acme/signs').path / CARD).read_bytes())"
        result = run_against(server, tmp_path, program, **more)
        assert result.returncode == 0, result.stderr
        return "new" if result.stdout.strip() == b"b'new'" else "old", b"the copy from before" in result.stderr

    assert card() == ("old", False)
    files = server.models["acme/signs"]
    good, files["README.md"] = files["encoder.onnx"], b"new"
    server.commit, server.failing = "d" * 40, "encoder.onnx"
    assert card() == ("old", True)
    server.commit, server.failing, files["encoder.onnx"] = "e" * 40, None, good[:-1]
    assert card() == ("old", True)
    assert card(HF_HUB_OFFLINE="1") == ("old", False)
    server.commit, files["encoder.onnx"] = "f" * 40, good
    assert card() == card(HF_HUB_OFFLINE="1") == ("new", False)


def test_a_model_loads_from_the_hub_and_then_from_its_cache(reader, server, tmp_path):
    result = run_against(server, tmp_path, PROGRAM)
    assert result.stderr == b""
    expected = reader.recogniser.read([load_image(tmp_path / "a.png")])[0].to_dict()  # the copy has no line recogniser
    assert json.loads(result.stdout) == [
        expected,
        expected,
        "acme/other: this Hugging Face model is not one of wildread's",
        "acme/none: no folder here, and Hugging Face has no such model (a private one needs HF_TOKEN)",
        "acme/signs@v9: no folder here, and the model on Hugging Face has no revision v9",
        expected,
        "acme/none: no folder here, and Hugging Face can't be reached, nor is the model in its cache",
    ]
    assert not [path for path in server.asked if path.endswith("run.py") or ("other" in path and "safetensors" in path)]


@pytest.mark.parametrize(
    "model",
    [
        "runs/palte",
        "rnus/plate",
        "Runs/plate",
        "./a/b",
        "../b",
        "~/b",
        "/a/b",
        "a/b/",
        "a/b/c",
        "a/b.onnx",
        Path("a/b"),
    ],
)
def test_a_mistyped_path_stays_off_the_network(model, tmp_path, monkeypatch):
    (tmp_path / "runs/plate").mkdir(parents=True)
    monkeypatch.setattr(hub, "download", pytest.fail)
    with pytest.raises(ModelError, match="nor a folder"):
        locate(model, tmp_path)


def test_an_id_without_the_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(WildreadError, match=r'acme/signs is no folder here.*pip install ".\[hub\]"'):
        locate("acme/signs", tmp_path)

import asyncio
import gc
import http.client
import itertools
import json
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial

import httpx
import pytest
from helpers import WILDREAD, draw, encode, run
from PIL import Image
from pydantic import TypeAdapter
from serving import serving

from wildread import ModelError, WildreadError
from wildread.backends.onnx import OnnxBackend
from wildread.modelzoo.folder import SHIPPED
from wildread.parallel import check_cancelled
from wildread.server import Models, constraints
from wildread.server import models as models_module
from wildread.server.batching import Deferred, Job, run_jobs
from wildread.server.limits import Quota
from wildread.server.listen import listen
from wildread.server.replies import CropRow, DocumentRows, Explained, PhotoRow
from wildread.server.ticket import Stopped, Ticket
from wildread.server.work import Lane
from wildread.sources.document import TiffDocument

HOTEL = encode(draw("HOTEL"))
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
FORM_END = b"\r\n--b--\r\n"
AS_LINES = {"Accept": "application/x-ndjson"}
HTTP = httpx.Client(trust_env=False, timeout=120)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    meters = tmp_path_factory.mktemp("private") / "meters"
    meters.symlink_to(SHIPPED / "vst")
    return Models(["vst", meters], threads=2)


@pytest.fixture(scope="module")
def url(models):
    with serving(models, ["ocr.example.com"]) as url:
        yield url


def post(url, image=HOTEL, name="a.png", route="read", data=None, headers=None, parts=(), **query):
    files = [("file", (name, image)), *parts]
    query = {"crop": True} | query if route == "read" else query
    return HTTP.post(f"{url}/v1/{route}", files=files, params=query, data=data, headers=headers)


def document(form, pages=("Garden", "second", "third")):
    first, *rest = (draw(page) if isinstance(page, str) else page for page in pages)
    return encode(first, form, save_all=True, append_images=rest)


def refused(reply, status, cause):
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True), reply.text


def labels(reply):
    return [tile["label"] for tile in reply.json()["panels"][0]["tiles"]]


def begin_post(url, headers, query="crop=true"):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)
    connection.putrequest("POST", f"/v1/read?{query}")
    for name, value in (FORM | headers).items():
        connection.putheader(name, value)
    connection.endheaders()
    return closing(connection)


def wait_until_queued(url, count):
    for _ in range(6000):
        if HTTP.get(f"{url}/healthz").json() == {"status": "ok", "queued": count}:
            return
        time.sleep(0.01)
    pytest.fail(f"the queue never held {count}")


@pytest.fixture
def gate(monkeypatch):
    """Holds back each image whose name starts with `slow`, and each pattern that does."""
    gate, real = threading.Event(), constraints.reading_function
    gate.seen = []

    def pause(name):
        gate.seen.append(name)
        assert not name.startswith("slow") or gate.wait(60)

    def held(reader, asked):
        if asked.pattern:
            pause(asked.pattern)
        return lambda image, name: pause(name) or real(reader, asked)(image, name)

    monkeypatch.setattr(constraints, "reading_function", held)
    yield gate
    gate.set()


@pytest.mark.parametrize("crop", [True, False])
def test_replies_are_the_command_lines_rows(url, tmp_path, crop):
    files = {"a straße.png": HOTEL, "blank.png": encode(draw(" ")), "cut.png": HOTEL[:200]}
    files |= {"pages.tif": document("TIFF"), "pages.pdf": document("PDF"), "one.pdf": encode(draw("Garden"), "PDF")}
    files |= {"moving.gif": document("GIF")}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    printed = run("read", *files, "--format", "jsonl", *["--crop"] * crop, cwd=tmp_path).stdout
    replies = [post(url, content, name, crop=crop, headers=AS_LINES).text for name, content in files.items()]
    rows = [json.loads(line) for reply in replies for line in reply.splitlines()]
    assert rows == [json.loads(line) for line in printed.splitlines()]
    assert (rows[0]["text"], set(rows[2])) == ("HOTEL", {"path", "error"})


def test_each_of_many_clients_gets_its_own_result(url, reader):
    images = [encode(draw(f"No {number}")) for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda image: post(url, image).json(), images))
    assert rows == [{"path": "a.png"} | reader.read_crop(image).to_dict() for image in images]


def test_constraints_come_in_the_query_or_the_form(url, reader):
    for asked in ({"allow": "0123456789"}, {"pattern": "[a-z]+"}, {"lexicon": ["Motel", "Hotel"]}):
        wanted = {"path": "a.png"} | reader.read_crop(HOTEL, **asked).to_dict()
        assert wanted["text"] != "HOTEL"
        assert post(url, **asked).json() == post(url, data=asked).json() == wanted
    assert post(url, crop=False, lexicon="Hotel").json()["text"] == "Hotel"
    assert post(url, min_confidence=1).json()["text"] == post(url, crop=False, min_confidence=1).json()["text"] == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_lexicon_file_as_people_save_it(url, encoding):
    lexicon = "Hotel \r\n\r\nCafé\r\n".encode(encoding)
    assert post(url, parts=[("lexicon", ("words.txt", lexicon))]).json()["text"] == "Hotel"


@pytest.mark.parametrize("file_name", ["words.txt", None])
def test_a_lexicon_with_columns_is_read_and_one_in_another_code_page_is_refused(url, file_name):
    assert post(url, parts=[("lexicon", (file_name, "Hotel,3\nJoe’s,4".encode()))]).json()["text"] == "Hotel"
    refused = post(url, parts=[("lexicon", (file_name, "Hotel\nDvořák".encode("cp1250")))])
    assert (refused.status_code, "save it as UTF-8" in refused.text) == (422, True)


def test_a_lexicon_of_100000_entries(url):
    lexicon = "\n".join([*(f"PART-{number:08}" for number in range(99_999)), "Hotel"])
    assert post(url, data={"lexicon": lexicon}).json()["text"] == "Hotel"


def test_a_lexicon_of_thousands_of_fields(url, monkeypatch):
    fields = {"lexicon": [*(f"PART-{number}" for number in range(1500)), "Hotel"]}
    assert post(url, data=fields).json()["text"] == "Hotel"
    monkeypatch.setattr("wildread.server.uploads._MAX_FIELDS", 1000)
    refused(post(url, data=fields), 413, "over a limit")


SPELLINGS = "\n".join(map("".join, itertools.product(*zip("hotel", "HOTEL", strict=True))))
MISTAKES = {
    "empty": ({"image": b""}, 415, "a.png: the file is empty"),
    "no image": ({"image": b"<html>"}, 415, "a.png: not a JPEG"),
    "cut off": ({"image": HOTEL[:200]}, 422, "a.png: damaged or cut off"),
    "two files": ({"parts": [("file", ("b.png", HOTEL))]}, 422, "one file, not 2"),
    "misspelt": ({"patern": "a"}, 422, "'patern' is not a parameter"),
    "a URL": ({"data": {"url": "x"}}, 422, "'url' is not a parameter"),
    "twice": ({"allow": "a", "data": {"allow": "b"}}, 422, "allow is given twice"),
    "no boolean": ({"crop": "maybe"}, 422, "crop: "),
    "no number": ({"min_confidence": "nan"}, 422, "min_confidence: "),
    "bad pattern": ({"pattern": "(a"}, 422, "can't be compiled"),
    "long pattern": ({"pattern": "a" * 1001}, 422, "at most 1000"),
    "alphabet": ({"allow": "漢"}, 422, "outside the model's alphabet"),
    "empty lexicon": ({"lexicon": ""}, 422, "no entries"),
    "long entry": ({"lexicon": "a" * 301}, 422, "over 300 characters"),
    "look-alikes": ({"lexicon": SPELLINGS}, 422, "32 spellings of 'hotel'"),
    "huge lexicon": ({"data": {"lexicon": "a\n" * (4 * 2**20 + 1)}}, 413, "8 MB"),
    "model path": ({"model": str(SHIPPED / "vst")}, 422, "model is one of vst, meters"),
    "detector": ({"model": "detector"}, 422, "model is one of"),
    "no polygon": ({"route": "explain", "polygon": "[[0, 0]]"}, 422, "polygon: "),
    "far polygon": ({"route": "explain", "polygon": "[[0, 0], [1e300, 0], [NaN, 1]]"}, 422, "polygon: "),
    "no route": ({"route": "write"}, 404, "/docs lists the routes"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_its_cause(url, mistake):
    arguments, status, cause = MISTAKES[mistake]
    refused(post(url, **arguments), status, cause)


def test_only_uploads_are_read(url, tmp_path):
    (path := tmp_path / "a.png").write_bytes(HOTEL)
    refused(HTTP.post(f"{url}/v1/read", files={"file": (None, str(path))}), 422, "paths and URLs are not read")
    refused(HTTP.post(f"{url}/v1/read", json={"file": str(path)}), 415, "curl -F file=@")
    refused(post(url, b"", str(path)), 415, "the file is empty")
    refused(HTTP.post(f"{url}/v1/read", content=b"junk", headers=FORM), 400, "malformed")


def test_damaged_forms_and_odd_polygons_are_never_a_fault(url):
    rng = random.Random(0)
    for _ in range(40):
        body = bytearray(FORM_START + HOTEL + FORM_END)
        place = rng.choice([rng.randrange(120), -rng.randrange(1, 20)])
        body[place : rng.choice([place + 1, None])] = rng.randbytes(rng.randrange(3))
        reply = HTTP.post(f"{url}/v1/read?crop=1", content=bytes(body), headers=FORM)
        assert reply.status_code in (200, 400, 415, 422), body
    for _ in range(20):
        polygon = [rng.choices([-1e6, 0, 0, 30, 1e6], k=2) for _ in range(rng.randrange(3, 7))]
        assert post(url, route="explain", polygon=json.dumps(polygon)).status_code in (200, 422), polygon


def test_over_50_megabytes_is_refused_before_it_is_sent(url):
    with begin_post(url, {"Content-Length": 51 * 2**20}) as connection:
        reply = connection.getresponse()
        assert (reply.status, json.load(reply)) == (413, {"error": "the upload is over the limit of 50 MB"})


def test_the_size_limit_holds_however_an_upload_is_sent(models):
    with serving(models, upload_megabytes=1) as url:
        assert post(url, HOTEL.ljust(2**20, b"\0")).json()["text"] == "HOTEL"
        refused(post(url, HOTEL.ljust(2**20 + 1, b"\0")), 413, "1 MB")
        with begin_post(url, {"Transfer-Encoding": "chunked"}) as connection:  # it never ends
            for chunk in (FORM_START, bytes(2**21)):
                connection.send(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            assert connection.getresponse().status == 413
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="413"):  # it reads only once it has sent all
            opener.open(urllib.request.Request(f"{url}/v1/read", bytes(2**25), FORM))


def test_uploads_in_memory_are_bounded_and_a_stalled_one_is_dropped(models):
    with serving(models, upload_seconds=0.2) as url, begin_post(url, {"Content-Length": 2**20}) as connection:
        connection.send(FORM_START + bytes(2**19))
        assert connection.getresponse().status == 408
    with serving(models, held_megabytes=1) as url:
        refused(post(url, bytes(2**21)), 503, "too many large uploads")
        assert [post(url, HOTEL.ljust(700_000, b"\0")).status_code for _ in range(2)] == [200, 200]


def test_stalled_uploads_give_way_to_other_clients(models, monkeypatch):
    held, real = threading.Semaphore(0), Quota.take

    def take(quota, amount=1):
        real(quota, amount)
        if quota.used == 2**20:
            held.release()

    monkeypatch.setattr(Quota, "take", take)
    with serving(models, held_megabytes=1) as url, ExitStack() as stack:
        stalled = [stack.enter_context(begin_post(url, {"Content-Length": 2**20})) for _ in range(4)]
        for connection in stalled:
            connection.send(FORM_START.ljust(2**18, b"\0"))
        assert held.acquire(timeout=60)
        assert post(url, HOTEL.ljust(900_000, b"\0")).json()["text"] == "HOTEL"
        assert [connection.getresponse().status for connection in stalled] == [503] * 4
    with serving(models, stall_seconds=0.1) as url, begin_post(url, {"Content-Length": 2**20}) as connection:
        assert connection.getresponse().status == 408


def test_an_upload_never_reaches_the_disk(url, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    assert post(url, HOTEL + bytes(3 * 2**20)).json()["text"] == "HOTEL"


def test_a_full_queue_answers_503_and_recovers(models, gate):
    with serving(models, queue=3) as url, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(post, url, name="slow.png") for _ in range(3)]
        wait_until_queued(url, 3)
        refused(reply := post(url), 503, "the queue is full")
        assert reply.headers["Retry-After"] == "1"
        gate.set()
        assert [each.result().json()["text"] for each in waiting] == ["HOTEL"] * 3
        assert post(url).status_code == 200


def test_no_work_is_done_for_a_client_that_has_left(url, gate):
    body = FORM_START + HOTEL + FORM_END
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            pool.submit(post, url, name="slow.png")
        wait_until_queued(url, 2)
        with begin_post(url, {"Content-Length": len(body)}) as connection:
            connection.send(body)
            wait_until_queued(url, 3)
            connection.sock.shutdown(socket.SHUT_WR)
            assert connection.sock.recv(1) == b""  # the server has noticed
        wait_until_queued(url, 2)
        gate.set()
    wait_until_queued(url, 0)
    assert gate.seen == ["slow.png"] * 2


def test_a_read_stops_when_its_client_hangs_up(url, monkeypatch):
    calls, started, left, real = [], threading.Event(), threading.Event(), OnnxBackend.session

    def session(backend, graph):
        calls.append(graph)
        started.set()
        assert left.wait(60)
        return real(backend, graph)

    monkeypatch.setattr(OnnxBackend, "session", session)
    body = FORM_START + document("TIFF", [draw("one two\nthree four", margin=200)] * 3) + FORM_END
    with begin_post(url, {"Content-Length": len(body)}, query="") as connection:
        connection.send(body)
        assert started.wait(60)
        connection.sock.shutdown(socket.SHUT_WR)
        assert connection.sock.recv(1) == b""  # the server has noticed
    wait_until_queued(url, 1)
    left.set()
    wait_until_queued(url, 0)
    assert calls == ["detector"]


def test_on_shutdown_every_unfinished_request_gets_503_as_json(models, gate):
    stop = threading.Event()
    with serving(models, stop=stop, shutdown_seconds=0.05) as url, ThreadPoolExecutor(3) as pool:
        reading = [pool.submit(post, url, name="slow.png") for _ in range(2)]
        wait_until_queued(url, 2)
        with begin_post(url, {"Content-Length": 2**20}) as uploading:
            waiting = pool.submit(post, url)
            wait_until_queued(url, 3)
            stop.set()
            refused(waiting.result(), 503, "shutting down")
            assert "shutting down" in json.load(uploading.getresponse())["error"]
        gate.set()
        for each in reading:
            refused(each.result(), 503, "shutting down")


@pytest.mark.parametrize("form", ["TIFF", "PDF"])
def test_every_page_of_a_document_is_read(url, form):
    reply = post(url, document(form), "scan", crop=False)
    whole = reply.json()
    TypeAdapter(DocumentRows).validate_json(reply.content, strict=True)
    assert [(row["page"], row["text"]) for row in whole["pages"]] == [(1, "Garden"), (2, "second"), (3, "third")]
    assert (whole["path"], whole["text"], "error" in whole) == ("scan", "Garden\n\nsecond\n\nthird", False)
    assert whole["confidence"] == min(row["confidence"] for row in whole["pages"])
    assert post(url, document(form), "scan", crop=False, page=2).json() == whole["pages"][1]
    refused(post(url, document(form), page=4), 422, "no page 4; the last is 3")
    assert labels(post(url, document(form), route="explain", page=3)) == [*"third", "end"]


def test_a_bad_page_gets_a_row_and_the_rest_are_read(models):
    large, huge = draw("Garden", size=120), Image.new("1", (1100, 1000))
    with serving(models, megapixels=1, large_megapixels=0.02) as url:
        whole = post(url, document("TIFF", [huge, large, huge, "third"]), "scan").json()
    assert [row.get("text") for row in whole["pages"]] == [None, "Garden", None, "third"]
    assert whole["error"] == whole["pages"][0]["error"] == "scan, page 1: 1100×1000 is over the limit of 1 megapixels"


def test_a_page_is_sent_before_the_next_is_read_and_a_shutdown_says_where_it_stopped(models, monkeypatch):
    stop, go_on, real = threading.Event(), threading.Event(), TiffDocument.load
    monkeypatch.setattr(TiffDocument, "load", lambda self, page: (page == 1 or go_on.wait(60)) and real(self, page))
    real_stop = Ticket.stop
    monkeypatch.setattr(Ticket, "stop", lambda *arguments: real_stop(*arguments) or go_on.set())
    with (
        serving(models, stop=stop, shutdown_seconds=0) as url,
        HTTP.stream("POST", f"{url}/v1/read", files={"file": ("scan", document("TIFF"))}, headers=AS_LINES) as reply,
    ):
        rows = map(json.loads, reply.iter_lines())
        assert (next(rows)["text"], reply.headers["X-Page-Count"]) == ("Garden", "3")
        stop.set()
        assert [row["error"].split(",")[0] for row in rows] == ["scan: not read from page 2 on"]


@pytest.mark.parametrize(
    ("costly", "first_step"),
    [({"name": "slow.png", "image": encode(draw("HOTEL", size=120))}, "slow.png"), ({"pattern": "slow"}, "slow")],
    ids=["large images", "new patterns"],
)
def test_costly_requests_go_one_at_a_time_and_hold_no_others_up(models, gate, costly, first_step):
    with serving(models, large_megapixels=0.02, queue=6) as url, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(post, url, **costly) for _ in range(3)]
        wait_until_queued(url, 3)
        assert post(url).json()["text"] == "HOTEL"
        refused(post(url, **costly), 503, "too many large images or new constraints")
        assert gate.seen.count(first_step) <= 1
        gate.set()
        assert [each.result().status_code for each in waiting] == [200] * 3


def test_a_pattern_is_compiled_once_even_if_it_fails(url, gate, monkeypatch):
    assert [post(url, pattern="ONCE|HOTEL").status_code for _ in range(2)] == [200, 200]
    assert gate.seen.count("ONCE|HOTEL") == 1
    monkeypatch.undo()
    refused(post(url, pattern=".*a.{30}"), 422, "too complex")
    monkeypatch.setattr(constraints, "reading_function", None)
    refused(post(url, pattern=".*a.{30}"), 422, "too complex")


def test_too_many_pixels_are_refused_from_the_header(url):
    header = encode(Image.new("1", (14_000, 14_000)), compress_level=1)[:100]
    refused(post(url, header), 413, "a.png: 14000×14000 is over the limit of 120 megapixels")


def test_a_fault_tells_the_client_nothing(url, monkeypatch):
    monkeypatch.setattr(constraints, "reading_function", lambda *_: open("/no/such/secret"))  # noqa: PTH123, SIM115
    reply = post(url, headers={"Connection": "close"})
    assert (reply.status_code, reply.json()) == (500, {"error": "the server failed; its log has the cause"})
    wait_until_queued(url, 0)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "ocr:8000", "Origin": "http://ocr:8000"}, 200),
        ({"Host": "OCR.example.com"}, 200),
        ({"Origin": "https://ocr.example.com", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_cannot_use_it_through_a_browser(url, headers, status):
    reply = post(url, headers=headers)
    assert (reply.status_code, "access-control-allow-origin" in reply.headers) == (status, False)


def test_clients_see_only_the_names_of_recognisers(url, tmp_path, monkeypatch):
    names = HTTP.get(f"{url}/v1/models").json()["models"]
    assert (names[:2], "detector" in names) == (["vst", "meters"], False)
    assert post(url, model="meters").json()["text"] == "HOTEL"
    (tmp_path / "b" / "run").mkdir(parents=True)
    (tmp_path / "b" / "run" / "recipe.toml").touch()
    with pytest.raises(ModelError, match="both be served as 'run'"):
        Models([tmp_path / "a" / "run", tmp_path / "b" / "run" / "model"])
    monkeypatch.setattr(models_module, "_shipped_recognisers", lambda: ["vst"])
    (tmp_path / "mine").symlink_to(SHIPPED / "vst")
    assert Models([tmp_path / "mine"]).names == ["mine", "vst"]


def test_replies_fit_the_schema(url):
    for shape, reply in [
        (CropRow, post(url, preview=True)),
        (PhotoRow, post(url, crop=False, preview=True)),
        (Explained, post(url, route="explain")),
    ]:
        TypeAdapter(shape).validate_json(reply.content, strict=True)
    schema = HTTP.get(f"{url}/openapi.json").json()
    assert set(schema["paths"]) == {"/v1/read", "/v1/explain", "/v1/models", "/healthz"}
    kinds = {p["name"]: p["schema"]["type"] for p in schema["paths"]["/v1/read"]["post"]["parameters"]}
    assert kinds.items() >= {"crop": "boolean", "allow": "string", "pattern": "string", "lexicon": "array"}.items()
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(schema))) == set(schema["components"]["schemas"])


def test_a_polygon_picks_the_word_to_explain(url):
    photo, word = Image.new("RGB", (400, 300), "white"), draw("HOTEL")
    photo.paste(draw("2024"), (10, 10))
    photo.paste(word, (200, 200))
    right, bottom = 200 + word.width, 200 + word.height
    polygon = json.dumps([[200, 200], [right, 200], [right, bottom], [200, bottom]])
    picked = post(url, encode(photo), route="explain", polygon=polygon).json()
    assert [[tile["label"] for tile in panel["tiles"]] for panel in picked["panels"]] == [[*"HOTEL", "end"]] * 2
    assert [panel["title"][:2] for panel in picked["panels"]] == ["A1", "A2"]


def test_the_maps_are_of_the_word_that_was_read(url):
    def explain(image, text, upside_down=False):
        corners = [[0, 0], [image.width, 0], list(image.size), [0, image.height]]
        polygon = json.dumps(corners[2:] + corners[:2] if upside_down else corners)
        return post(url, encode(image), route="explain", polygon=polygon, text=text)

    assert labels(explain(draw("HOTEL").rotate(180), "HOTEL", upside_down=True)) == [*"HOTEL", "end"]
    assert labels(explain(draw("SOIL"), "5011")) == [*"5011", "end"]  # as under a constraint
    assert labels(reply := explain(draw("AB-1234"), "AB1234")) == [*"AB1234", "end"]
    assert 'alone reads "AB-1234"' in reply.json()["note"]
    line = "The library will close early on Friday for repairs"
    parts = [
        "".join(tile["label"] for tile in panel["tiles"][:-1]) for panel in explain(draw(line), line).json()["panels"]
    ]
    assert len(parts) > 2 and all(part.replace("space", " ").strip() in line for part in parts)
    for reply in (explain(draw("HOTEL"), "2024"), explain(draw("Garden").rotate(180), "Garden")):
        assert (reply.json()["panels"], "would not explain this word" in reply.json()["note"]) == ([], True)


def test_the_command_listens_on_loopback_logs_no_request_and_stops_cleanly():
    with subprocess.Popen([*WILDREAD, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            assert post(url, lexicon="Hotel").json()["text"] == "Hotel"
            assert HTTP.post(f"{url}/v1/read", content=b"junk", headers=FORM).status_code == 400
            with pytest.raises(WildreadError, match=r"can't listen on 127\.0\.0\.1.*in use"):
                listen("127.0.0.1", httpx.URL(url).port)
            server.send_signal(signal.SIGINT)
            assert (server.communicate(timeout=60)[1], server.returncode) == ("", 0)
        finally:
            server.kill()


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys; sys.modules['fastapi'] = None; from wildread.cli.app import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True, timeout=120)
    assert (result.returncode, 'pip install ".[serve]"' in result.stderr) == (2, True)


def test_waiting_crops_are_read_together_and_a_bad_one_fails_alone():
    batches, release = [], threading.Event()

    def run_all(items):
        batches.append(items)
        return [item * 10 for item in items]

    def work(number):
        assert number or release.wait(60)
        return Deferred(number % 2, run_all, 12 // (number - 3), str)

    async def clients():
        lane, tickets = Lane(1, "reader"), [Ticket() for _ in range(7)]
        tasks = [asyncio.create_task(lane.run(t, partial(work, n), small=True)) for n, t in enumerate(tickets)]
        await asyncio.sleep(0)
        tickets[6].stop(400, "hung up")
        release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    results = [each if isinstance(each, str) else type(each) for each in asyncio.run(clients())]
    assert results == ["-40", "-60", "-120", ZeroDivisionError, "120", "60", Stopped]
    assert batches == [[-4], [-6, 6], [-12, 12]]


@pytest.mark.parametrize("numbers", [[1], [0, 2, 3], [1, 2, 3]])
def test_in_a_batch_a_hang_up_or_an_error_ends_only_its_own_read(numbers):
    def run_all(items):
        if 1 in items:
            jobs[1].ticket.stop(400, "hung up")
        check_cancelled()
        return [12 // item for item in items]

    jobs = {number: Job(Ticket(), partial(Deferred, "crop", run_all, number)) for number in numbers}
    run_jobs(list(jobs.values()))
    for number, job in jobs.items():
        outcome = type(error) if (error := job.result.exception(0)) else job.result.result()
        assert outcome == [ZeroDivisionError, Stopped, 6, 4][number]


def test_a_failed_job_frees_its_image_without_the_cycle_collector():
    alive = []

    def work():
        alive.append(weakref.ref(image := draw("HOTEL")))
        raise ValueError(image.size)

    async def client():
        lane = Lane(1, "reader")
        with suppress(ValueError):
            await lane.run(Ticket(), work)
        await lane.run(Ticket(), list)  # the thread has then let go of the first job

    gc.disable()
    try:
        asyncio.run(client())
        assert alive[0]() is None
    finally:
        gc.enable()

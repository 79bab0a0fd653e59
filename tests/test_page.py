"""The web page in Debian's Chromium."""

import base64
import io
import json
import re
import shutil

import httpx
import pytest
from helpers import draw, encode
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from serving import serving

from wildread.modelzoo.folder import SHIPPED
from wildread.server import Models

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH: apt-get install chromium")
expect.set_options(timeout=60_000)

FLAGS = [
    "--disable-background-networking", "--disable-component-update", "--disable-gpu", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream",
]  # fmt: skip
HOTEL = encode(draw("HOTEL"))
MARKUP = '<img src=x onerror="window.ran=1">'


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    other = tmp_path_factory.mktemp("models") / "meters"
    other.symlink_to(SHIPPED / "vst")
    with serving(Models(["vst", other], threads=1)) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(request, browser, url):
    """Fails if a script does, or if anything is fetched from elsewhere."""
    settings = {"viewport": {"width": 1280, "height": 800}} | getattr(request, "param", {})
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **settings) as context:
        page, faults, fetched = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.on("filechooser", lambda _: None)  # or a key press can outrun the start of their interception
        page.goto(url)
        expect(page.get_by_label("Model")).to_have_value("vst")
        yield page
    assert (faults, [address for address in fetched if not address.startswith((url, "data:", "blob:"))]) == ([], [])


def file(content=HOTEL, name="hotel.png"):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def answer_with(page, lines, alternatives=({"text": MARKUP, "confidence": 0.04},), **fields):
    """Keep the real reply's picture, and put these lines of (text, confidence) in it."""
    words = [
        {
            "text": text, "confidence": confidence, "line": row, "alternatives": list(alternatives),
            "polygon": [[30 * column + x, 12 * row + y] for x, y in ((0, 0), (28, 0), (28, 10), (0, 10))],
        }
        for row, line in enumerate(lines)
        for column, (text, confidence) in enumerate(line)
    ]  # fmt: skip
    preview = {"image": "data:image/png;base64," + base64.b64encode(HOTEL).decode(), "size": draw("HOTEL").size}
    reply = {"path": MARKUP, "text": "some text", "words": words, "preview": preview} | fields
    page.route("**/v1/read", lambda route: route.fulfill(json=reply))


def test_read_inspect_copy_and_save_by_keyboard(page, reader):
    for _ in range(2):  # past the link to the API
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Choose an image")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(file())
    expect(page.locator("#word h2")).to_contain_text("HOTEL")
    expect(page.locator("#word h3")).to_have_text(["Alternatives", "A1, the first aligner", "A2, the second aligner"])
    assert page.locator("#word img").evaluate_all("all => Promise.all(all.map((i) => i.decode().then(() => 1)))")
    scene = reader.read(HOTEL).to_dict()
    drawn = page.locator("#photo polygon").get_attribute("points")
    assert [[float(n) for n in point.split(",")] for point in drawn.split()] == scene["words"][0]["polygon"]

    for _ in range(5):  # the camera, model, crop and constraints come first
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Copied the text.")
    assert page.evaluate("navigator.clipboard.readText()") == "HOTEL"
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "hotel.json"
    assert json.loads(download.value.path().read_bytes()) == {"path": "hotel.png"} | scene

    with page.expect_request("**/v1/explain"), page.expect_response("**/v1/read"):
        page.get_by_label("Model").select_option("meters")
    page.get_by_label("Model").evaluate("list => list.append(new Option('gone'))")
    page.get_by_label("Model").select_option("gone")
    expect(page.get_by_role("alert")).to_contain_text("not 'gone'")


def test_markup_stays_text_and_words_answer_to_clicks_and_arrows(page, reader):
    script = encode(draw("<script>", size=48))
    page.get_by_label("One word or line").check()
    page.set_input_files("#file", file(script, "<b>.png"))
    expect(page.locator("#word h2 code")).to_have_text(reader.read_crop(script).text)
    expect(page.get_by_role("status")).to_contain_text("<b>.png")

    page.get_by_text("Constraints").click()
    page.get_by_label("Lexicon").fill("<script>\nHotel")
    page.set_input_files("#file", file())
    expect(page.locator("#words button")).to_have_text("Hotel")

    answer_with(page, [[("<script>", 0.95), (MARKUP, 0.6)], [("poor", 0.2)]])  # however well the model reads brackets
    page.get_by_role("button", name="Read again").click()
    outlines, title = page.locator("#photo polygon"), page.locator("#word h2")
    expect(outlines).to_have_class(["sure", "fair", "poor"])
    assert len(set(outlines.evaluate_all("all => all.map((each) => getComputedStyle(each).stroke)"))) == 3
    outlines.nth(1).click()
    expect(title).to_have_text(f"{MARKUP} 60% sure")
    expect(page.locator("#word li")).to_have_text(f"{MARKUP} 4%")
    page.locator("#words button").nth(1).focus()
    for key, wanted in [("ArrowDown", "poor"), ("ArrowUp", "<script>"), ("ArrowLeft", "<script>"), ("End", "poor")]:
        page.keyboard.press(key)
        expect(title.locator("code")).to_have_text(wanted)
        expect(page.locator("#words [aria-pressed=true]")).to_be_focused()
    assert (page.locator("img[src=x], body script, body b").count(), page.evaluate("window.ran")) == (0, None)


def test_drop_paste_photograph_and_a_bad_file(page):
    status = page.get_by_role("status")
    files = page.evaluate_handle(
        """(bytes) => {
            const files = new DataTransfer();
            for (const name of ["one.png", "two.png"]) files.items.add(new File([new Uint8Array(bytes)], name));
            return files;
        }""",
        list(HOTEL),
    )
    page.dispatch_event("#empty", "drop", {"dataTransfer": files})
    expect(status).to_have_text("one.png: 1 result. Only the first of 2 files was read.")

    page.evaluate(
        """(bytes) => navigator.clipboard.write(
            [new ClipboardItem({ "image/png": new Blob([new Uint8Array(bytes)], { type: "image/png" }) })])""",
        list(encode(draw("2024"))),
    )
    page.keyboard.press("Control+V")
    expect(page.locator("#words")).to_have_text("2024")

    page.get_by_label("One word or line").check()
    page.get_by_role("button", name="Take a photo").click()
    page.get_by_role("button", name="Read this").click()
    expect(status).to_have_text(re.compile(r"^camera\.jpg: "))
    assert not page.locator("video").evaluate("video => video.srcObject.active")

    page.set_input_files("#file", file(b"words", "notes.txt"))
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: not a JPEG")
    expect(status).to_have_text("Below is the earlier result for camera.jpg.")
    expect(page.locator("#photo image")).to_be_visible()
    expect(page.get_by_role("button", name="Save JSON")).to_be_disabled()


def test_settings_that_are_on_are_shown_and_named_when_nothing_matches(page):
    page.get_by_text("Constraints").click()
    page.get_by_label("Pattern").fill(r"\d{9}")
    page.get_by_text("Constraints").click()
    page.set_input_files("#file", file())
    expect(page.locator("#words")).to_have_text("Nothing matched the pattern.")
    expect(page.get_by_role("status")).to_contain_text("nothing matched the pattern")
    page.get_by_label("One word or line").check()
    expect(page.locator("#switched-on")).to_have_text(r"On: one word or line; pattern \d{9}")
    page.get_by_role("button", name="Turn off").click()
    expect(page.locator("#words")).to_have_text("HOTEL")
    expect(page.locator("#active")).to_be_hidden()

    page.get_by_text("Constraints").click()
    page.get_by_label("Pattern").fill("(a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("can't be compiled")
    expect(page.locator("#photo image")).to_be_visible()


def test_the_maps_carry_the_word_that_is_shown(page):
    page.get_by_text("Constraints").click()
    page.get_by_label("Lexicon").fill("Hotel")
    page.set_input_files("#file", file(encode(draw("HOTEL", margin=60).rotate(180))))
    expect(page.locator("#word .tiles").first.locator("figcaption")).to_have_text([*"Hotel", "end"])


def test_a_new_result_starts_afresh_and_the_old_one_cannot_be_taken_meanwhile(page):
    lines, gap = [[("sure", 0.95), ("unsure", 0.52)]] * 30, [[60, 0], [90, 0], [90, 10], [60, 10]]
    answer_with(page, lines, alternatives=[], unread=[gap])
    page.set_input_files("#file", file())
    expect(page.locator("#photo polygon.unread")).to_have_attribute("points", "60,0 90,0 90,10 60,10")
    expect(page.get_by_role("status")).to_contain_text("60 words; 1 place could not be read")
    page.locator("#words button").nth(-2).click()
    expect(page.locator("#word")).to_contain_text("No other reading comes close.")
    page.locator("#words button").last.click()
    expect(page.locator("#word h2")).to_have_text("unsure 52% sure")
    expect(page.locator("#word")).not_to_contain_text("No other reading comes close.")
    assert page.locator("#words").evaluate("list => list.scrollTop") > 0

    held = []
    page.route("**/v1/read", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/read"):
        page.set_input_files("#file", file(name="next.png"))
    buttons = [page.locator("#copy"), page.locator("#save")]
    for button in buttons:
        expect(button).to_be_disabled()
    held[0].fallback()
    for button in buttons:
        expect(button).to_be_enabled()
    assert page.locator("#words").evaluate("list => list.scrollTop") == 0


def test_every_page_of_a_document_can_be_seen_copied_and_saved(page, url):
    scan = encode(draw("Garden"), "PDF", save_all=True, append_images=[draw("second"), draw("third")])
    page.set_input_files("#file", file(scan, "scan.pdf"))
    expect(page.get_by_role("status")).to_have_text("scan.pdf: 3 words on 3 pages.")
    expect(page.locator("#words")).to_have_text("Garden")
    page.get_by_role("button", name="Next page").click()
    expect(page.locator("#word .tiles").first.locator("figcaption")).to_have_text([*"second", "end"])
    page.get_by_label("Page", exact=True).select_option("Page 3 of 3")
    expect(page.locator("#words")).to_have_text("third")
    expect(page.get_by_role("button", name="Next page")).to_be_disabled()
    page.locator("#copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "Garden\n\nsecond\n\nthird"
    with page.expect_download() as download:
        page.locator("#save").click()
    reply = httpx.post(f"{url}/v1/read", files={"file": ("scan.pdf", scan)}, trust_env=False, timeout=60)
    assert json.loads(download.value.path().read_bytes()) == reply.json()


PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.mark.parametrize("page", [PHONE], indirect=True, ids=["phone"])
def test_a_phone_photographs_and_nothing_overflows(page):
    exif, upright = Image.Exif(), draw("HOTEL")
    exif[0x0112] = 6  # stored on its side, and in a format that Chromium can't show
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Take a photo").tap()
    assert chooser.value.element.get_attribute("capture") == "environment"
    chooser.value.set_files(file(encode(upright.rotate(90, expand=True), "TIFF", exif=exif), "long" * 30 + ".tif"))
    page.locator("#photo polygon").tap()
    expect(page.locator("#word .crop img")).to_be_in_viewport()
    shown = base64.b64decode(page.locator("#photo image").get_attribute("href").partition(",")[2])
    assert Image.open(io.BytesIO(shown)).size == upright.size
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("page", [PHONE], indirect=True, ids=["phone"])
def test_on_a_phone_the_box_takes_a_tap_copy_shows_and_the_api_form_fits(page):
    with page.expect_file_chooser() as chooser:
        page.locator("#empty").tap()
    chooser.value.set_files(file())
    page.get_by_role("button", name="Copy text").tap()
    expect(page.get_by_role("button", name="Copied")).to_be_in_viewport()
    page.get_by_role("link", name="API").tap()
    expect(page.get_by_label("pattern")).to_be_visible()
    assert max(page.locator("input").evaluate_all("all => all.map((each) => each.getBoundingClientRect().right)")) < 360


def test_the_api_docs_work_offline_and_can_send_a_request(page):
    page.get_by_role("link", name="API").click()
    route = page.locator("section", has=page.get_by_role("heading", name="POST /v1/read"))
    expect(route).to_contain_text("A regular expression for the whole text.")
    route.get_by_label("file").set_input_files(file())
    route.get_by_label("crop").check()
    route.get_by_role("button", name="Send").click()
    expect(route.locator("pre")).to_contain_text('"text": "HOTEL"')
    assert "undefined" not in page.locator("main").inner_text()

import shutil
from dataclasses import replace

import pytest

from tests.report.pages import AWKWARD

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# How many of an image's pixels are the first sample's blue.
BLUE_PIXELS = """images => images.map(image => {
    const canvas = new OffscreenCanvas(350, 250).getContext("2d");
    canvas.drawImage(image, 0, 0, 350, 250);
    const {data} = canvas.getImageData(0, 0, 350, 250);
    return data.filter((red, i) => i % 4 == 0 && data[i + 2] > red + 60).length;
})"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.parametrize("name", ["awkward", "classes"])
def test_a_report_on_a_phone(browser, name, request, tmp_path):
    result = request.getfixturevalue(name)
    if name == "awkward":
        result = replace(result, names=(AWKWARD[5], AWKWARD[0]))
    path = tmp_path / "report.html"
    result.to_html(path)

    page = browser.new_page(viewport={"width": 320, "height": 640}, offline=True)
    requested, complaints = [], []
    page.on("request", lambda sent: requested.append(sent.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())

    assert page.inner_text("h1").startswith(("Different:", "Better than guessing:"))
    assert "Seed" in page.inner_text("footer")
    assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]
    assert not complaints
    assert page.evaluate("document.scripts.length") == 0
    blue = page.eval_on_selector_all("img", BLUE_PIXELS)
    assert len(blue) >= 6
    assert min(blue) > 100
    for width in (320, 600, 1200):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

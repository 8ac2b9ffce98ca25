import base64
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import kernelmean as km
from kernelmean.comparison.records import Finding
from tests.report.pages import AWKWARD, Page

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


# The text of each element, with the characters of a line in the order that they are displayed.
DISPLAYED = """elements => elements.map(element => {
    const found = [], range = document.createRange();
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node; node = walker.nextNode();) {
        for (let i = 0; i < node.length; i++) {
            range.setStart(node, i);
            range.setEnd(node, i + 1);
            const {left, width} = range.getBoundingClientRect();
            if (width) found.push([left, node.data[i]]);
        }
    }
    return found.sort((a, b) => a[0] - b[0]).map(pair => pair[1]).join("");
})"""

# The brightness of the page and of its text, from 0 to 255.
BRIGHTNESS = """() => ["backgroundColor", "color"].map(
    name => +getComputedStyle(document.body)[name].match(/\\d+/g)[1])"""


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
    assert page.evaluate("document.scripts.length") == 2 * (name == "classes")
    blue = page.eval_on_selector_all("img", BLUE_PIXELS)
    assert len(blue) >= 6
    assert min(blue) > 100
    for width in (320, 600, 700, 900, 1200):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_any_item_of_a_propagation_can_be_looked_up(browser):
    hostile = "</script><img src=x>"
    edges = {hostile: [*range(12), hostile], "rest": range(12, 24)}
    counts = [[9, 1]] * 4 + [[2, 8]] * 4
    known = [0, 1, 2, 3, 12, 13, 14, 15]
    labels = km.Distributions.from_counts(counts, support=[1, 2], index=known)
    result = km.propagate(km.Hypergraph(edges), labels, rng=0)
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.set_content(result.to_html())

    def look_up(text):
        page.fill("#lookup-id", text)
        return " ".join(page.inner_text("#lookup-item").split())

    shown, own = look_up("</SCRIPT"), result.distributions.select([hostile])
    assert shown.startswith(f"Item {hostile} Predicted Mean value: {own.mean()[0]:.4g} ")
    assert f"{own.probabilities()[0, 0]:.1%}".replace(".0%", "%") in shown
    assert f"{hostile} {result.explain(hostile).edges[0].weight:.0%} 4 of 12 mean 1.1" in shown
    assert look_up("1").startswith("Item 1 Labelled")
    page.click("#lookup-matches button:has-text('19')")
    assert "4 of 11 mean 1.8" in " ".join(page.inner_text("#lookup-item").split())
    assert look_up("absent") == "No item's id contains absent."
    assert not complaints


def test_right_to_left_names_do_not_reorder_their_neighbours(browser, compare):
    hebrew, arabic, unknown = "תל אביב", "القاهرة", "באר שבע"
    x, y = (pd.DataFrame({"city": [hebrew] * n + [arabic] * (200 - n)}) for n in (17, 120))
    finding = Finding("levels", ("city",), f"{unknown} 1% → 2%")
    result = replace(compare(x, y), names=("לפני", "אחרי"), findings=(finding,))
    before, after = (name[::-1] for name in result.names)
    page = browser.new_page(viewport={"width": 1200, "height": 640}, offline=True)

    html = result.to_html()
    for source in (result._repr_html_(), html):
        page.set_content(source)
        page.add_style_tag(content="* { white-space: nowrap }")
        shown = "\n".join(page.eval_on_selector_all("h1, p, li, td", DISPLAYED))
        assert f"{hebrew[::-1]} 8.5% → 60%" in shown
        assert f"{unknown[::-1]} 1% → 2%" in shown
        assert f"200 in {before} (a), 200 in {after} (b)" in shown

    witness = next(image for image in Page(html).images if "score" in image["alt"])
    page.set_content(base64.b64decode(witness["src"].split(",")[1]).decode())
    assert f"← like {after} | like {before} →" in page.eval_on_selector_all("text", DISPLAYED)


def test_a_report_in_the_dark_and_in_print(browser, orders):
    # This is the width of an A4 page within its margins.
    page = browser.new_page(viewport={"width": 680, "height": 960}, color_scheme="dark")
    page.set_content(orders.to_html())
    paper, ink = page.evaluate(BRIGHTNESS)
    assert paper < 50 < 200 < ink
    assert "invert" in page.eval_on_selector("img", "image => getComputedStyle(image).filter")

    page.emulate_media(media="print")
    paper, ink = page.evaluate(BRIGHTNESS)
    assert ink < 50 < 200 < paper
    assert page.eval_on_selector("img", "image => getComputedStyle(image).filter") == "none"
    scales = page.eval_on_selector_all("img", "all => all.map(i => i.width / i.naturalWidth)")
    assert 9 * min(scales) >= 8  # the labels are drawn at 9 points

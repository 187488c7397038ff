"""The report in a real browser."""

import shlex
import shutil
import xml.etree.ElementTree as ET
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

import screeline
from screeline.cli import main
from screeline.report.figures.charts import KINDS
from screeline.report.figures.style import IN_THE_DARK, INK, cluster_colour
from tests.report.samples import AWKWARD_NAMES, QUICK, blobs

expect = pytest.importorskip("playwright.sync_api").expect

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# For each figure, its marks that take up room, axes and legends aside.
MARKS = """() => Object.fromEntries([...document.querySelectorAll("figure")].map((figure) => [
    figure.id,
    [...figure.querySelectorAll(".role-mark > *")].map((mark) => mark.getBBox())
        .filter((box) => box.width * box.height).length,
]))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a run's report, and check that it draws every chart, fits the screen, and is silent and offline."""

    @contextmanager
    def open_report(run, width=1280, **device):
        path = run.report() if run.folder else run.report(tmp_path / "report.html")
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **device)
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_function("() => !document.querySelector('.chart:not(:has(svg))')", timeout=120_000)
        assert all(page.evaluate(MARKS).values())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        yield page
        assert complaints == []
        assert requests == [path.as_uri()]
        page.close()

    return open_report


def texts(page, figure):
    return set(page.locator(f"#{figure} svg text").all_text_contents())


def test_every_chart_draws_and_names_show_as_typed(opened, awkward):
    with opened(awkward) as page:
        assert page.evaluate(MARKS).keys() == KINDS.keys()
        for figure in ("loadings", "biplot", "profiles", "heatmap", "dendrogram"):
            assert set(AWKWARD_NAMES) <= texts(page, figure), figure
        assert set(AWKWARD_NAMES[-3:]) <= texts(page, "crosstab")
        assert page.inner_text("h1") == "</title><b>it's"
        assert "</script><b>, Sepal.Length, w[kg]" in page.inner_text("#findings")

        page.get_by_label("Colour by").select_option("it's a \\ label")
        page.locator("#biplot svg text", has_text="it's a \\ label").wait_for()
        page.locator("#biplot .mark-symbol.role-mark > path").first.dispatch_event("pointermove")
        assert page.locator("#vg-tooltip-element .value").first.inner_text() == min(AWKWARD_NAMES)


def test_the_controls_redraw_their_figures_on_a_phone(opened, penguins):
    with opened(penguins, width=375) as page:
        dots = "#biplot .mark-symbol.role-mark.layer_0_marks > path"
        for cluster, size in penguins.sql(
            "select cluster, count(*) from observations where included group by all"
        ).rows():
            assert page.locator(f'{dots}[fill="{cluster_colour(cluster)}"]').count() == size
        page.locator("#biplot select").first.select_option("PC2 and PC3")
        page.get_by_label("Colour by").select_option("island")
        page.locator("#biplot svg text", has_text="Torgersen").wait_for()
        assert {text[:3] for text in texts(page, "biplot") if text.startswith("PC")} == {"PC2", "PC3"}
        assert "label = 'island'" in page.text_content("#biplot .queries")

        page.get_by_label("Linkage").select_option("single")
        page.locator("#dendrogram .reading", has_text="Single linkage").wait_for()


DOTS = "#biplot .layer_0_marks > path"
RING = "#biplot .inert_picked_marks > path"


def listed(page):
    return page.locator("#list tbody td:first-child").all_text_contents()


def centre(mark):
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def dot(page, name):
    place = page.locator(DOTS).evaluate_all("(dots, id) => dots.findIndex((dot) => dot.__data__.datum.id === id)", name)
    page.locator(DOTS).nth(place).scroll_into_view_if_needed()
    return page.locator(DOTS).nth(place)


def test_rows_are_searched_sorted_and_narrowed_and_the_map_follows(opened, second_week):
    with opened(second_week) as page:
        page.get_by_label("Search the rows").fill("C8")
        assert listed(page) == ["c8", *(f"c8{digit}" for digit in range(10))]
        expect(page.locator(f'{DOTS}[opacity="0.08"]')).to_have_count(85 - 11)
        page.get_by_label("Search the rows").fill("")
        for descending in (False, True):
            page.locator("#list th", has_text="spend").click()
            assert listed(page) == second_week.completed().sort("spend", descending=descending)["id"][:14].to_list()
        page.locator("#changes [data-show=moved]").click()
        assert listed(page) == ["c6"]
        page.locator("#list select").select_option("unusual")
        assert "visits is" in page.locator("#list tr", has_text="c10").inner_text()


def test_a_row_finds_its_point_and_a_tap_finds_its_row(opened, second_week):
    with opened(second_week, width=390, has_touch=True) as page:
        page.locator("#list tr", has_text="c12").tap()
        point = centre(dot(page, "c12"))
        assert centre(page.locator(RING)) == pytest.approx(point, abs=2)

        page.get_by_label("Search the rows").fill("c5")
        page.touchscreen.tap(*centre(dot(page, "c77")))
        expect(page.locator("#list .picked td").first).to_have_text("c77")
        expect(page.locator("#vg-tooltip-element.visible .value").first).to_have_text("c77")


def test_nothing_lies_between_the_pointer_and_a_point(opened, penguins):
    with opened(penguins) as page:
        page.locator("#biplot .chart").scroll_into_view_if_needed()
        on_top = """(dots) => dots.map((dot) => dot.getBoundingClientRect())
            .map((box) => document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))
            .filter((found) => dots.includes(found)).length"""
        assert page.locator(DOTS).evaluate_all(on_top) == 342


def test_a_figure_is_saved_in_light_colours_from_a_dark_page(opened, second_week):
    with opened(second_week, color_scheme="dark") as page:
        assert page.locator(f'#profiles text[fill="{IN_THE_DARK[INK]}"]').count()
        saved = {}
        for format in ("png", "svg"):
            with page.expect_download() as download:
                page.click(f"#profiles [data-save={format}]")
            assert download.value.suggested_filename == f"profiles.{format}"
            saved[format] = download.value.path().read_bytes()
        assert saved["png"].startswith(b"\x89PNG")
        assert {"Profiles", "spend"} <= set(ET.fromstring(saved["svg"]).itertext())
        assert IN_THE_DARK[INK].encode() not in saved["svg"]


@pytest.mark.parametrize("name", ["penguins", "second_week"])
def test_every_copied_command_runs_as_it_is(opened, request, name, capsys):
    with opened(request.getfixturevalue(name), permissions=["clipboard-read", "clipboard-write"]) as page:
        page.locator("figure details").evaluate_all("(all) => all.forEach((one) => (one.open = true))")
        buttons, commands = page.get_by_text("Copy as a command").element_handles(), set()
        assert len(buttons) >= page.locator("figure").count()
        for button in buttons:
            button.dispatch_event("click")
            commands.add(page.evaluate("navigator.clipboard.readText()"))
        assert {shlex.split(command)[-1] for command in commands} == set(page.locator(".sql").all_text_contents())
    for command in commands:
        assert not main([*shlex.split(command)[1:], "--format", "csv"])
        assert len(capsys.readouterr().out.splitlines()) > 1, command


def test_for_print_sections_open_and_charts_are_drawn_to_the_paper(opened, second_week):
    with opened(second_week) as page:
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert not page.locator("#record details:not([open])").count()
        assert max(page.locator(".chart svg").evaluate_all("(all) => all.map((svg) => svg.width.baseVal.value)")) <= 690


def dissimilarities():
    names = [f"item {number}" for number in range(12)]
    table = pl.DataFrame(squareform(pdist(blobs(12, "ab", 2)[0])), schema=names)
    return screeline.analyze(table.insert_column(0, pl.Series("item", names)), input={"dissimilarity": True})


EXTREMES = {
    "two rows": lambda: screeline.analyze(np.array([[1.0, 2.0], [3.0, 5.0]])),
    "one column": lambda: screeline.analyze(blobs(30, "a", 2)[0]),
    "identical rows": lambda: screeline.analyze(np.vstack([np.ones((1_500, 3)), np.eye(3)]), **QUICK),
    "tiny units": lambda: screeline.analyze(blobs(30, "abc", 1)[0] * 1e-9, scale="none", **QUICK),
    "dissimilarities": dissimilarities,
}


@pytest.mark.parametrize("case", EXTREMES)
def test_an_extreme_table_still_draws(opened, case):
    with opened(EXTREMES[case](), width=375) as page:
        assert "dendrogram" in page.evaluate(MARKS)
        assert not {"NaN", "undefined", "null"} & set(page.locator("svg text").all_text_contents())


def test_a_crowded_run_fits_a_phone(opened, crowded):
    with opened(crowded, width=375) as page:
        assert page.locator("#biplot .layer_0_marks > path[fill]").count() == 2_000

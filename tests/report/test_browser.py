"""The report in a real browser."""

import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

import screeline
from screeline.report.figures.charts import KINDS
from screeline.report.figures.style import cluster_colour
from screeline.report.page import render
from tests.report.samples import AWKWARD_NAMES, QUICK, blobs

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
    def open_report(run, width=1280):
        path = tmp_path / "report.html"
        path.write_text(render(run.tables), encoding="utf-8")
        page, complaints, requests = browser.new_page(viewport={"width": width, "height": 900}, offline=True), [], []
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
        assert "label = 'island'" in page.text_content("#biplot .sql")

        page.get_by_label("Linkage").select_option("single")
        page.locator("#dendrogram .reading", has_text="Single linkage").wait_for()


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

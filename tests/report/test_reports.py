import io
import os
import shutil
from dataclasses import asdict

import pytest
from playwright.sync_api import sync_playwright

from pytest_crowdsim.model.progress import Progress
from pytest_crowdsim.report import progress, text
from pytest_crowdsim.report.markdown import markdown_report
from pytest_crowdsim.report.pages import index_page, report_page
from tests.support.model import Fate, queue, simulate
from tests.support.profiles import plan_of, profile

MARKUP = "<script>alert(1)</script>|[x](y)"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def ramp(target):
    classes = [{"name": "a", "path": "/"}, {"name": MARKUP, "path": "/"}]
    data = profile(classes=classes, slo={"max_p95_ms": 200}, cache_headers=[{"label": MARKUP, "header": "X-Cache"}])
    result = simulate(plan_of(data, start=50, peak=200, step_dur=6, hold=0), target)
    result.profile = result.description = MARKUP
    return result


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET, chromium_sandbox=False, env=dict(os.environ))


@pytest.fixture
def opened(browser, tmp_path):
    def open_page(html, **context):
        (tmp_path / "page.html").write_text(html)
        page = browser.new_page(offline=True, **context)
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert fetched == [page.url]
        assert page.locator("script").count() == 0
        return page

    return open_page


def test_the_page_has_every_chart_with_its_table(opened):
    page = opened(report_page(ramp(queue(120))))
    assert page.locator(".findings dt").all_inner_texts() == ["Validity", "Verdict", "Brake", "Knee"]
    assert page.locator("figure svg").count() == page.locator("figure table").count() == 8
    assert MARKUP in page.locator("h1").inner_text()
    by_rate = page.locator("figure svg").first.text_content()
    assert all(
        said in by_rate for said in ("Requested rate", "Latency (ms", "p95 limit", "knee: 100 to 150", "partial")
    )


def test_no_label_leaves_its_chart(opened):
    outside = opened(report_page(ramp(queue(120)))).evaluate("""() => [...document.querySelectorAll('svg text')]
        .filter(text => {
            const [own, chart] = [text, text.ownerSVGElement].map(each => each.getBoundingClientRect());
            return own.left < chart.left - 1 || own.right > chart.right + 1 || own.bottom > chart.bottom + 1;
        }).map(text => text.textContent)""")
    assert outside == []


def test_dark_mode_is_dark_on_screen_and_light_on_paper_and_a_phone_does_not_scroll(opened):
    page = opened(report_page(ramp(queue(120))), color_scheme="dark", viewport={"width": 380, "height": 700})
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.evaluate(red) < 40
    page.emulate_media(media="print")
    assert page.evaluate(red) == 255


def test_the_index_links_each_run(opened):
    page = opened(index_page({"20270101T120000Z-0": asdict(ramp(queue(120)))}, ["20260101T120000Z-0"]))
    assert page.locator("a").count() == 2
    assert MARKUP in page.locator("tbody").inner_text()


def test_a_discard_shows_no_latency_anywhere():
    result = ramp(lambda *_: Fate(0.123, own_delay_s=0.09))
    assert result.verdict == "discard"
    for report in (report_page(result), markdown_report(result), text.full(result, None)):
        assert not [said for said in ("<svg", "213 ms", "123 ms", "p99") if said in report]
        assert "200: " in report


def test_markdown_keeps_text_as_text():
    report = markdown_report(ramp(queue(120)))
    assert "<script>" not in report
    assert "&lt;script&gt;alert(1)&lt;/script&gt;\\|\\[x\\](y)" in report


def test_a_log_gets_a_plain_line_now_and_then(monkeypatch):
    stream, clock = io.StringIO(), iter(range(1, 41))
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    display = progress.display_on(stream)
    for _ in range(40):
        display.show(Progress("step 2/4", 30, 12.5, 2, 90))
    assert stream.getvalue() == "\n" + "crowdsim: step 2/4, 30 req/s, p95 12.5 ms, 2 failed, 1m30s left\n" * 2

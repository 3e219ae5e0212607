import operator
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from pyspk.errors import JobError
from pyspk.monitor import peers

MARKUP = "<img src=x onerror=\"document.title='ran'\">"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


@pytest.mark.parametrize("needs_token", [False, True])
def test_a_person_can_click_from_a_job_to_its_traceback(start, page, needs_token, monkeypatch, tmp_path):
    if needs_token:
        monkeypatch.setattr(peers, "PROC", tmp_path)
    sc = start(spark_ui_port="0")
    sc.setJobDescription(MARKUP)
    with pytest.raises(JobError):
        sc.range(100).keyBy(lambda x: x % 2).reduceByKey(operator.add).map(lambda pair: 1 / pair[0]).collect()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(sc.uiWebUrl)
    page.get_by_role("link", name=MARKUP).click()
    page.wait_for_url("**/jobs/job/?id=0")
    first, second = (box.bounding_box() for box in page.locator(".stage rect").all())
    assert first["x"] + first["width"] < second["x"]
    assert page.locator(".edge").count() == 1 and page.locator(".timeline .bar").count() == 4
    page.locator(".stage.failed").click()
    page.locator("summary").click()
    assert "ZeroDivisionError" in page.locator("details pre").inner_text()
    for tab in ("Stages", "SQL", "Functions", "Failures", "Storage", "Executors", "Settings", "Jobs"):
        page.get_by_role("link", name=tab, exact=True).click()
        page.get_by_role("heading", name=tab, level=1).wait_for()
        page.wait_for_load_state()
        assert page.locator("nav").evaluate("nav => getComputedStyle(nav).display") == "flex"
    assert page.title() != "ran" and not complaints
    assert all(urlsplit(url).netloc == urlsplit(sc.uiWebUrl).netloc for url in requests)

import contextlib
import functools
import os
import signal

import pytest

import browser

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Debian's shells name a public server here, and no test may depend on the network.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(scope="session")
def browsers():
    """Gives a browser by name. Each is costly to start, so all tests share it."""
    with contextlib.ExitStack() as started:
        @functools.cache
        def start(name):
            driver = started.enter_context(getattr(browser, name)())
            browser.set_viewport(driver, 1280, 800)
            return driver
        yield start


@pytest.fixture
def driver(browsers, request):
    """Chromium, unless the test is run `in_both_browsers`."""
    return browsers(getattr(request, "param", "chromium"))


@pytest.fixture
def open_page(driver, tmp_path):
    """Opens the timeline of a file or a Sketch. The page must end with no error."""
    from timeline_page import Page, write_page

    def open_page(trace, *options, fragment=""):
        return Page(driver, write_page(trace, tmp_path, *options).as_uri() + fragment)

    browser.console_errors(driver)
    yield open_page
    assert not browser.console_errors(driver)
    assert not driver.execute_script(
        "return document.querySelector('#failure:not([hidden])')?.innerText")

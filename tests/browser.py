"""Headless Chromium, for the tests of the pages and pictures that whywait writes."""
import contextlib
import os
import shutil
import tempfile

import pytest

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]


@contextlib.contextmanager
def chromium(width=1280, height=900, flags=()):
    """A Selenium driver with an empty profile. Skips the test where there is no browser."""
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver_path:
        pytest.skip("needs chromium and chromedriver")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = webdriver.ChromeOptions()
        options.binary_location = browser
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.add_argument(f"--user-data-dir={profile}")
        for flag in [*FLAGS, *flags, f"--window-size={width},{height}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium does not start as root without it
        service = webdriver.chrome.service.Service(driver_path)
        with webdriver.Chrome(service=service, options=options) as driver:
            yield driver


def console_errors(driver):
    """The errors logged since the last call."""
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] == "SEVERE"]

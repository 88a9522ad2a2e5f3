"""Headless browsers, for the tests of the pages and pictures that whywait writes."""
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from marionette import Marionette

# Not its wrapper in /usr/bin: the driver would end only that, and leave the browser running.
HEADLESS_SHELL = "/usr/lib/chromium/chromium-headless-shell"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         # These only save time: fewer frames, and one process for all pages.
         "--force-prefers-reduced-motion", "--disable-site-isolation-trials"]
# Any free port, and no look-ups of the services that Firefox calls at its start.
FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}

in_both_browsers = pytest.mark.parametrize("driver", ["chromium", "firefox"], indirect=True)


def wait_until(condition, seconds=60):
    """Gives the condition's first value that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def chromium(width=1280, height=900, flags=()):
    """A Selenium driver with an empty profile. Skips the test where there is no browser."""
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver_path = shutil.which(HEADLESS_SHELL), shutil.which("chromedriver")
    if not browser or not driver_path:
        pytest.skip("needs chromium-headless-shell and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS, *flags, f"--window-size={width},{height}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it
    service = webdriver.chrome.service.Service(driver_path)
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@contextlib.contextmanager
def firefox():
    """Likewise."""
    webdriver = pytest.importorskip("selenium.webdriver")
    browser = shutil.which("firefox-esr")
    if not browser:
        pytest.skip("needs firefox-esr")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in FIREFOX_PREFERENCES.items()))
        command = [browser, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(command, env={**os.environ, "HOME": profile},
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                announced = Path(profile, "MarionetteActivePort")
                port = wait_until(lambda: announced.exists() and announced.read_text(), 120)
                with webdriver.Remote(Marionette(int(port)),
                                      options=webdriver.FirefoxOptions()) as driver:
                    yield driver
            finally:
                process.terminate()


def set_viewport(driver, width, height):
    """Sizes the window so that the page gets this much."""
    def inner():
        return driver.execute_script("return [innerWidth, innerHeight]")
    outer, (inner_width, inner_height) = driver.get_window_rect(), inner()
    driver.set_window_rect(width=outer["width"] + width - inner_width,
                           height=outer["height"] + height - inner_height)
    wait_until(lambda: inner() == [width, height])


@contextlib.contextmanager
def narrow_screen(driver, width):
    """Only in Chromium, whose window cannot be made this narrow."""
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    try:
        yield
    finally:
        driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def off_screen(driver, selector):
    """The text of those of the elements that reach out of the window."""
    return driver.execute_script("""
        const all = [...document.querySelectorAll(arguments[0])];
        if (!all.length) throw new Error("nothing matches");
        return all.filter(element => {
            const {left, right, top, bottom} = element.getBoundingClientRect();
            return left < 0 || top < 0 || right > innerWidth + 0.5 || bottom > innerHeight + 0.5;
        }).map(element => element.textContent)""", selector)


def console_errors(driver):
    """The errors logged since the last call. Firefox does not tell."""
    entries = driver.get_log("browser") if driver.name != "firefox" else []
    return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

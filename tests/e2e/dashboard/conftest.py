"""A headless Chromium, and the dashboard in it."""

import os
import shutil
import time

import pytest

from harness import PATIENCE

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --lang=en-US
--ignore-certificate-errors"""


class Page:
    """The dashboard as a reader has it. Elements are named by CSS selectors."""

    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script

    def until(self, condition, what):
        """Looks less often than `eventually`, as each look costs the browser some work."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"no {what} on the page: {self.text('body')}"
            time.sleep(0.1)

    def go(self, address):
        """As a link would, so with no reload."""
        self.run("location.hash = arguments[0]", address)
        return self

    def open(self, node, address=""):
        self.browser.get(f"{node.api.url}/{address}")
        self.until(lambda: self.text("#status") != "Connecting", "the page to load")
        return self

    def emulate(self, width=1280, height=1600, scheme="light"):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def texts(self, selector):
        """Of each match that is visible, with white space collapsed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((each) => each.checkVisibility()).map((each) => each.innerText)"""
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def wait_for(self, selector, text):
        self.until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def wait_for_all(self, selector, texts):
        self.until(lambda: self.texts(selector) == texts, f"{selector} to be {texts}")

    def find(self, selector):
        self.until(lambda: self.texts(selector), selector)
        return self.browser.find_element("css selector", selector)

    def click(self, selector, text=""):
        """The first match that has the text, once there is one."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .find((each) => each.checkVisibility() && each.innerText.includes(arguments[1]))"""
        self.until(lambda: self.run(script, selector, text), f"{text!r} in {selector}")
        self.run(script, selector, text).click()

    def value(self, selector):
        return self.find(selector).get_property("value")

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def press(self, *keys):
        """Types wherever the focus is. A key's name is in capitals: press("text", "ENTER")."""
        from selenium.webdriver import ActionChains, Keys

        keys = [getattr(Keys, key) if key.isupper() else key for key in keys]
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, selector, text=""):
        """Presses Tab until a match that has the text is visibly in focus."""
        script = """const it = document.activeElement;
            return it.matches(arguments[0]) && it.innerText.includes(arguments[1])
                && getComputedStyle(it).outlineStyle !== "none" """
        self.wait_for(selector, text)
        for _ in range(60):
            self.press("TAB")
            if self.run(script, selector, text):
                return self
        pytest.fail(f"Tab does not lead to {selector}")

    def sign_in(self, secret):
        self.find("#sign-in input").send_keys(secret, "\n")


@pytest.fixture(scope="session")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    for program in ("chromium", "chromedriver"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        driver.set_page_load_timeout(2 * PATIENCE)
        yield driver


@pytest.fixture
def page(browser, serve):
    """An exception in a script, or a breach of the page's security policy, fails the test.

    It depends on `serve` so as to leave the page before the nodes give up their ports.
    """
    page = Page(browser)
    page.emulate()
    yield page
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def lose(upstream):
    """Sends a write whose answer is lost, and returns the id of its unknown operation."""

    def send(node, key, path="/charges", **options):
        upstream.then(lambda call: call.cut())
        answer = node.post(path, "x", key=key, **options)
        assert answer.error == "outcome_unknown"
        return answer["Picket-Operation"]

    return send

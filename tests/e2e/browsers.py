"""Headless Chromium and Firefox, for pages on the local disk."""

import os

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

from harness import wait_until
from runtimes import program

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update""".split()

# Firefox has no one switch for what it does in the background. Without DNS it finds no host.
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}

# Goes before the page's own scripts, so that it hears of all that goes wrong in them.
LISTENER = """<script>window.problems = [];
addEventListener("error", event => problems.push(event.message));
addEventListener("securitypolicyviolation", event => problems.push(event.blockedURI));
</script>"""


def start_chromium(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument(f"--user-data-dir={folder}")
    return webdriver.Chrome(service=ChromiumService(program("chromedriver")), options=options)


def start_firefox(folder):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    service = FirefoxService(
        program("geckodriver"),
        log_path=str(folder / "driver.log"),
        env={**os.environ, "HOME": str(folder), "TMPDIR": str(folder)},
    )
    return webdriver.Firefox(service=service, options=options)


class Browser:
    """Elements are named by a CSS selector and, if there are several, by a part of their text."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.driver = {"chromium": start_chromium, "firefox": start_firefox}[name](folder)
        self.driver.set_window_size(1280, 900)

    def open(self, page, fragment=""):
        """Loads the page anew, also when only the fragment differs."""
        self.driver.get("about:blank")
        self.driver.get(self.listening_copy(page).as_uri() + fragment)

    def open_framed(self, page, width, fragment="", scheme="light"):
        """A frame can be narrower than any window. In Firefox it follows the colours around it."""
        if self.name == "chromium":
            feature = {"name": "prefers-color-scheme", "value": scheme}
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
        outer = self.folder / "frame.html"
        outer.write_text(
            f'<!DOCTYPE html><body style="margin: 0"><iframe width={width} height=740'
            f' style="border: 0; color-scheme: {scheme}"'
            f' src="{self.listening_copy(page).as_uri()}{fragment}"></iframe>'
        )
        self.driver.get("about:blank")
        self.driver.get(outer.as_uri())
        self.driver.switch_to.frame(0)

    def listening_copy(self, page):
        copy = self.folder / page.name
        copy.write_bytes(page.read_bytes().replace(b"<body>", b"<body>" + LISTENER.encode(), 1))
        return copy

    def run(self, script, *arguments):
        result = self.driver.execute_script(script, *arguments)
        assert self.driver.execute_script("return window.problems") == []
        return result

    def each(self, selector, expression):
        """The value of a JavaScript expression in `it`, for each element."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(it => {expression})"
        return self.run(script, selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def rows(self, selector):
        """The cells of table rows; a figure as the exact number that its tooltip has."""
        cell = "cell => cell.title ? Number(cell.title) : cell.textContent"
        return self.each(selector, f"[...it.cells].map({cell})")

    def find(self, selector, text=""):
        place = next(at for at, found in enumerate(self.texts(selector)) if text in found)
        return self.driver.find_elements(By.CSS_SELECTOR, selector)[place]

    def click(self, selector, text=""):
        found = self.find(selector, text)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def focus(self, selector, text=""):
        self.run("arguments[0].focus()", self.find(selector, text))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        """The section or panel that has the focus, and the text of the control."""
        return self.run(
            "const it = document.activeElement;"
            "return [it.closest('section, dialog')?.id, it.textContent.slice(0, 200)]"
        )

    def fragment(self):
        return self.run("return location.hash")

    def travel(self, steps):
        """Back, or forward, within the page."""
        self.run(
            "window.hasMoved = false;"
            "addEventListener('popstate', () => window.hasMoved = true, {once: true});"
            "history.go(arguments[0])",
            steps,
        )
        wait_until(lambda: self.run("return window.hasMoved"), "the history to move")

"""Real browsers, and a viewer for them to look at."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import threading

import pytest
import uvicorn
from helpers import installed_once, missing
from selenium import webdriver
from selenium.common import JavascriptException, TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from contexa import _http_guard, _opener
from contexa._web.app import build

TOKEN = "for-tests"


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or missing("Chromium")
    quiet = "disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"
    as_root = ["no-sandbox"] if os.geteuid() == 0 else []
    for flag in ("headless", "disable-gpu", "no-proxy-server", *quiet, *as_root):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1200,800")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver") or missing("ChromeDriver")))


def firefox():
    """Debian has Firefox but not its driver, which comes from conda-forge."""

    def install(folder):
        command = [shutil.which("micromamba") or missing("micromamba"), "create", "-qy", "-c", "conda-forge"]
        subprocess.run([*command, "-p", folder / "env", "geckodriver"], check=True)

    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or missing("Firefox")
    options.add_argument("--headless")
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.disabled", True)  # so that it reaches nothing but our address
    driver = shutil.which("geckodriver") or installed_once("geckodriver", install) / "env/bin/geckodriver"
    return webdriver.Firefox(options, webdriver.FirefoxService(str(driver)))


class _PromptServer(uvicorn.Server):
    """Ends once its requests have, where uvicorn's own first sleeps for up to a fifth of a second."""

    async def main_loop(self):
        while not self.should_exit:
            await asyncio.sleep(0.01)

    async def shutdown(self, sockets=None):
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        await asyncio.gather(*self.server_state.tasks)


@contextlib.contextmanager
def viewer_of(folder, **options):
    """The address of a viewer in this process, which starts far sooner than `contexa ui`. None is no project."""
    app = build(folder and _opener.memory_at(str(folder)), TOKEN, **options)
    server = _PromptServer(uvicorn.Config(app, log_config=None, lifespan="off"))
    with _http_guard.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


class Tab:
    def __init__(self, driver, site, token=TOKEN):
        self.driver, self.site, self.run = driver, site, driver.execute_script
        driver.get(f"{site}?token={token}")

    def open(self, page=""):
        self.driver.get(self.site + page)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return self.run(script, selector) or []  # Firefox answers nothing while a page is being left

    def click(self, text):
        self.driver.find_element("partial link text", text).click()

    def top_of(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect().top", selector)

    def has_in_view(self, selector):
        return self.one(selector).is_displayed() and 0 <= self.top_of(selector) < self.run("return innerHeight - 20")

    def until(self, is_so):
        try:
            WebDriverWait(self.driver, 20, 0.03, [JavascriptException]).until(lambda _: is_so())
        except TimeoutException:
            raise AssertionError(f"It did not come to that. The page says:\n{self.texts('body')[0]}") from None

    def shows(self, text, within="main"):
        self.until(lambda: text in "\n".join(self.texts(within)))

    def loses(self, text):
        """The text goes from the whole document, and not just from view."""
        self.until(lambda: text not in self.run("return document.querySelector('main').outerHTML"))

    def look_again(self):
        """Come back to the tab, which spares a test the wait for the next update."""
        self.run("document.dispatchEvent(new Event('visibilitychange'))")


def looking(*pairs):
    return pytest.mark.parametrize(("browser", "ws"), [pair.split() for pair in pairs], indirect=True)


on_both_stores = looking("chromium files", "chromium postgres")
in_both_browsers = looking("chromium postgres", "firefox files")


def press(tab, *keys):
    ActionChains(tab.driver).send_keys(*keys).perform()

"""The web client of the newest host, with the packed plugin, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import LATEST, ROOT, Home, Model, plugin
from harness.host import ONLINE_ROWS

SCREENSHOTS = ROOT / "target/screenshots"
# The host takes this long to start on a busy machine.
PATIENCE_MS = 120_000


class Web:
    def __init__(self, home, browser):
        self.home, self.browser = home, browser
        tools = ROOT / "shells/node_modules/.bin"
        self.environment = home.environment() | {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "npm_config_offline": "1",
        }
        add = ["plugin", "--profile", "web", "add", plugin.tarball()]
        subprocess.run(
            [LATEST.dsh(), *add], cwd=home.cwd, env=self.environment, check=True
        )
        offline = [{"id": row, "disabled": True} for row in ONLINE_ROWS]
        (home.root / "cordis.patch.yml").write_text(json.dumps(offline))

    @contextmanager
    def page(self, locale="en-US"):
        """Starts the host, and opens its page. A second call is a restart."""
        hook = Path(__file__).with_name("directory_picker.cjs")
        with subprocess.Popen(
            [LATEST.dsh(), "web", "--no-open", "--port", "0"],
            cwd=self.home.cwd,
            env=self.environment | {"NODE_OPTIONS": f"--require={hook}"},
            stdout=subprocess.PIPE,
            text=True,
        ) as host:
            try:
                found = (re.search(r"http://127\.0\.0\.1\S+", it) for it in host.stdout)
                address = next(filter(None, found), None)
                assert address, f"the host ended with status {host.wait()}"
                size = {"width": 1200, "height": 1000}
                with self.browser.new_context(locale=locale, viewport=size) as context:
                    context.set_default_timeout(PATIENCE_MS)
                    page = context.new_page()
                    page.goto(address[0])
                    yield page
            finally:
                host.terminate()

    def photograph(self, page, name):
        page.screenshot(path=SCREENSHOTS / f"{name}.png")


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium")
    assert program, "install Chromium, so that `chromium` is on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def web(tmp_path, browser):
    with Model() as model:
        yield Web(Home(tmp_path / "home", LATEST, model), browser)

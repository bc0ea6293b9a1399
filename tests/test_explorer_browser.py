"""explore.ipynb in JupyterLab, on a parsed corpus with long right-to-left translations."""

import json
import os
import secrets
import shutil
import socket
import subprocess

import pytest
from parsed_study import create_parsed_study, write_parameters
from playwright.sync_api import expect, sync_playwright
from support import BIN, wait_until

from drm_core.utils.directories import get_bundled_directory

TIMEOUT_MS = 300_000


@pytest.fixture
def notebook_url(tmp_path):
    """Serve `tmp_path` on the loopback interface, with private settings and a random token."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token, runtime = secrets.token_hex(), tmp_path / "runtime"
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(names, str(runtime)) | {"JUPYTER_TOKEN": token}
    command = [BIN / "jupyter-lab", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--port-retries=0"]
    # JupyterLab would otherwise ask the internet for news, updates and extensions.
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            wait_until(lambda: list(runtime.glob("jpserver-*.json")) or server.poll() is not None)
            yield f"http://127.0.0.1:{port}/doc/tree/explore.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page():
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": 1100, "height": 4500})
        page.set_default_timeout(TIMEOUT_MS)
        yield page


def test_the_explorer_works_in_jupyterlab(tmp_path, cache_dir, no_senses, page, notebook_url):
    study = create_parsed_study(tmp_path, cache_dir=cache_dir, **no_senses)
    expected = study.translations("rich")
    write_parameters(study, tmp_path / "run")
    notebook = json.loads((get_bundled_directory("notebooks") / "explore.ipynb").read_bytes())
    notebook["cells"][1]["source"].append('\nrun_folder = "run"')
    (tmp_path / "explore.ipynb").write_text(json.dumps(notebook))

    page.goto(notebook_url)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    expect(page.locator(".jp-OutputArea [data-mime-type$=stderr]:has-text('Error')")).to_have_count(
        0
    )
    cell = page.locator(".drm-sentences tr:has(th:text-is('rich')) td")
    expect(cell).to_have_text(expected[0], timeout=TIMEOUT_MS)

    page.locator(".drm input[type=number]").fill("30")
    page.keyboard.press("Enter")
    expect(cell).to_have_text(expected[30], timeout=TIMEOUT_MS)
    assert len(expected[30].split()) > 40
    expect(cell.locator("mark")).to_contain_text(["zebra"])
    expect(cell).to_have_css("direction", "rtl")
    box = cell.bounding_box()
    assert box["x"] + box["width"] < 1100
    assert box["height"] > 40  # it wraps
    assert "\N{RIGHT-TO-LEFT MARK}X₁" in page.locator(".drm").first.inner_text()
    tree = page.locator(".drm-tree").first
    expect(tree.locator("img")).to_be_visible()
    assert tree.evaluate("box => box.scrollWidth > 2 * box.clientWidth")  # it scrolls, unshrunk

    text = study.settings.test_source.read_text().splitlines()[3]
    page.get_by_placeholder("Type a sentence").fill(text)
    page.keyboard.press("Enter")
    tokens = page.locator(".drm-sentences tr:has(th:text-is('tokens')) td")
    expect(tokens).to_have_text(expected[3], timeout=TIMEOUT_MS)
    page.screenshot(path=tmp_path / "sentence.png")

    page.get_by_role("tab", name="Helped and hurt").click()
    expect(page.get_by_text("Where rich helped and hurt most")).to_be_visible()

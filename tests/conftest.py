import shutil

import pytest
from browsing import LAUNCH_ARGUMENTS, opened
from filelock import FileLock
from hypothesis import HealthCheck, settings
from support import SHARED

from segscore.cli.app import run

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and known answers that may lie beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the folder of real data, ../shared, is missing")
    return SHARED


@pytest.fixture
def command(capsys):
    """Run a command line in this process, and return (exit status, standard output, standard error)."""

    def call(*words):
        capsys.readouterr()
        status = run([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory, worker_id):
    """A folder in which `segscore demo -o demo` has been run. All workers share it, so copy it before changing it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "shared-demo"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            assert run(["demo", "-o", str(folder / "demo")]) == 0
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=LAUNCH_ARGUMENTS)


@pytest.fixture(scope="module")
def shared_page(browser, run):
    """The report of the module's own `run` fixture, opened once for all its tests."""
    with opened(browser, run.folder / "report.html") as page:
        yield page

"""The manual's examples run, and what it names exists."""

import re
import shutil
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import pytest
from manual_files import write_files
from manual_support import Reader, examples

import segscore
from segscore.base.version import __version__
from segscore.cli.app import COMMANDS, app_for
from segscore.protocol.schema import Protocol

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
MAX_WORDS = 21_600


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="session")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with chdir(folder):
        write_files()
    return folder


@pytest.fixture
def scheduler(monkeypatch):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        monkeypatch.setenv("SCHEDULER_ADDRESS", cluster.scheduler_address)
        yield


@pytest.mark.parametrize("page", [page for page in PAGES if examples(text_of(page))], ids=name_of)
def test_the_examples_run(page, readers_files, tmp_path, monkeypatch, command, request):
    text = text_of(page)
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    if " demo/" in text:
        shutil.copytree(request.getfixturevalue("demo_folder") / "demo", tmp_path / "demo")
    if "$SCHEDULER_ADDRESS" in text:
        request.getfixturevalue("scheduler")
    monkeypatch.chdir(tmp_path)
    reader = Reader(command, already_run=["segscore demo -o demo"])
    for language, code in examples(text):
        if "--decisions" in code:  # the reader has decided in a browser
            contours = segscore.qa("commissioning", pictures=False).to_frame()
            contours.assign(decision="accept").to_csv("decisions-Ann.csv")
        reader.run(language, code)


def test_a_wrong_output_in_an_example_is_noticed(command):
    Reader(command).run("console", f"$ segscore --version\n{__version__}\n")
    for language, code in (("console", "$ segscore --version\n0.0.1\n"), ("pycon", ">>> 1 + 1\n3\n")):
        with pytest.raises(AssertionError):
            Reader(command).run(language, code)


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_links_outside_the_site_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")([^)#:"]+)', text_of(page))
    assert targets
    assert [target for target in targets if not (ROOT / target).is_file()] == []


def test_the_readme_lists_every_guide_and_concept():
    pages = [page for page in MANUAL if page.parent.name in ("how-to", "concepts")]
    assert [page.name for page in pages if f"({name_of(page)})" not in text_of("README.md")] == []


def test_the_pages_stay_short():
    assert sum(len(text_of(page).split()) for page in MANUAL) <= MAX_WORDS


def test_the_release_has_one_version():
    assert f"version: {__version__}\n" in text_of("CITATION.cff")
    assert f"\n## {__version__}\n" in text_of("CHANGELOG.md")


@pytest.fixture
def site_text(monkeypatch):
    """All pages for users, with the reference filled in."""
    monkeypatch.syspath_prepend(ROOT / "docs")
    filled_in = import_module("generate").filled_in
    pages = [page for page in MANUAL if page.name != "benchmarks.md"]  # which names the options of its scripts
    return "\n".join(filled_in(text_of(page)) if page.parent.name == "reference" else text_of(page) for page in pages)


def test_the_manual_names_every_option_and_no_other(site_text):
    app = app_for([])
    options = {
        name
        for own in COMMANDS
        for argument in app[own].assemble_argument_collection(default_parameter=app.default_parameter)
        for name in argument.names
    }
    of_nnunet_and_dask = {"--chill", "--host", "--no-dashboard"}
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", site_text)) - {"--help"} - of_nnunet_and_dask
    assert named == {name for name in options if name.startswith("--")}


def test_every_setting_that_the_manual_names_exists(site_text):
    protocol = Protocol()
    sections = "|".join(Protocol.__struct_fields__)
    named = re.findall(rf"(?<![\w./-])({sections})\.([a-z_]+)\b(?![.(])", site_text.replace("\\", ""))
    named = [(section, name) for section, name in named if name not in ("md", "csv", "py", "json", "html", "toml")]
    assert len(named) > 20
    assert [(section, name) for section, name in named if not hasattr(getattr(protocol, section), name)] == []


def test_the_reference_has_every_public_name_and_every_metric(site_text):
    from segscore.metrics.registry import METRICS

    assert set(segscore.__all__) - set(re.findall(r"segscore\.(\w+)", site_text)) == {"__version__"}
    assert [name for name in METRICS if f"\n`{name}`: " not in site_text] == []


def test_the_reference_has_every_column_of_the_demos_files(site_text, demo_folder):
    sheets = list((demo_folder / "demo" / "run").glob("*.csv"))
    columns = {column for sheet in sheets for column in sheet.read_text(encoding="utf-8").partition("\n")[0].split(",")}
    assert len(sheets) > 4
    assert [column for column in columns if f"`{column}`" not in site_text and "_at_" not in column] == []


def test_evaluates_help_starts_with_the_common_options(command):
    before, common, *others = re.split(
        r"^\W+ (?=Common options|Choosing)", command("evaluate", "--help")[1], flags=re.M
    )
    assert "--" not in before.partition("Arguments")[2]
    assert set(re.findall(r"^\W+ (--[a-z-]+)", common, re.M)) == {
        *("--output", "--labels", "--metrics", "--task", "--spacing", "--convention", "--tolerance", "--format")
    }
    assert "--threshold" in others[0]

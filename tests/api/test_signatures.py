"""The public functions explain themselves."""

import ast
import doctest
import gc
import inspect
import pickle
import re
import shutil
import subprocess
import sys
import typing
import weakref
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from docstring_parser import DocstringStyle, parse
from support import SPACING, ball

import segscore
from segscore.api.declare import declared
from segscore.base.option_words import as_flags, as_keywords, option

PUBLIC = {name: getattr(segscore, name) for name in segscore.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
SOURCE = Path(segscore.__file__).parent
MASK = ball((12, 12, 12), (6, 6, 6), 4)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_and_describes_every_argument(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())
    described = parse(PUBLIC[name].__doc__, DocstringStyle.NUMPYDOC).params
    assert {word for entry in described for word in re.findall(r"\w+", entry.arg_name)} == set(parameters)
    assert not re.search(r"(?<![-\w])--[a-z]", PUBLIC[name].__doc__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs(name, demo_folder, tmp_path, monkeypatch):
    shutil.copytree(demo_folder / "demo", tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 1
    assert not failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_is_returned_is_exported(name):
    returned = inspect.signature(PUBLIC[name]).return_annotation
    if inspect.isclass(returned) and returned.__module__.startswith("segscore"):
        assert PUBLIC[returned.__name__] is returned


def test_a_metrics_function_has_its_citation_and_only_the_options_that_apply():
    assert "Huttenlocher" in segscore.hd95.__doc__
    taken = {name: set(inspect.signature(PUBLIC[name]).parameters) for name in ("dice", "hd95", "nsd")}
    assert (taken["hd95"] - taken["dice"], taken["nsd"] - taken["hd95"]) == ({"convention"}, {"tolerance"})
    assert taken["nsd"].isdisjoint({"metrics", "task", "output"})
    with pytest.raises(segscore.InputError, match="hd95 has no option 'tolerance'"):
        segscore.hd95(MASK, MASK, spacing=1, tolerance=2)
    with pytest.raises(segscore.InputError, match="Did you mean 'spacing'"):
        segscore.hd95(MASK, MASK, spaceing=1)


def test_a_misspelt_name_or_keyword_fails_type_checking(tmp_path):
    lines = [
        "import segscore",
        "good: float = segscore.hd95(1, 2, spacing=(1, 1))",
        "segscore.hd59(1, 2)",
        "segscore.hd95(1, 2, spaceing=1)",
        "segscore.dice(1, 2, tolerance=1)",
        "segscore.evaluate(1, 2).sumary()",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    words = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    printed = subprocess.run(words, capture_output=True, text=True, cwd=SOURCE.parents[1]).stdout
    assert set(re.findall(r"user.py:(\d): error", printed)) == {"3", "4", "5", "6"}


def test_a_result_keeps_no_input_array_alive_and_can_still_be_drawn():
    arrays = {name: ball((160, 160, 160), (80, 80, 80), radius) for name, radius in (("r", 12), ("p", 10))}
    arrays |= {"scan": np.ones((160, 160, 160), np.float32), "dose": np.ones((160, 160, 160))}
    result = segscore.evaluate(arrays["r"], arrays["p"], image=arrays["scan"], dose=arrays["dose"], spacing=SPACING)
    references = [weakref.ref(array) for array in arrays.values()]
    arrays.clear()
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
    assert segscore.contour_figure(result).axes
    assert segscore.contour_figure(result, image=np.zeros((160, 160, 160))).axes
    assert len(pickle.dumps(result)) < 50_000
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())


@pytest.mark.parametrize(
    ("written", "flags", "keywords"),
    [
        ("Pass `--same-grid`.", "Pass --same-grid.", "Pass same_grid=True."),
        ("Give `--image=` a scan.", "Give --image a scan.", "Give image= a scan."),
        ("`--spacing 3 0.8 0.8`", "--spacing 3 0.8 0.8", "spacing=[3, 0.8, 0.8]"),
        ("`--set a.b=true`", "--set a.b=true", "settings='a.b=true'"),
        (option("labels", "left lung:1"), "--labels 'left lung:1'", "labels='left lung:1'"),
        ("a--labels.nii is empty", "a--labels.nii is empty", "a--labels.nii is empty"),
        ("Run `segscore check`.", "Run `segscore check`.", "Run segscore.check."),
    ],
)
def test_a_message_names_flags_on_the_command_line_and_keywords_in_python(written, flags, keywords):
    assert (as_flags(written), as_keywords(written)) == (flags, keywords)


OPTION_FILES = sorted(Path(segscore.__file__).parent.glob("api/*options.py"))


def messages_outside_the_command_line():
    with_flags = (
        "option_words.py",
        "advice.py",
        "document.py",
        "survey_export.py",
        *(path.name for path in OPTION_FILES),
    )
    for file in SOURCE.rglob("*.py"):
        if file.parent.name == "cli" or file.name in with_flags:
            continue
        tree = ast.parse(file.read_text(encoding="utf-8"))
        docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in docstrings:
                yield file.name, node.value


def test_every_option_in_a_message_is_marked_and_exists():
    modules = [import_module(f"segscore.api.{path.stem}") for path in OPTION_FILES]
    types = [value for own in modules for value in vars(own).values() if typing.is_typeddict(value)]
    known = {name for options_type in types for name in declared(options_type)} | {"set", "scheduler"}
    for file, text in messages_outside_the_command_line():
        assert not re.search(r"(?<![`\w-])(--[a-z]|-o\b)", text), (file, text)
        assert {flag.replace("-", "_") for flag in re.findall(r"`--([a-z-]+)", text)} <= known, (file, text)

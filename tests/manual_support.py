"""Running a page's examples as a reader would, one after the other in one folder."""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

NEEDS_REVIEW = 3
# What installs or tests segscore cannot be run from within its tests.
NOT_RUN = ("pip", "make")
OPTIONAL_LIBRARIES = ("medpy", "monai", "surface_distance", "torch")


def examples(text):
    """Each block as (language, code). Those marked `py` need several processes, and have tests of their own."""
    blocks = re.findall(r"^```(\S*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in blocks if language != "py" and not language.startswith("{")]


class Reader:
    def __init__(self, command, already_run=()):
        self.command, self.already_run, self.variables = command, already_run, {}

    def run(self, language, code):
        if named := re.match(r"# (\S+\.(?:toml|py))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        else:
            {"sh": self.shell, "console": self.console, "python": self.python, "pycon": self.pycon}[language](code)

    def shell(self, code):
        for line in code.replace("\\\n", " ").splitlines():
            self.type(line)

    def console(self, code):
        for entry in re.split(r"^\$ ", code.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            line, _, shown = entry.partition("\n")
            printed = self.type(line)
            # The manual leaves out the rules under a table's headings.
            printed = re.sub(r"^[- ]+$", "", printed, flags=re.MULTILINE)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), f"{line}\n{printed}"

    def type(self, line):
        program, *words = map(os.path.expandvars, shlex.split(line, comments=True))
        if program in NOT_RUN or line in self.already_run:
            return ""
        if program == "cat":
            return Path(*words).read_text(encoding="utf-8")
        if program == "cp":
            shutil.copy(*words)
            return ""
        assert program == "segscore", line
        status, printed, error = self.command(*words)
        assert status in ((0, NEEDS_REVIEW) if words[0] in ("qa", "trend") else (0,)), f"{line}\n{error}"
        return printed

    def python(self, code):
        for library in re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE):
            if library in OPTIONAL_LIBRARIES:
                pytest.importorskip(library)
        exec(code, self.variables)

    def pycon(self, code):
        example = doctest.DocTestParser().get_doctest(code, self.variables, "the manual", None, None)
        failures = []
        doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=failures.append, clear_globs=False)
        assert not failures, "".join(failures)
        self.variables = example.globs

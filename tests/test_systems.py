"""What Windows and macOS do otherwise, imitated so that any system tests it."""

import errno
import io
import ntpath
import os
import shlex
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import segscore
from segscore.base import files, systems
from segscore.base.names import file_names
from segscore.base.option_words import as_flags, as_keywords, option
from segscore.base.outputs import Outputs
from segscore.cli import app
from segscore.cli.windows_words import as_a_shell_would
from segscore.kernels.cache import _save_if_possible
from segscore.runs import key_file, run_cases
from segscore.runs.local_inputs import _shift
from segscore.runs.record_log import RecordLog

MASK = np.pad(np.ones((4, 4), np.uint8), 3)
ACCESS_DENIED, SHARING_VIOLATION = 5, 32


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(systems, "is_windows", lambda: True)


def denied(code):
    error = PermissionError(errno.EACCES, "Access is denied")
    error.winerror = code
    return error


@pytest.fixture
def open_names(windows, monkeypatch):
    """Files with the names in this list are open in another program."""
    names, replace, unlink = [], Path.replace, Path.unlink

    def guarded_replace(source, target):
        if source.name in names:
            raise denied(SHARING_VIOLATION)
        if Path(target).name in names:
            raise denied(ACCESS_DENIED)
        return replace(source, target)

    def guarded_unlink(path, **options):
        if path.name in names:
            raise denied(SHARING_VIOLATION)
        unlink(path, **options)

    monkeypatch.setattr(Path, "replace", guarded_replace)
    monkeypatch.setattr(Path, "rename", guarded_replace)
    monkeypatch.setattr(Path, "unlink", guarded_unlink)
    monkeypatch.setattr(files, "_RETRY_SECONDS", (0, 0))
    return names


def evaluate(shift=1, **options):
    for folder, mask in ("reference", MASK), ("unet", np.roll(MASK, shift, axis=0)):
        Path(folder).mkdir(exist_ok=True)
        for case in "abcd":
            np.save(f"{folder}/{case}.npy", mask)
    return segscore.evaluate_cohort("reference", "unet", metrics="dice", output="run", report=False, **options)


def visible_files():
    return {path.name: path.read_bytes() for path in Path("run").glob("[!.]*")}


@pytest.mark.parametrize("name", ["results.csv", "qa.csv"])
def test_a_sheet_that_is_open_in_excel_is_named_and_nothing_is_lost(open_names, name):
    evaluate()
    for derived in "report.html", "qa.csv":
        Outputs(Path("run")).write_text(derived, "made from the results")
    before = visible_files()
    open_names.append(name)
    with pytest.raises(segscore.InputError, match=f"{name}: it is open in another program, such as Excel. Close it"):
        evaluate(shift=2)
    assert visible_files() == before
    open_names.clear()
    assert evaluate(shift=2).results.numbers("dice").tolist() == [0.5] * 4


def test_a_file_that_is_opened_while_its_successor_is_written_stays(open_names):
    outputs = Outputs(Path())
    path = outputs.write_text("a.csv", "old")
    with pytest.raises(segscore.InputError, match="open in another program"):
        outputs.write("a.csv", lambda partial: (partial.write_bytes(b"new"), open_names.append("a.csv")))
    assert path.read_bytes() == b"old" and outputs.is_untouched("a.csv") and not list(Path().glob(".partial*"))


def test_an_edited_file_may_be_open_since_it_is_kept(open_names):
    outputs = Outputs(Path())
    outputs.write_text("qa.csv", "old").write_bytes(b"annotated")
    open_names.append("qa.csv")
    outputs.discard(["qa.csv"])
    assert [finding.code for finding in outputs.findings] == ["file-kept"]


def test_a_virus_scanner_is_waited_for(open_names, monkeypatch):
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: open_names.clear()))
    open_names.append("a.csv")
    files.write_text(Path("a.csv"), "new")
    assert Path("a.csv").read_bytes() == b"new"


def test_a_path_beyond_260_characters_is_explained(windows):
    with pytest.raises(segscore.InputError, match="260 characters"), files.writing(Path("run")):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", "folder/" * 40)


def test_names_that_would_be_one_file_are_refused(windows):
    with pytest.raises(segscore.InputError, match="more than letter case"):
        Outputs(Path()).claim(["metrics.UNet.json", "metrics.unet.json"])


def test_no_file_is_named_like_a_device():
    named = file_names(["con", "AUX.v2", "com1", "control", "con_"])
    assert list(named.values()) == ["con_", "AUX_.v2", "com1_", "control", "con__"]


def test_a_manifest_on_another_drive_holds_whole_paths(command, monkeypatch):
    evaluate()
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_, relpath=ntpath.relpath: relpath("C:/a", "D:/"))
        assert command("check", "reference", "unet", "--write-manifest", "inputs.csv")[0] == 0
    assert Path("unet/a.npy").absolute().as_posix() in Path("inputs.csv").read_text(encoding="utf-8")


def test_threads_take_turns_at_the_journal(monkeypatch):
    appending, seen = [], []

    def append(log, record):
        appending.append(record)
        time.sleep(0.02)
        seen.append(len(appending))
        appending.pop()

    monkeypatch.setattr(RecordLog, "append", append)
    monkeypatch.setattr(run_cases, "usable_cores", lambda: 4)
    Path("run/.cases").mkdir(parents=True)
    evaluate(jobs=4)
    assert seen == [1] * 4


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["'data/{case}/seg.nii'", "unet='C:\\cv\\*'"], ["data/{case}/seg.nii", "unet=C:\\cv\\*"]),
        (["'export[Label=Final", "plan]'", "'b'"], ["export[Label=Final plan]", "b"]),
        (["O'Brien", "patients'", "'unclosed"], ["O'Brien", "patients'", "'unclosed"]),
    ],
)
def test_single_quotes_that_cmd_passes_on_are_dropped(typed, meant):
    assert as_a_shell_would(["evaluate", *typed]) == ["evaluate", *meant]


def test_wildcards_stand_for_runs_but_stay_in_patterns_of_cases():
    for name in "2026-02", "2026-01", "2025-12", "[a]1":
        Path(name).mkdir()
    assert as_a_shell_would(["trend", "2026-*", "[a]?", "x*"]) == ["trend", "2026-01", "2026-02", "[a]1", "x*"]
    assert as_a_shell_would(["evaluate", "2026-*"]) == ["evaluate", "2026-*"]
    assert Path(*as_a_shell_would(["~/data"])) == Path.home() / "data"


def test_the_command_writes_utf8_and_plain_line_ends_whatever_the_code_page(windows, monkeypatch):
    streams = {name: io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n") for name in ("stdout", "stderr")}

    def echo(words):
        for stream in streams.values():
            print(*words, file=stream, flush=True)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        for name, value in {**streams, "argv": ["segscore", "'肝臓'"]}.items():
            patch.setattr(sys, name, value)
        patch.setattr(app, "gc", SimpleNamespace(set_threshold=id, freeze=list))
        patch.setattr(app, "run", echo)
        app.main()
    assert [stream.buffer.getvalue() for stream in streams.values()] == ["肝臓\n".encode()] * 2


@pytest.mark.parametrize(("file", "status"), [(None, 141), ("a?.csv", 2)])
def test_a_closed_pipe_is_told_from_other_invalid_arguments(windows, monkeypatch, file, status):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument", file)

    monkeypatch.setattr(app, "parsed", fail)
    monkeypatch.setattr(app, "_drop_output", lambda: None)
    assert app.run(["selftest"]) == status


def test_advice_is_quoted_for_the_shells_of_windows(windows):
    assert as_flags(option("output", r"C:\runs\a")) == r"--output C:\runs\a"
    assert as_flags(option("dose", "export[Label=a|b c]")) == '--dose "export[Label=a|b c]"'
    assert shlex.split(as_flags(option("labels", "O'Brien", 1))) == ["--labels", "O'Brien", "1"]
    assert as_keywords(option("output", r"C:\runs\a")) == r"output='C:\\runs\\a'"


@pytest.mark.parametrize(
    ("old_run", "old_input"),
    [(r"C:\study\run", r"c:\study\ref\a.nii"), (r"\\nas\x\run", r"\\nas\x\ref\a.nii"), ("/x/run", "/x/ref/a.nii")],
)
def test_inputs_are_found_after_a_move_from_any_system(tmp_path, old_run, old_input):
    assert _shift(old_run, str(tmp_path / "run"))(old_input) == tmp_path / "ref" / "a.nii"


def test_an_input_on_another_drive_has_not_moved(tmp_path):
    assert _shift(r"C:\run", str(tmp_path))(r"D:\a.nii") == Path(r"D:\a.nii")


def test_a_key_is_private_only_by_its_mode_and_readable_only_if_it_opens(monkeypatch):
    run = Path("run")
    files.write_text(run / key_file.LOCAL, key_file.write_key("{}\n", run))
    key = key_file.local_file(run)
    assert files.checksum(key).startswith(key.stem)
    key.chmod(0o666)
    assert "Check who can read it" in key_file.key_findings(run)[0].text
    usual_open = Path.open

    def open_all_but_key(path, *arguments, **options):
        if path == key:
            raise denied(ACCESS_DENIED)
        return usual_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_all_but_key)
    assert key_file.local_file(run) is None


def test_a_kernel_that_cannot_be_saved_still_runs():
    cache = SimpleNamespace(save_overload=lambda *_: Path("missing/kernel.nbc").touch())
    with pytest.raises(FileNotFoundError):
        cache.save_overload("signature", "code")
    _save_if_possible(cache)
    assert cache.save_overload("signature", "code") is None

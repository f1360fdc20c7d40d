import shutil
import subprocess

import docx
import numpy as np
import openpyxl
import pytest
from made_runs import made_run, skewed
from markdown_it import MarkdownIt

import segscore
from segscore.metrics.registry import find_metric
from segscore.report.numbers import number_text

AWKWARD = ["=1+1", r"[a]_b & 50% #1 $x^2$ ~\input{x}", "*<b>x</b>* | `y` [l](u)", "Lébér 肝臓"]
STEADY = [(0.9 + n / 1000, 1.0 + n) for n in range(9)]


def two_methods(**settings):
    worse = [(dice - 0.1 - n / 1000, hd95 + 5 + n) for n, (dice, hd95) in enumerate(STEADY[:-1])] + ["missed"]
    return made_run({"ours": {"liver": STEADY}, "theirs": {"liver": worse}}, **settings)


def awkward_run():
    return made_run({m: {s: skewed(n, 7) for s in AWKWARD} for n, m in enumerate(AWKWARD)}, statistics_resamples=200)


def test_the_main_table():
    text = segscore.compare(two_methods()).markdown("main")
    assert "| liver | ours | 9 | 0 | **0.904 ± 0.003** | **5.00 [3.00, 7.00]** |" in text
    assert r"|  | theirs | 9 | 1 | 0.711 ± 0.267\* | 14.0 [10.0, 18.0]\* |" in text
    for fact in ("Dice: mean ± SD. HD95: median [IQR]", "Wilcoxon", "Holm", "image diagonal (500 mm)"):
        assert fact in text


def test_a_table_is_a_data_frame_too():
    frame = segscore.compare(two_methods(), statistic="median-ci").table()
    assert frame.loc[("liver", "ours"), "HD95 (mm)"] == "5.00 [2.00, 8.00]"


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [("dice", 0.91249, "0.912"), ("hd", 123.4, "123"), ("hd", 0.0042, "0.004"), ("rvd", -0.0001, "0.000"),
     ("rvd", -0.25, "−0.250"), ("hd", float("inf"), "∞"), ("hd", None, "n/a"), ("tp", 12.0, "12")],
)  # fmt: skip
def test_numbers(name, value, text):
    assert number_text(find_metric(name), value) == text


def test_segments_are_a_supplement():
    result = segscore.compare(
        made_run({m: {"aorta": skewed(n, 8), "aorta/arch": skewed(5, 8)} for n, m in enumerate("ab")})
    )
    assert list(result.table("main").index) == [("aorta", "a"), ("aorta", "b")]
    assert list(result.table("segments").index) == [("aorta", "arch", "a"), ("aorta", "arch", "b")]
    assert set(result.to_frame().query("region == 'arch'").family) == {"dice, all segments", "hd95, all segments"}


def test_robustness_names_what_differs():
    result = segscore.compare(two_methods(), robustness={"1 mm": two_methods(preprocessing_isotropic_mm=1)})
    assert [key[1] for key in result.table("robustness").index] == ["main", "main", "1 mm", "1 mm"]
    assert "1 mm: preprocessing.isotropic_mm = 1.0 (main: not set)." in result.markdown("robustness")
    assert set(result.robustness().analysis) == {"main", "1 mm"}
    with pytest.raises(segscore.InputError, match="must repeat a method"):
        segscore.compare(two_methods(), robustness=made_run({"other": {"liver": STEADY}}))


def test_the_paragraph_follows_the_protocol():
    usual = segscore.compare(two_methods()).methods_paragraph()
    changes = {"preprocessing_keep_largest": True, "preprocessing_erode_mm": 1.5, "statistics_confidence": 0.9}
    run = two_methods(convention="medpy", empty_failed="penalty", empty_penalty=373, **changes)
    changed = segscore.compare(run, test="t", correction="bonferroni").methods_paragraph()
    for old, new in [
        ("not preprocessed", "eroded by 1.5 mm"),
        ("not preprocessed", "largest component"),
        ("the larger direction", "both directions pooled"),
        ("image diagonal", "373 mm"),
        ("95% confidence", "90% confidence"),
        ("Wilcoxon", "paired t-tests"),
        ("Holm", "Bonferroni"),
    ]:
        assert old in usual and old not in changed and new in changed and new not in usual


def test_names_stay_text_in_markdown_word_and_workbooks(tmp_path):
    segscore.compare(awkward_run(), output=tmp_path)
    tokens = MarkdownIt().enable("table").parse((tmp_path / "tables.md").read_text(encoding="utf-8"))
    in_markdown = {"".join(c.content for c in t.children if c.type == "text") for t in tokens if t.children}
    in_word = {cell.text for cell in docx.Document(tmp_path / "tables.docx").tables[0].column_cells(1)}
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "tables.xlsx") for row in sheet.rows for cell in row]
    assert set(AWKWARD) <= in_markdown & in_word & {cell.value for cell in cells}
    assert not any(cell.data_type == "f" for cell in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is missing")
def test_latex_compiles_alone_and_in_a_manuscript(tmp_path):
    segscore.compare(awkward_run(), output=tmp_path / "awkward.tex")
    segscore.compare(two_methods(), output=tmp_path)
    (tmp_path / "manuscript.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{latex/main}\end{document}"
    )
    assert r"\begin{longtable}" in (tmp_path / "awkward.tex").read_text(encoding="utf-8")
    for name in ("awkward", "tables", "manuscript"):
        words = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", name]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout[-1500:]


def test_only_files_that_nobody_edited_are_replaced(command, tmp_path):
    two_methods(folder=tmp_path / "run")
    words = "compare", tmp_path / "run", "-o", tmp_path / "paper"
    assert command(*words, "--by", "size")[0] == 0 and (tmp_path / "paper/subgroups.csv").exists()
    assert command(*words)[0] == 0 and not (tmp_path / "paper/subgroups.csv").exists()
    (tmp_path / "paper/methods.txt").write_text("Polished.")
    status, _, error = command(*words)
    assert status == 2 and "--overwrite" in error and (tmp_path / "paper/methods.txt").read_text() == "Polished."
    assert command(*words, "--overwrite")[0] == 0 and "segscore" in (tmp_path / "paper/methods.txt").read_text("utf-8")
    assert command("compare", tmp_path / "run", "-o", tmp_path / "table.pdf")[0] == 2


def test_the_methods_paragraph_of_a_2d_run_speaks_of_pixels_and_true_unions():
    mask = np.repeat(np.arange(4, dtype=np.uint8), 16).reshape(8, 8)
    options = {"labels": ["CTV+5mm=1", "both=2+3"], "metrics": ["hd95", "apl"], "tolerance": 3, "spacing": (1, 1)}
    paragraph = segscore.compare(segscore.evaluate(mask, mask, **options)).methods_paragraph()
    assert "centres of boundary pixels (4 neighbours)" in paragraph
    assert "Labels were united as follows: both = 2+3." in paragraph
    assert "The tolerance of APL was 3 mm." in paragraph

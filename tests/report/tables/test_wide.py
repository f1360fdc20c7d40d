import re
import shutil
import subprocess

import docx
import openpyxl
import pytest
from made_runs import made_run, skewed

import segscore

ORGANS = ("spleen", "pancreas", "left_kidney", "gallbladder", "esophagus", "liver", "stomach", "duodenum")
# The real class where it is installed, and else its line's width.
CLASSES = {"llncs": "122mm", "IEEEtran": "252pt"}


def steady(level):
    return [(level + case / 1000, 10 - 10 * level + case / 10) for case in range(9)]


def small_run():
    levels = {"c": (0.7, 0.62), "a": (0.9, 0.6), "b": (0.8, 0.7)}
    return made_run({name: {"liver": steady(own[0]), "cyst": steady(own[1])} for name, own in levels.items()})


def organs_run(organs=ORGANS):
    methods = ("U-Net", "Swin UNETR", "nnU-Net (ours)")
    scores = {m: {s: skewed(10 * n + k, 12, -n / 2) for k, s in enumerate(organs)} for n, m in enumerate(methods)}
    return made_run(scores, statistics_resamples=200)


def test_the_wide_table():
    options = {"methods": "a,b,c", "structures": ["Cyst", "liver"], "rename": {"a": "Ours", "cyst": "Cysts"}}
    text = segscore.compare(small_run(), layout="wide", percent=True, metrics="dice", **options).markdown("main")
    assert text.splitlines()[2:7] == [
        "| Method | Dice (%) ↑: Cysts | Liver | Mean |",
        "| :-- | --: | --: | --: |",
        r"| Ours | 60.4 ± 0.3\* | **90.4 ± 0.3** | **75.4 ± 0.3** |",
        r"| b | **70.4 ± 0.3** | <u>80.4 ± 0.3</u>\* | **75.4 ± 0.3** |",
        r"| c | <u>62.4 ± 0.3</u>\* | 70.4 ± 0.3\* | 66.4 ± 0.3\* |",
    ]


def test_the_mean_and_the_correction_are_those_of_what_is_shown():
    result = segscore.compare(organs_run(), methods=["U-Net", "Swin UNETR"], structures=ORGANS[:3], digits=4)
    means = result.summary().query("method == 'U-Net' and metric == 'dice'")["mean"].tolist()
    assert means[3] == pytest.approx(sum(means[:3]) / 3) and set(result.to_frame().family_size) == {3, 1}
    assert result.table().Dice.iloc[0].startswith(f"{means[0]:.4f} ± ")


def test_many_structures_go_on_in_another_table():
    names = [f"organ {number}" for number in range(30)]
    result = segscore.compare(organs_run(names), layout="wide", metrics="dice")
    assert [len(table.headings) for table in result.tables_named(["main"])] == [9, 9, 9, 8]
    assert list(result.table()) == [f"Dice ↑: {name.capitalize()}" for name in (*names, "mean")]
    assert len(set(re.findall(r"\\label\{tab:.*?\}", result.latex("main")))) == 4


def test_contours_that_were_not_drawn_are_counted():
    run = small_run()
    rows = [row | {"status": "not-drawn"} if row["case"] == "000" else row for row in run.results.rows]
    run = segscore.Result(protocol=run.protocol, results=run.results.with_rows(rows), facts=run.facts)
    for layout in ("long", "wide"):
        assert "not scored: 2 contours" in segscore.compare(run, layout=layout).markdown("main")


def test_word_and_the_workbook_have_the_groups_and_the_underlines(tmp_path):
    segscore.compare(small_run(), layout="wide", metrics="dice", output=tmp_path)
    table = docx.Document(tmp_path / "tables.docx").tables[0]
    assert [cell.text for cell in table.rows[0].cells] == ["", *["Dice ↑"] * 3]
    assert table.cell(4, 1).paragraphs[0].runs[0].underline and table.cell(3, 1).paragraphs[0].runs[0].bold
    sheet = openpyxl.load_workbook(tmp_path / "tables.xlsx")["main"]
    assert (sheet["B2"].value, sheet["B6"].font.underline) == ("Dice ↑", "single")


def test_the_paragraph_names_only_what_its_tables_show():
    result = segscore.compare(
        small_run(),
        metrics="dice",
        robustness={"eroded": made_run({"a": {"liver": steady(0.5)}}, preprocessing_erode_mm=1)},
    )
    main, whole = result.methods_paragraph("main"), result.methods_paragraph()
    assert "Hausdorff" not in whole and "Distances" not in whole
    for words in ("repeated the analysis with structures eroded by 1 mm", "Friedman", "ranked", "BCa"):
        assert words in whole and words not in main
    assert re.findall(r"@\w+\{(\w+)", result.bibtex("main")) == ["dice1945", "wilcoxon1945", "holm1979"]


def test_differences_are_in_the_statistic_that_is_bold():
    result = segscore.compare(organs_run(ORGANS[:1]), digits=6)
    tests, shown = result.to_frame(), result.table("differences")["Difference [95% CI]"].str.split().str[0]
    expected = tests.difference.where(tests.metric == "dice", tests.median_difference)
    assert shown.str.replace("−", "-").astype(float).tolist() == pytest.approx(expected.tolist(), abs=1e-6)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is missing")
@pytest.mark.parametrize("name", CLASSES)
def test_the_tables_fit_a_papers_line(tmp_path, name):
    segscore.compare(organs_run(), layout="wide", percent=True, output=tmp_path)
    segscore.compare(organs_run(), output=tmp_path / "long")
    is_installed = subprocess.run(["kpsewhich", f"{name}.cls", "ptmr7t.tfm"], capture_output=True).returncode == 0
    start = rf"\documentclass{{{name}}}" if is_installed else rf"\documentclass{{article}}\textwidth={CLASSES[name]}"
    inputs = "".join(rf"\input{{{part}}}" for part in ("latex/main", "latex/leaderboard", "long/latex/main"))
    (tmp_path / "paper.tex").write_text(
        rf"{start}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\clearpage\sloppy\input{{latex/methods}}"
        r"\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    words = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and rb"Overfull \hbox" not in done.stdout, done.stdout[-1500:]
    done = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Warning" not in done.stdout, done.stdout

"""Draw the manual's pictures from the demo: python docs/make_pictures.py. It needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import segscore

IMAGES = Path(__file__).parent / "images"
METHODS = ("thinned", "lost-branch", "island")


def save(png: bytes, name: str) -> None:
    """With a palette, which keeps the repository small."""
    Image.open(io.BytesIO(png)).convert("RGB").quantize(256).save(IMAGES / name, optimize=True)


def as_png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, dpi=150, bbox_inches="tight")
    return png.getvalue()


def draw_surfaces() -> None:
    rows, columns = np.ogrid[:11, :13]
    mask = ((rows - 5.2) / 3.9) ** 2 + ((columns - 6.1) / 5.1) ** 2 < 1
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    for axes, convention in zip(figure.subplots(1, 4), ("voxel", "surfel", "mesh", "smooth"), strict=True):
        points = segscore.surface_distances(mask, mask, convention=convention).reference_to_prediction.positions
        edges = np.arange(mask.shape[1] + 1) - 0.5, np.arange(mask.shape[0] + 1) - 0.5
        axes.pcolormesh(*edges, mask, cmap="Blues", vmin=-0.05, vmax=3, edgecolors="white", linewidth=0.5)
        axes.scatter(points[:, 1], points[:, 0], s=14, color="#c2410c")
        axes.set(title=convention, aspect="equal")
        axes.set_axis_off()
    save(as_png(figure), "surfaces.png")


def photograph_report(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_context(viewport={"width": 1366, "height": 768}, offline=True).new_page()
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-state=complete]", timeout=120_000)
        save(page.screenshot(), "report-findings.png")
        page.locator("#rows tbody tr", has_text="lost-branch").filter(has_text="case_07").locator(".open").click()
        page.locator(".layouts").get_by_text("3D", exact=True).click()
        page.wait_for_timeout(15_000)  # the surfaces are built after the slices are shown
        save(page.screenshot(), "report.png")


if __name__ == "__main__":
    draw_surfaces()
    with tempfile.TemporaryDirectory() as temporary:
        demo = Path(temporary)
        segscore.demo(demo)
        predictions = [demo / method for method in METHODS]
        study = segscore.evaluate_cohort(demo / "reference", predictions, labels="aorta=1", output=demo / "study")
        save(as_png(segscore.distance_figure(study, "case_07", limit=3, azimuth=25)), "three-faults.png")
        save(as_png(segscore.chart(study, "dice-distance", "hd")), "dice-distance.png")
        photograph_report(demo / "study" / "report.html")

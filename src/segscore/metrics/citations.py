"""The publications that define the metrics and the statistics."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Citation:
    authors: tuple[str, ...]  # as "Surname, Given names". The last may be "others".
    year: int
    title: str
    venue: str
    _: KW_ONLY
    volume: str = ""  # a paper of a conference has none
    number: str = ""
    pages: str = ""
    doi: str = ""

    @property
    def surnames(self) -> list[str]:
        return [author.partition(",")[0] for author in self.authors]

    @property
    def key(self) -> str:
        """For BibTeX."""
        return f"{self.surnames[0].lower()}{self.year}"

    @property
    def who(self) -> str:
        return " and ".join(self.surnames) if len(self.authors) <= 2 else f"{self.surnames[0]} et al."

    @property
    def in_text(self) -> str:
        return f"[{self.who}, {self.year}]"

    def __str__(self) -> str:
        place = f"{self.venue} {self.volume}".strip()
        if self.number:
            place += f"({self.number})"
        if self.pages:
            place += f", {self.pages}"
        stop = "" if self.title.endswith("?") else "."
        return f"{self.who} ({self.year}). {self.title}{stop} {place}."


# fmt: off
_CVPR = "IEEE/CVF Conference on Computer Vision and Pattern Recognition"
_JASA = "Journal of the American Statistical Association"
BENJAMINI = Citation(
    ("Benjamini, Yoav", "Hochberg, Yosef"), 1995,
    "Controlling the false discovery rate: a practical and powerful approach to multiple testing",
    "Journal of the Royal Statistical Society: Series B", volume="57", number="1", pages="289–300",
    doi="10.1111/j.2517-6161.1995.tb02031.x")
CHENG = Citation(
    ("Cheng, Bowen", "Girshick, Ross", "Dollár, Piotr", "Berg, Alexander C.", "Kirillov, Alexander"), 2021,
    "Boundary IoU: improving object-centric image segmentation evaluation", _CVPR)
COHEN = Citation(
    ("Cohen, Jacob",), 1960, "A coefficient of agreement for nominal scales",
    "Educational and Psychological Measurement", volume="20", number="1", pages="37–46")
CSURKA = Citation(
    ("Csurka, Gabriela", "Larlus, Diane", "Perronnin, Florent"), 2013,
    "What is a good evaluation measure for semantic segmentation?", "British Machine Vision Conference",
    doi="10.5244/C.27.32")
DICE = Citation(
    ("Dice, Lee R.",), 1945, "Measures of the amount of ecologic association between species",
    "Ecology", volume="26", number="3", pages="297–302", doi="10.2307/1932409")
EFRON = Citation(
    ("Efron, Bradley",), 1987, "Better bootstrap confidence intervals",
    _JASA, volume="82", number="397", pages="171–185")
EISENHAUER = Citation(
    ("Eisenhauer, E. A.", "Therasse, P.", "Bogaerts, J.", "others"), 2009,
    "New response evaluation criteria in solid tumours: revised RECIST guideline (version 1.1)",
    "European Journal of Cancer", volume="45", number="2", pages="228–247", doi="10.1016/j.ejca.2008.10.026")
FRIEDMAN = Citation(
    ("Friedman, Milton",), 1937,
    "The use of ranks to avoid the assumption of normality implicit in the analysis of variance",
    _JASA, volume="32", number="200", pages="675–701")
HEIMANN = Citation(
    ("Heimann, Tobias", "van Ginneken, Bram", "Styner, Martin A.", "others"), 2009,
    "Comparison and evaluation of methods for liver segmentation from CT datasets",
    "IEEE Transactions on Medical Imaging", volume="28", number="8", pages="1251–1265", doi="10.1109/TMI.2009.2013851")
HOLM = Citation(
    ("Holm, Sture",), 1979, "A simple sequentially rejective multiple test procedure",
    "Scandinavian Journal of Statistics", volume="6", number="2", pages="65–70")
HU = Citation(
    ("Hu, Xiaoling", "Li, Fuxin", "Samaras, Dimitris", "Chen, Chao"), 2019,
    "Topology-preserving deep image segmentation", "Advances in Neural Information Processing Systems")
HUTTENLOCHER = Citation(
    ("Huttenlocher, Daniel P.", "Klanderman, Gregory A.", "Rucklidge, William J."), 1993,
    "Comparing images using the Hausdorff distance", "IEEE Transactions on Pattern Analysis and Machine Intelligence",
    volume="15", number="9", pages="850–863", doi="10.1109/34.232073")
JACCARD = Citation(
    ("Jaccard, Paul",), 1912, "The distribution of the flora in the alpine zone",
    "New Phytologist", volume="11", number="2", pages="37–50", doi="10.1111/j.1469-8137.1912.tb05611.x")
KIRILLOV = Citation(
    ("Kirillov, Alexander", "He, Kaiming", "Girshick, Ross", "Rother, Carsten", "Dollár, Piotr"), 2019,
    "Panoptic segmentation", _CVPR, pages="9404–9413")
KUMAR = Citation(
    ("Kumar, N.", "Verma, R.", "Sharma, S.", "Bhargava, S.", "Vahadane, A.", "Sethi, A."), 2017,
    "A dataset and a technique for generalized nuclear segmentation for computational pathology",
    "IEEE Transactions on Medical Imaging", volume="36", number="7", pages="1550–1560", doi="10.1109/TMI.2017.2677499")
MAIER_HEIN = Citation(
    ("Maier-Hein, L.", "Reinke, A.", "Godau, P.", "others"), 2024,
    "Metrics reloaded: recommendations for image analysis validation",
    "Nature Methods", volume="21", number="2", pages="195–212", doi="10.1038/s41592-023-02151-z")
MATTHEWS = Citation(
    ("Matthews, Brian W.",), 1975, "Comparison of the predicted and observed secondary structure of T4 phage lysozyme",
    "Biochimica et Biophysica Acta", volume="405", number="2", pages="442–451", doi="10.1016/0005-2795(75)90109-9")
MAYO = Citation(
    ("Mayo, C. S.", "Moran, J. M.", "Bosch, W.", "others"), 2018,
    "American Association of Physicists in Medicine Task Group 263: standardizing nomenclatures in radiation oncology",
    "International Journal of Radiation Oncology, Biology, Physics", volume="100", number="4", pages="1057–1066",
    doi="10.1016/j.ijrobp.2017.12.013")
MOAWAD = Citation(
    ("Moawad, Ahmed W.", "Janas, Anastasia", "Baid, Ujjwal", "others"), 2023,
    "The Brain Tumor Segmentation (BraTS-METS) Challenge 2023: brain metastasis segmentation on pre-treatment MRI",
    "arXiv", volume="2306.00838", doi="10.48550/arXiv.2306.00838")
NIKOLOV = Citation(
    ("Nikolov, Stanislav", "Blackwell, Sam", "Zverovitch, Alexei", "others"), 2021,
    "Clinically applicable segmentation of head and neck anatomy for radiotherapy: "
    "deep learning algorithm development and validation study",
    "Journal of Medical Internet Research", volume="23", number="7", pages="e26151", doi="10.2196/26151")
SHIT = Citation(
    ("Shit, Suprosanna", "Paetzold, Johannes C.", "Sekuboyina, Anjany", "others"), 2021,
    "clDice - a novel topology-preserving loss function for tubular structure segmentation", _CVPR)
TAHA = Citation(
    ("Taha, Abdel Aziz", "Hanbury, Allan"), 2015,
    "Metrics for evaluating 3D medical image segmentation: analysis, selection, and tool",
    "BMC Medical Imaging", volume="15", pages="29", doi="10.1186/s12880-015-0068-x")
VAASSEN = Citation(
    ("Vaassen, F.", "Hazelaar, C.", "Vaniqui, A.", "others"), 2020,
    "Evaluation of measures for assessing time-saving of automatic organ-at-risk segmentation in radiotherapy",
    "Physics and Imaging in Radiation Oncology", volume="13", pages="1–6", doi="10.1016/j.phro.2019.12.001")
WILCOXON = Citation(
    ("Wilcoxon, Frank",), 1945, "Individual comparisons by ranking methods",
    "Biometrics Bulletin", volume="1", number="6", pages="80–83", doi="10.2307/3001968")
ZHANG = Citation(
    ("Zhang, Minghui", "Wu, Yangqian", "Zhang, Hanxiao", "others"), 2023,
    "Multi-site, multi-domain airway tree modeling", "Medical Image Analysis", volume="90", pages="102957")
ZOU = Citation(
    ("Zou, K. H.", "Warfield, S. K.", "Bharatha, A.", "others"), 2004,
    "Statistical validation of image segmentation quality based on a spatial overlap index",
    "Academic Radiology", volume="11", number="2", pages="178–189", doi="10.1016/S1076-6332(03)00671-8")
# fmt: on
ALL = tuple(work for work in list(globals().values()) if isinstance(work, Citation))


def cited_in(text: str) -> list[Citation]:
    """In the order in which the text first names them."""
    return sorted((work for work in ALL if work.in_text in text), key=lambda work: text.index(work.in_text))

"""Finding in a name whatever could give a patient away, and putting something harmless in its place."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import partial

from anyascii import anyascii

from segscore.base.names import words_of
from segscore.base.organs.standard_names import is_organ
from segscore.base.organs.table import ANATOMY_WORDS
from segscore.readers.dicom.file import DicomHeader

MIN_EMBEDDED_LENGTH = 4  # a shorter name is in many a word by chance, so it counts only as a word of its own
MIN_RESEMBLING_LENGTH = 6  # of a name that is cut short or misspelt
MIN_RESEMBLANCE = 0.85  # one wrong letter in seven
MIN_ID_DIGITS = 4
MIN_GROUPED_DIGITS = 6
# Phantoms are named after these, and so are structures.
_PLAIN_WORDS = frozenset(
    {"boost", "dose", "head", "neck", "pelvis", "thorax", "phantom", "plan", "test", "gtv", "ctv", "itv", "ptv"}
)
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "æ": "ae"})

_LETTER = r"[^\W\d_]"
_GAP = r"[\W_]{0,2}"
_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:19|20)\d\d"
_MONTH_NAME = (
    "(?:jan(?:uary?|vier|uari)?|feb(?:ruary?|ruari|rero)?|f[eé]v(?:rier)?|m[aä]r(?:ch|s|z|zo)?|mrz|a[pbv]r(?:il|ile)?"
    "|ma[iy]o?|mei|jun[eio]{0,2}|juin|jul[yio]{0,2}|juil(?:let)?|aug(?:ust)?|ao[uû]t|ago(?:sto)?|ene(?:ro)?"
    "|sep(?:t|ti?emb(?:er|re))?|o[ck]t(?:ober|obre|ubre)?|nov(?:i?emb(?:er|re))?|d[eéi][cz](?:i?emb(?:er|re))?)"
)
_UNIT = "(?:c?gy|mm|cm|%)"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th)?"
_ANY_YEAR = rf"(?:{_YEAR}|\d\d)"
_DATE = re.compile(
    r"(?<!\d)(?:"
    + "|".join(
        [
            rf"(?:{_ANY_YEAR}|{_ORDINAL}){_GAP}{_MONTH_NAME}(?!{_LETTER})(?:{_GAP}(?:{_ANY_YEAR}|{_ORDINAL}))?",
            rf"{_MONTH_NAME}{_GAP}(?:{_ORDINAL}{_GAP}{_ANY_YEAR}|{_ANY_YEAR}|{_ORDINAL})",
            rf"{_ANY_YEAR}[\W_年]{_MONTH}[\W_月]{_DAY}日?",
            rf"(?:{_DAY}[\W_]{_MONTH}|{_MONTH}[\W_]{_DAY})[\W_]{_ANY_YEAR}",
            rf"(?<![^\W_])(?:{_DAY}\.{_MONTH}\.|(?=\d\d\D\d\d)(?:{_DAY}[./]{_MONTH}|{_MONTH}/{_DAY})(?! ?{_UNIT}))",
            rf"{_YEAR}[-./年]{_MONTH}月?|{_MONTH}[-./]{_YEAR}",
            rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|[0-3]\d[0-3]\d{_YEAR}",
            r"(?<![^\W_])(?:\d\d(?:0[1-9]|1[0-2])[0-3]\d|(?:[0-3]\d(?:0[1-9]|1[0-2])|(?:0[1-9]|1[0-2])[0-3]\d)\d\d)",
        ]
    )
    + r")(?!\d)",
    re.IGNORECASE,
)
_UID = re.compile(r"\d+(?:\.\d+){4,}")
# Longer than any dose, or grouped as insurance and telephone numbers are.
_LONG_NUMBER = re.compile(r"\d{7,}|(?<![^\W_])\d{6}|(?<!\d)\d{3}[\W_]\d{2,3}[\W_]\d{4}")
_TARGET_LETTERS = re.compile(r"[GCIP]TV(?=[^\W\d_])")
_WORD = re.compile(rf"{_LETTER}+")


def harmless_name(name: str, headers: Sequence[DicomHeader]) -> str:
    """A structure's name, with a stand-in for each word of the patient's name, each ID, date and long number.

    The first header is the reference's. Names that differ stay different, and equal ones stay equal.
    """
    if not headers or is_organ(name):
        return name
    name = _UID.sub(partial(_coded, "number", headers), unicodedata.normalize("NFC", name))
    name = _DATE.sub(partial(_coded, "date", headers), without_known(name, headers))
    name = _LONG_NUMBER.sub(partial(_coded, "number", headers), name)
    for number in _known_numbers(headers):
        name = number.sub(partial(_coded, "number", headers), name)
    names_patient = _name_test(headers)

    def shown_word(word: re.Match[str]) -> str:
        telling = _telling_words(word[0])
        is_telling = any(map(names_patient, telling)) or (len(telling) > 1 and names_patient(word[0]))
        return _coded("name", headers, word) if is_telling and word[0] != "patient" else word[0]

    return _WORD.sub(shown_word, name)


def _telling_words(name: str) -> list[str]:
    """Those that may be a person's name. One may follow a target's letters without a gap, as in GTVLi."""
    words = words_of(_TARGET_LETTERS.sub(r"\g<0> ", name))
    return [word for word in words if word not in _PLAIN_WORDS and not is_organ(word)]


def naming_patients(names: Iterable[str], headers: Iterable[DicomHeader]) -> list[str]:
    """The names that hold a whole word of any of these patients' names."""
    forms = _name_forms(headers)
    return [
        name for name in names if not is_organ(name) and any(_spellings(word) & forms for word in _telling_words(name))
    ]


def is_harmless(name: str, headers: Sequence[DicomHeader]) -> bool:
    """For the name of a case, a method or a file. It is held to more than a structure's, which may state a dose."""
    words = words_of(name)
    numbers = {word for word in words if word.isdecimal()}
    if any(form.search(name) for form in (_UID, _DATE, _LONG_NUMBER, *_known_numbers(headers))):
        return False
    if any(len(number.lstrip("0")) > MIN_ID_DIGITS for number in numbers):
        return False
    joined, spaced = "".join(words), f" {' '.join(words)} "
    for identifier in (words_of(text) for header in headers for text in header.ids):
        whole = "".join(identifier)
        if whole in joined if len(whole) >= MIN_EMBEDDED_LENGTH else whole and f" {' '.join(identifier)} " in spaced:
            return False
    return not any(map(_name_test(headers), [*words, joined]))


def without_known(text: str, headers: Sequence[DicomHeader]) -> str:
    """Any text, with `patient`, `id1` or `date1` in place of the full name, the IDs and the dates of these headers.

    One word of a name stays, as it may also be a word of the sentence.
    """
    ids = dict.fromkeys(own for header in headers for own in header.ids if sum(map(str.isdigit, own)) >= MIN_ID_DIGITS)
    dates = dict.fromkeys(date for header in headers for date in header.dates)
    full_names = {header.name_parts[:2] for header in headers if len(header.name_parts) > 1}
    spellings = [
        *(("patient", list(name[::way])) for name in sorted(full_names) for way in (1, -1)),
        *((f"id{number}", words_of(each)) for number, each in enumerate(ids, 1)),
        *((f"date{number}", order) for number, date in enumerate(dates, 1) for order in _date_orders(date)),
    ]
    for stand_in, words in spellings:
        spelt = r"[\W_]?".join(map(re.escape, words))
        text = re.sub(rf"(?<![^\W_]){spelt}(?![^\W_])", stand_in, text, flags=re.IGNORECASE)
    return text


def salted_digest(text: str, header: DicomHeader) -> bytes:
    """IDs and dates are few enough to try them all, so a UID that no output holds is mixed in."""
    return hashlib.sha256(ascii((header.frame_of_reference or header.series, text)).encode()).digest()


def _coded(kind: str, headers: Sequence[DicomHeader], found: re.Match[str]) -> str:
    """Such as `date_kqb`. It has no digits, which could be taken for another identifier."""
    digest = salted_digest("".join(words_of(found[0])), headers[0])
    return f"{kind}_{''.join('bcdfghjkqvwxz'[byte % 13] for byte in digest[:3])}"


def _date_orders(date: str) -> list[list[str]]:
    year, month, day = date[:4], date[4:6], date[6:8]
    return [[year, month, day], [day, month, year], [month, day, year]]


def _known_numbers(headers: Sequence[DicomHeader]) -> list[re.Pattern[str]]:
    """The digits of each ID, and each date with a year of two digits, however they are grouped. The longest first."""
    ids = [re.findall(r"\d+", own) for header in headers for own in header.ids]
    runs = [run for own in ids for run in (*own, "".join(own))]
    numbers = {number for run in runs for number in (run, run.lstrip("0")) if len(number) >= MIN_ID_DIGITS}
    for date in (date for header in headers for date in header.dates):
        numbers |= {"".join(part[-2:] for part in order) for order in _date_orders(date)}
    in_order = sorted(numbers, key=lambda own: (-len(own), own))
    spellings = (r"[\W_]?".join(number) if len(number) >= MIN_GROUPED_DIGITS else number for number in in_order)
    return [re.compile(rf"(?<!\d){spelt}(?!\d)") for spelt in spellings]


def _name_test(headers: Sequence[DicomHeader]) -> Callable[[str], bool]:
    """Whether a word is, holds or resembles a word of the patient's name, in any script. Initials do not count."""
    forms = _name_forms(headers)
    embedded = [form for form in forms if len(form) >= MIN_EMBEDDED_LENGTH or not form.isascii()]

    def resembles_name(spelling: str) -> bool:
        if any(form in spelling for form in embedded):
            return True
        if len(spelling) < MIN_RESEMBLING_LENGTH:
            return False
        is_cut_short = any(form.startswith(spelling) for form in forms)
        return is_cut_short or bool(get_close_matches(spelling, forms, cutoff=MIN_RESEMBLANCE))

    def names_patient(word: str) -> bool:
        spellings = _spellings(word)
        if spellings & forms:
            return True
        # There is no Ulla in a medulla.
        return spellings.isdisjoint(ANATOMY_WORDS) and any(map(resembles_name, spellings))

    return names_patient


def _name_forms(headers: Iterable[DicomHeader]) -> set[str]:
    words = [word for header in headers for part in header.name_parts for word in _WORD.findall(part)]
    return {form for word in words for form in _spellings(word) if len(form) > 1 or not form.isascii()}


def _spellings(word: str) -> set[str]:
    folded = unicodedata.normalize("NFC", word).casefold()
    in_ascii = (anyascii(own).lower() for own in (folded, folded.translate(_SPELT_OUT)))
    return {folded, *(re.sub("[^a-z0-9]", "", own) for own in in_ascii)} - {""}

"""What lies where in a results folder."""

import re

DATABASE = "fetometry.sqlite"
RUN_FILE = "fetometry-run.json"
RESULTS_CSV = "results.csv"
RESULTS_JSONL = "results.jsonl"
EXAMS_CSV = "exams.csv"
STRUCTURES_CSV = "structures.csv"
INDEX = "index.html"
AUDIT_PAGE = "audit.html"
AUDIT_CSV = "audit.csv"
TREND_CSV = "trend.csv"
OPERATORS_CSV = "operators.csv"
DISAGREEMENTS_CSV = "disagreements.csv"
SITE_FILE = "site.json"
AUDIT_FILES = AUDIT_PAGE, AUDIT_CSV, TREND_CSV, OPERATORS_CSV, DISAGREEMENTS_CSV, SITE_FILE
MASKS = "masks"
OVERLAYS = "overlays"
MARGINALS = "marginals"
REPORTS = "reports"
TAUGHT = "taught"
TAUGHT_MASKS = f"{TAUGHT}/masks"
TAUGHT_MODEL = f"{TAUGHT}/taught.model"
VERSION_1_COPIES = "version-1"
STAGING = ".drafts"
# `serve` leaves each object in the first, until it is filed in one of the others.
ARRIVALS = ".arrivals"
RECEIVED = "received"
RECEIVED_OTHER = "received-other"

_OWN_NAMES = {
    DATABASE,
    f"{DATABASE}-journal",
    RUN_FILE,
    RESULTS_CSV,
    RESULTS_JSONL,
    EXAMS_CSV,
    STRUCTURES_CSV,
    INDEX,
    *AUDIT_FILES,
    MASKS,
    OVERLAYS,
    MARGINALS,
    TAUGHT,
    VERSION_1_COPIES,
    STAGING,
    ARRIVALS,
    RECEIVED_OTHER,
}
_EXAM_OUTPUT = re.compile(rf"{REPORTS}/(exam-\d+)[./]")
_OWN_REPORT = re.compile(rf"{REPORTS}/exam-\d+(\.html)?")


def report_page(exam_code: str) -> str:
    return f"{REPORTS}/{exam_code}.html"


def exam_of_output(name: str) -> str | None:
    """Return the code of the exam whose page or DICOM object has this name, if it is one."""
    match = _EXAM_OUTPUT.match(name)
    return match[1] if match else None


def structured_report(exam_code: str) -> str:
    return f"{REPORTS}/{exam_code}/{exam_code}-sr.dcm"


def summary_picture(exam_code: str) -> str:
    return f"{REPORTS}/{exam_code}/{exam_code}-summary.dcm"


def segmentation_object(exam_code: str, image_code: str) -> str:
    return f"{REPORTS}/{exam_code}/{image_code}-seg.dcm"


def is_results_folder(names: list[str]) -> bool:
    """Whether a folder with these entries has been fetometry's output."""
    return DATABASE in names or RUN_FILE in names


def is_generated(name: str) -> bool:
    """Whether this path below a results folder is fetometry's own, and so never an input."""
    return name in _OWN_NAMES or bool(_OWN_REPORT.fullmatch(name))

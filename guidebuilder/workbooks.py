"""What is checked before any workbook is read: its size, and formulas that a reader would take for nothing or zero."""

import io
import re
import zipfile

from guidebuilder.errors import GuidebuilderError

# A program that cannot calculate stores a zero, and asks for a recalculation on opening. XlsxWriter's manual mode
# does not ask, but says that nothing was calculated on saving.
_NOT_CALCULATED = re.compile(rb'calcPr\b[^<>]*(?:fullCalcOnLoad="(?:1|true)"|calcId="124519"[^<>]*calcOnSave="0")')
_FORMULA = re.compile(
    rb"<~c\b([^<>]*)>\s*<~f\b[^<]*(?:</~f>\s*)?(?:<~v\b[^<>]*>([^<]*)|</~c>)".replace(b"~", rb"(?:\w+:)?")
)
_ANY_FORMULA = re.compile(rb"f[ >](?<=[<:]f.)")  # far quicker to rule out
_BARE_IN_ODS = re.compile(rb"<table:table-cell(?![^<>]*value-type)(?=[^<>]* table:formula=)[^<>]*/>")


def require_readable(content: bytes, name: str, most_unpacked: int) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        if sum(part.file_size for part in package.infolist()) > most_unpacked:
            raise GuidebuilderError(
                f"{name}: unpacks to more than the limit of {most_unpacked / 1e6:,.0f} MB. Save it as CSV."
            )
        _require_calculated(package, name)


def _require_calculated(package: zipfile.ZipFile, name: str) -> None:
    parts = package.namelist()
    doubtful = "xl/workbook.xml" in parts and bool(_NOT_CALCULATED.search(package.read("xl/workbook.xml")))
    # Reading each part to its end also finds one that is larger than it says.
    for part in package.infolist():
        with package.open(part) as stream:
            cell = _uncalculated(stream.read(part.file_size + 1), doubtful)
        if cell:
            raise GuidebuilderError(
                f"{name}: {cell} has a formula that was never calculated, and would read as empty or as 0. Open the "
                "file in a spreadsheet program, recalculate it (Excel: Ctrl+Alt+F9, LibreOffice: Ctrl+Shift+F9) and "
                "save it again."
            )


def _uncalculated(xml: bytes, doubtful: bool) -> str | None:
    for cell in _FORMULA.finditer(xml) if _ANY_FORMULA.search(xml) else ():
        attributes, result = cell[1], (cell[2] or b"").strip()
        if (doubtful and result in (b"", b"0", b"0.0")) or not (result or b't="str"' in attributes):
            address = re.search(rb' r="(\w+)"', attributes)
            return f"cell {address[1].decode()}" if address else "a cell"
    return "a cell" if b"table:formula=" in xml and _BARE_IN_ODS.search(xml) else None

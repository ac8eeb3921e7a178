"""The public files that follow from the guide alone."""

from guidebuilder.guide import Guide
from guidebuilder.office.voice import Voice
from guidebuilder.report.calculator import calculator_html
from guidebuilder.report.look import Look
from guidebuilder.report.workbook import tables_xlsx

CALCULATOR, TABLES = "calculator.html", "tables.xlsx"


def companions(guide: Guide, voice: Voice) -> dict[str, bytes]:
    return {CALCULATOR: calculator_html(guide, Look.of(voice)), TABLES: tables_xlsx(guide)}

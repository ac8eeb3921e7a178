"""audit.pdf: the findings as a report that the auditor can sign."""

from datetime import date

from guidebuilder.audit.verdict import Verdict
from guidebuilder.report.document import Document, Imprint
from guidebuilder.report.fonts import with_stand_ins


def audit_pdf(verdict: Verdict, today: date) -> bytes:
    subject = verdict.subject
    imprint = Imprint("", subject.digests, subject.synthetic)
    values = {"verdict": verdict, "subject": subject, "today": today}
    # A forged archive decides what the findings quote, and must not be able to stop the report.
    return Document(with_stand_ins(Document.of("audit.html", subject.language, imprint, values).html)).pdf()

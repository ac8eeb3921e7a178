"""The command that prices flats: one, a court case, or a portfolio."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.cli.commands.options import AsJson, GuideFile, ReplaceFile
from guidebuilder.cli.commands.signing import Signing, with_signing
from guidebuilder.cli.output import Output
from guidebuilder.errors import quoted, refuse


@with_signing
def assess(
    guide: GuideFile,
    signing: Signing,
    answers: Annotated[list[str] | None, Argument(metavar="NAME=ANSWER...", help="Such as area=65 bath=0.")] = None,
    case: Annotated[Path | None, Option(metavar="FILE", help="Work through this court case, in TOML.")] = None,
    new_case: Annotated[Path | None, Option(metavar="FILE", help="Write a case file to fill in.")] = None,
    flats: Annotated[Path | None, Option(metavar="FILE", help="Price each row of this table.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet with the flats, if in doubt.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="A case's .pdf; the flats' .csv, .xlsx or .json.")] = None,
    replace: ReplaceFile = False,
    pdf: Annotated[Path | None, Option(metavar="FILE", help="Check a case's guide against the city's PDF.")] = None,
    trust: Annotated[list[Path] | None, Option(metavar="CERT.pem", help="A certificate that you trust.")] = None,
    as_json: AsJson = False,
) -> None:
    """Price one flat, a court case or a portfolio. Without answers, list the guide's questions.

    Beside --flats, each NAME=ANSWER fills that column's empty cells, or stands for a column that the file lacks.
    """
    from guidebuilder.guide import Guide

    misuses = {
        "Give only one of --case, --new-case and --flats.": [case, new_case, flats].count(None) < 2,
        "A case takes its answers from the case file. Move them there.": answers and (case or new_case),
        "--out needs --case or --flats.": out and not (case or flats),
        "--sheet needs --flats.": sheet and not flats,
        "--pdf needs --case.": pdf and not case,
        "--trust needs --pdf, the publisher's signed guide.": trust and not pdf,
        "Only a case's report can be signed. Add --case and --out.": signing != Signing() and not (case and out),
    }
    refuse([message for message, misused in misuses.items() if misused])
    given, output = _given(answers or ()), Output(out, replace) if out else None
    if case:
        _work_case(guide, case, output, signing, pdf, trust or (), as_json)
    elif new_case:
        from guidebuilder.cli.terminal import say
        from guidebuilder.report.blank_case import blank_case

        output = Output(new_case, replace)
        output.require_free([".toml"], [guide])
        output.save([blank_case(Guide.load(guide))])
        say(f"Fill in {new_case}, and then run assess with --case.")
    elif flats:
        from guidebuilder.casework.flats import Flats
        from guidebuilder.cli.portfolio import SUFFIXES, run_portfolio

        if output:
            output.require_free(SUFFIXES, [guide, flats])
        loaded = Guide.load(guide)
        run_portfolio(loaded, Flats.read(loaded, flats, sheet, given), output, as_json)
    elif not given and not as_json:
        from guidebuilder.cli.terminal import say

        for name, question in Guide.load(guide).questions.items():
            say(f"{name} ({question.label}): {question.expected}")
    else:
        from guidebuilder.cli.assessment import show_assessment

        loaded = Guide.load(guide)
        show_assessment(loaded, loaded.assess(given), as_json)


def _given(answers: Sequence[str]) -> dict[str, str]:
    pairs = [answer.partition("=") for answer in answers]
    refuse([f"{quoted(name)} is not of the form name=answer." for name, equals, _ in pairs if not equals])
    names = [name for name, _, _ in pairs]
    refuse([f"{name} is given twice. Give it once." for name in names if names.count(name) > 1])
    return {name: value for name, _, value in pairs}


def _work_case(
    path: Path, file: Path, out: Output | None, signing: Signing, pdf: Path | None, trust: Sequence[Path], as_json: bool
) -> None:
    from guidebuilder.casework.case import Case
    from guidebuilder.casework.opinion import work_case
    from guidebuilder.cli.case import case_data, show_case
    from guidebuilder.cli.terminal import print_json, say
    from guidebuilder.guide import Guide

    if out:
        out.require_free([".pdf"], [path, file, pdf])
    guide, case, typed_in = Guide.load(path), Case.load(file), path.suffix.lower() == ".toml"
    later = Guide.load(file.parent / case.interpolation.guide) if case.interpolation else None
    opinion, provenance, key = work_case(guide, case, later), None, signing.unlock()
    if pdf:
        from guidebuilder.audit.publication import check_publication

        provenance = check_publication(guide, pdf, trust, typed_in)
    if out:
        from guidebuilder.report.case import case_report
        from guidebuilder.seal.signatures import sign_pdf

        test_key = bool(key and key.is_test)
        report = case_report(guide, case, opinion, later, provenance, typed_in=typed_in, test_key=test_key).pdf()
        out.save([sign_pdf(report, key) if key else report])
    if as_json:
        print_json(**case_data(opinion, provenance))
    else:
        show_case(guide, case, opinion, provenance)
        if out:
            say(f"The report is {out.path}, {f'signed by {key.name}' if key else 'not yet signed'}.")
    raise typer.Exit(VERIFICATION_FAILED if provenance and provenance.failed else 0)

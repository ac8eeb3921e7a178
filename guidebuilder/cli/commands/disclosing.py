"""The command that answers a court's order to disclose the data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from guidebuilder.cli.commands.options import AsJson
from guidebuilder.law import MIN_PUBLIC_FLATS


def export(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="restricted/archive.zip of a build.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The file to write.")] = Path("disclosure.csv"),
    min_count: Annotated[int, Option(metavar="N", help="The fewest flats that may look alike.")] = MIN_PUBLIC_FLATS,
    replace: Annotated[bool, Option("--replace", help="Replace the file and its note.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the used and excluded rows, anonymised, for disclosure."""
    from guidebuilder.audit.export import export as run
    from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic

    result = run(archive, out, min_count=min_count, replace=replace)
    if as_json:
        print_json(**result.model_dump(mode="json"))
        return
    say_if_synthetic(result.synthetic)
    print_table(
        "Rows by how much they show of each feature",
        ("Feature", "Step", "Finest", "Joined", "Withheld"),
        ((f.label, f"{f.step:g}" if f.step else "", f.finest, f.joined, f.withheld) for f in result.features),
    )
    say(f"{result.file} has all {result.rows:,} rows. At least {min_count} flats share each combination in it.")
    say(f"Hand over {result.note} with it, which says how it was coarsened.")

"""What `assess` prints."""

from guidebuilder.cli.tables import THIN, amount
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.errors import listing
from guidebuilder.guide import Assessment, Guide, Step


def show_assessment(guide: Guide, result: Assessment, as_json: bool, name: str = "Comparative rent") -> None:
    if as_json:
        print_json(**result.model_dump(mode="json"))
        return
    say_if_synthetic(guide.synthetic)
    cited = any(table.source for table in guide.tables)
    rows = (
        (
            _label(step),
            *[step.source] * cited,
            amount(step.amount, step.unit, step.thin),
            "" if step.change is None else step.subtotal,
        )
        for step in result.steps
    )
    title = f"{guide.title or guide.municipality}, reference date {guide.reference_date}"
    print_table(title, ("", *["Source"] * cited, "", "€/m²"), rows, text_columns=1 + cited)
    say(f"{name:<18}{result.rent_per_m2} €/m², span {result.lower} to {result.upper} €/m²")
    say(
        f"For {result.area:f} m²".ljust(17)
        + f" {result.monthly_rent} € a month, span {result.monthly_lower} to {result.monthly_upper} €"
    )
    if result.thin:
        say(THIN)
    if result.unpriced:
        say(f"Not priced by this guide, and so without effect: {listing(result.unpriced)}.")
    if guide.not_covered:
        say(f"The guide does not cover: {'; '.join(guide.not_covered)}.")


def _label(step: Step) -> str:
    if step.kind == "sum" and step.of is not None:
        return f"{step.label} (of {step.of} €/m²)"
    return f"Base rent ({step.label})" if step.kind == "base" else step.label

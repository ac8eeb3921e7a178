"""What `assess` prints."""

from guidebuilder.cli.tables import THIN, amount
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.errors import listing
from guidebuilder.guide import Assessment, Guide


def show_assessment(guide: Guide, result: Assessment, as_json: bool) -> None:
    if as_json:
        print_json(**result.model_dump(mode="json"))
        return
    say_if_synthetic(guide.synthetic)
    rows = (
        (
            f"Base rent ({step.label})" if step.kind == "base" else step.label,
            amount(step.amount, step.unit, step.thin),
            step.subtotal,
        )
        for step in result.steps
    )
    print_table(f"{guide.municipality}, reference date {guide.reference_date}", ("", "", "€/m²"), rows)
    say(f"Comparative rent  {result.rent_per_m2} €/m², span {result.lower} to {result.upper} €/m²")
    say(
        f"For {result.area:f} m²".ljust(17)
        + f" {result.monthly_rent} € a month, span {result.monthly_lower} to {result.monthly_upper} €"
    )
    if result.thin:
        say(THIN)
    if result.unpriced:
        say(f"Not priced by this guide, and so without effect: {listing(result.unpriced)}.")

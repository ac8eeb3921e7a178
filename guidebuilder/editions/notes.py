"""What differs between two guides and shows in no table."""

from collections.abc import Iterator

from guidebuilder.errors import listing, quoted
from guidebuilder.guide import Guide


def notes(old: Guide, new: Guide) -> Iterator[str]:
    """`old` has been `aligned` with `new`."""
    if old.municipality != new.municipality:
        yield f"The guides are for different places, {quoted(old.municipality)} and {quoted(new.municipality)}."
    for which, one, other in (("old", old, new), ("new", new, old)):
        if only := [question.label for name, question in one.features.items() if name not in other.features]:
            yield f"Only the {which} guide asks for {listing(only, 50)}."
        if only := [reason for reason in one.not_covered if reason not in other.not_covered]:
            yield f"Only the {which} guide leaves out {listing(map(quoted, only), 50)}."
    for name in (name for name in new.features if name in old.features):
        before, after = old.features[name], new.features[name]
        if before.label != after.label:
            yield f"{quoted(before.label)} is taken to be the new {quoted(after.label)}."
        for key in (key for key in after.levels if before.levels.get(key, after.levels[key]) != after.levels[key]):
            yield f"{after.label}: {quoted(before.levels[key])} is taken to be the new {quoted(after.levels[key])}."
        if after.levels and not before.levels.keys() & after.levels.keys():
            yield f"{after.label} has no level in common, so a plain flat has the most neutral one of each guide."
        if before.definition != after.definition:
            yield f"The definition of {after.label} differs."
        if (before.decimals, before.rounding) != (after.decimals, after.rounding):
            yield f"The answer to {after.label} is rounded differently."
        if name in old.tallies and name in new.tallies and old.tallies[name].points != new.tallies[name].points:
            yield f"{after.label} is counted differently."
    for what, differs in (
        ("The rounding", old.rounding != new.rounding),
        ("What the percentages are taken of", old.percent_of != new.percent_of),
        ("Whether surcharges move the span", old.span.fixed != new.span.fixed),
        (
            "The list of features that exclude each other",
            set(map(frozenset, old.exclusive)) != set(map(frozenset, new.exclusive)),
        ),
    ):
        if differs:
            yield f"{what} differs."

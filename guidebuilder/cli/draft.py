"""What `init` prints."""

from pathlib import Path

from guidebuilder.cli.terminal import say
from guidebuilder.draft.proposal import Proposal
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.pipeline.stages import Stages


def show_draft(proposal: Proposal, study: Path) -> None:
    say(f"Wrote {study}. Read each line marked GUESS, above all the municipality and the reference date.")
    say(f"Rent: {proposal.rent.header}. Area: {proposal.area.header}.")
    say(f"Features: {listing((column.header for column, _ in proposal.features), 100)}.")
    if proposal.left_out:
        say("Not proposed as features:")
        say("\n".join(f"  {column.header}: {why}" for column, why in proposal.left_out))
    try:
        sample = Stages.from_files(study).sample_summary
    except GuidebuilderError as error:
        say(f"\nBefore the study runs, these need your decision:\n\n{error}")
    else:
        say(f"It runs, with {sample.n_used:,} of {sample.n_read:,} rows. Next: guidebuilder check {study}")

"""Writes the anonymised disclosure file that a court may order, and a note on how it was made."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from guidebuilder.audit.differences import in_rows
from guidebuilder.audit.disclosure import Coarsening, disclose
from guidebuilder.audit.update import is_update
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.files import OWNER, write_new, writing
from guidebuilder.law import MIN_PUBLIC_FLATS
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.pipeline.stages import Stages
from guidebuilder.records import Record
from guidebuilder.report.listings import exclusions_csv
from guidebuilder.report.wording import wording
from guidebuilder.sample.select import Sample
from guidebuilder.seal.archive import MANIFEST, digest, manifest_findings, unpack
from guidebuilder.study import Study

LOWEST_COUNT = 3  # of two flats, each would know the other's row


class Disclosure(Record):
    file: Path
    note: Path
    rows: int
    min_count: int
    synthetic: bool
    features: tuple[Coarsening, ...]


def export(
    archive: str | Path, out: str | Path, *, min_count: int = MIN_PUBLIC_FLATS, replace: bool = False
) -> Disclosure:
    """Write every row to `out`, so coarsely that `min_count` flats share each combination of reason and features."""
    file = Path(out)
    if file.suffix.lower() != ".csv":
        raise GuidebuilderError(f"{file}: the disclosure file is CSV. Give it a name that ends in .csv.")
    if min_count < LOWEST_COUNT:
        raise GuidebuilderError(f"A least count of {min_count} protects nobody. Use {LOWEST_COUNT} or more.")
    note = file.with_suffix(".txt")
    if not replace and (taken := [path for path in (file, note) if os.path.lexists(path)]):
        raise GuidebuilderError(f"{listing(taken)}: already there. Name another file, or add --replace.")
    members = unpack(Path(archive))
    advice = "Nothing is exported from it. Check it with verify."
    refuse([f"{archive}: {finding}. {advice}" for finding in manifest_findings(members)])
    stages, sample = _sampled(archive, members)
    name = "exclusions.csv"
    if any(in_rows(name, members.get(name, b""), exclusions_csv(stages.study, sample))):
        raise GuidebuilderError(f"{archive}: its {name} does not follow from its survey and study. {advice}")
    table, features = disclose(stages.study, stages.survey, sample, min_count)
    result = Disclosure(
        file=file,
        note=note,
        rows=len(stages.survey),
        min_count=min_count,
        synthetic=stages.study.guide.synthetic,
        features=tuple(features),
    )
    _write({file: table, note: _note(stages.study, result, digest(members[MANIFEST]))}, replace)
    return result


def _sampled(archive: str | Path, members: Mapping[str, bytes]) -> tuple[Stages, Sample]:
    """An update also excludes the flats that the previous guide does not price."""
    if not is_update(members):
        stages = Stages.from_frozen(members)
        return stages, stages.sample
    update = Adjustment.from_frozen(members)
    if not (update.stages and update.priced):
        raise GuidebuilderError(
            f"{archive}: is an update by the price index, which rests on no survey of its own. "
            "Export the archive of the guide that it adjusts."
        )
    return update.stages, update.priced.sample


def _note(study: Study, result: Disclosure, manifest: str) -> bytes:
    guide = study.guide
    words = wording(guide.language)["export"]
    lines = [words["synthetic"]] * guide.synthetic
    lines.append(words["note"].format(guide=guide, rows=result.rows, least=result.min_count, manifest=manifest))
    for feature in result.features:
        step = f"{feature.step or 0:g}".replace(".", "," if guide.language == "de" else ".")
        lines.append(words["feature"].format(f=feature) + words["step"].format(step=step) * bool(feature.step))
    return "".join(f"{line}\n" for line in lines).encode()


def _write(files: Mapping[Path, bytes], replace: bool) -> None:
    """Each file appears whole, and readable by its owner only."""
    first = next(iter(files))
    with writing(first), tempfile.TemporaryDirectory(prefix=".exporting-", dir=first.parent) as staging:
        for path, content in files.items():
            write_new(Path(staging, path.name), [content], OWNER, named=path)
        for path in files:
            if not replace:
                path.touch(OWNER, exist_ok=False)  # fails where another export got there first
            Path(staging, path.name).replace(path)

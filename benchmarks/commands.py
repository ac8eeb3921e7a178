"""Every command as a whole process: its time, its peak memory with all workers, and how both grow with the flats.

Needs Linux, and Rscript with mgcv on the PATH. Options choose a part of it; see --help.
"""

import argparse
import compileall
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

from assess import random_flats
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
from processes import Cost, delay_after_saving, measure
from studies import Kind, write

import guidebuilder
from guidebuilder.demo.run import write_inputs
from guidebuilder.seal.keys import SigningKey

GUIDEBUILDER = (sys.executable, "-m", "guidebuilder")
MOST_GROWTH = 12
EUROHEIM = Path(__file__).parents[1] / "examples" / "euroheim"
UPDATE = """format = 1
[index]
old = { month = "2025-09", value = 122.6, base = 2020 }
new = { month = "2027-09", value = 127.9, base = 2020 }
source = "Invented"
"""

QUICK = ("init", "check", "fit", "Rscript", "watch", "assess-flats")
LONG = ("benchmark", "build", "rebuild", "sign", "verify", "verify-quick", "export", "update")
KINDS = {
    "plain": Kind(),
    "wide": Kind(features=60, splines=5, weighted=True),
    "percent": Kind(form="percent", weighted=True),
    "factors": Kind(form="factors", weighted=True),
    "table": Kind(form="table"),
    "xlsx": Kind(suffix="xlsx"),
}
SINGLES = ("help", "musterstadt", "published")

# What runs by default: each kind of input, its number of flats, and the commands. Options reach all other mixes.
PLAN: list[tuple[str, int, tuple[str, ...]]] = [
    *(("plain", count, QUICK + LONG) for count in (500, 3000, 30_000)),
    *(("plain", count, ("init", "check", "fit", "Rscript", "assess-flats")) for count in (100_000, 1_000_000)),
    *((name, count, ("fit", "Rscript", "watch")) for name in list(KINDS)[1:] for count in (3000, 30_000)),
    *(("xlsx", count, ("init", "check")) for count in (3000, 30_000)),
    ("wide", 500, ("build",)),
]


def ours(*arguments: object, runs: int = 1) -> Cost:
    return measure([*GUIDEBUILDER, *arguments], runs)


def mgcv(survey: Path, runs: int) -> Cost:
    """The faster of one thread and one per core."""
    script = ("Rscript", Path(__file__).with_suffix(".R"), survey)
    costs = (measure(["env", *threads, *script], runs) for threads in ([], ["OPENBLAS_NUM_THREADS=1"]))
    return min(costs, key=lambda cost: cost.seconds)


def write_key(folder: Path) -> tuple[Path, Path]:
    """A throwaway key's file, and its certificate's."""
    key, file, certificate = SigningKey.throwaway("Zeitstadt"), folder / "key.p12", folder / "certificate.pem"
    assert isinstance(key.private, EllipticCurvePrivateKey)
    file.write_bytes(pkcs12.serialize_key_and_certificates(None, key.private, key.certificate, None, NoEncryption()))
    certificate.write_bytes(key.certificate_pem)
    return file, certificate


def commands(study: Path, kind: Kind, count: int, wanted: Collection[str], runs: int) -> Iterator[tuple[str, Cost]]:
    """`rebuild` follows a change of wording. A command that needs a build, or a signed one, gets it first."""
    folder = study.parent
    survey, out, (key, certificate) = folder / f"survey.{kind.suffix}", folder / "out", write_key(folder)
    archive = out / "restricted" / "archive.zip"

    def after(earlier: Callable[[], Cost], *arguments: object) -> Cost:
        earlier()
        return ours(*arguments)

    def reword() -> Cost:
        built = build()
        study.write_text(study.read_text(encoding="utf-8").replace("Zeitstadt", "Neustadt"), encoding="utf-8")
        return built

    def price() -> Cost:
        guide, file = EUROHEIM / "guide.toml", folder / "flats.csv"
        random_flats(guidebuilder.Guide.load(guide), count).to_csv(file, index=False)
        return ours("assess", guide, "--flats", file, "--out", folder / "priced.csv")

    def update() -> Cost:
        """The same survey serves as the new sample."""
        build()
        later = study.read_text(encoding="utf-8").replace("2026-05-01", "2026-11-01")
        (folder / "later.toml").write_text(later, encoding="utf-8")
        (folder / "update.toml").write_text('format = 1\nsample.study = "later.toml"', encoding="utf-8")
        return ours("update", archive, folder / "update.toml", "--out", folder / "updated")

    build = cache(lambda: ours("build", study, "--out", out))
    sign = cache(lambda: after(build, "sign", out, "--key", key))
    tasks: dict[str, Callable[[], Cost]] = {
        "init": lambda: ours("init", survey, "--out", folder / "draft.toml", "--rent", "rent", "--area", "area"),
        "check": lambda: ours("check", study, runs=runs),
        "fit": lambda: ours("fit", study, runs=runs),
        "Rscript": lambda: mgcv(survey, runs),
        "watch": lambda: delay_after_saving([*GUIDEBUILDER, "fit", study, "--watch"], study, b"Ctrl-C ends it", 3),
        "assess-flats": price,
        "benchmark": lambda: ours("benchmark", study),
        "build": build,
        "rebuild": lambda: after(reword, "build", study, "--out", out, "--replace"),
        "sign": sign,
        "verify": lambda: after(sign, "verify", archive, "--trust", certificate),
        "verify-quick": lambda: after(sign, "verify", archive, "--trust", certificate, "--quick"),
        "export": lambda: after(build, "export", archive, "--out", folder / "disclosure.csv"),
        "update": update,
    }
    if kind.suffix != "csv" or kind.form != "additive":
        del tasks["Rscript"]  # it would not do the same job
    return ((name, task()) for name, task in tasks.items() if name in wanted)


def on_a_published_guide(folder: Path) -> Iterator[tuple[str, Cost]]:
    """The commands that see no survey. `update` goes by the index, and assess.py times one flat."""
    guide, settings, updated = EUROHEIM / "guide.toml", folder / "update.toml", folder / "updated"
    settings.write_text(UPDATE, encoding="utf-8")
    yield "tables", ours("tables", guide, runs=3)
    yield "calculator", ours("calculator", guide, "--out", folder / "calculator.html")
    yield "assess --case", ours("assess", guide, "--case", EUROHEIM / "case.toml", "--out", folder / "report.pdf")
    yield "update", ours("update", guide, settings, "--out", updated)
    yield "compare", ours("compare", guide, updated / "public" / "guide.json", runs=3)


def show(case: str, command: str, cost: Cost, remark: str = "") -> None:
    figures = f"{cost.seconds:8.2f}{cost.cpu:8.2f}{cost.megabytes:8,.0f}".replace("nan", "   ")
    print(f"{case:<20}{command:<14}{figures}  {remark}".rstrip(), flush=True)


def show_growth(costs: dict[tuple[str, int, str], Cost]) -> None:
    for (name, count, command), small in costs.items():
        if command != "Rscript" and (large := costs.get((name, 10 * count, command))):
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            verdict = f"  OVER {MOST_GROWTH}" * (max(time, memory) > MOST_GROWTH)
            print(f"{f'{name} {count:,} x 10':<20}{command:<14}time x {time:4.1f}   memory x {memory:4.1f}{verdict}")


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", choices=(*SINGLES, *QUICK, *LONG))
    parser.add_argument("--kinds", nargs="+", choices=KINDS)
    parser.add_argument("--flats", nargs="+", type=int)
    parser.add_argument("--seed", type=int, default=314)
    given = parser.parse_args()
    plan = PLAN
    if given.commands or given.kinds or given.flats:
        kinds, counts = given.kinds or ["plain"], given.flats or [3000]
        plan = [(name, count, given.commands or QUICK + LONG) for name in kinds for count in counts]
    singles = given.commands or (SINGLES if plan is PLAN else ())
    compileall.compile_dir(Path(guidebuilder.__file__).parent, quiet=1)  # as installing does

    print(f"{'':34}{'s':>8}{'CPU s':>8}{'MB':>8}")
    if "help" in singles:
        show("", "--help", ours("--help", runs=9), "target: about 0.2 s")
    if "musterstadt" in singles:
        study, (key, _) = write_inputs(folder / "musterstadt"), write_key(folder)
        cost = ours("build", study, "--out", study.parent / "out", "--key", key)
        show("Musterstadt", "signed build", cost, "target: about 30 s and 1,500 MB")
    for command, cost in on_a_published_guide(folder) if "published" in singles else ():
        show("Euroheim", command, cost)
    costs: dict[tuple[str, int, str], Cost] = {}
    for number, (name, count, wanted) in enumerate(entry for entry in plan if set(entry[2]) - set(SINGLES)):
        study = write(folder / str(number), KINDS[name], count, given.seed + number)
        for command, cost in commands(study, KINDS[name], count, wanted, 3 if count <= 3000 else 1):
            costs[name, count, command] = cost
            fit = command == "Rscript" and costs.get((name, count, "fit"))
            remark = f"fit takes {fit.seconds / cost.seconds:.2f} times as long" if fit else ""
            show(f"{name} {count:,}", command, cost, remark)
    print()
    show_growth(costs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

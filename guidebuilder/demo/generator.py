"""Musterstadt's survey as a questionnaire tool would export it, from a seed."""

from datetime import date

import numpy as np
import pandas as pd

from guidebuilder.arrays import Floats, Mask
from guidebuilder.demo import truth

REFERENCE_DATE = date(2026, 5, 1)
RESPONSES = 3900
TITLE = "Mietspiegelerhebung Musterstadt 2026 (synthetische Daten)"

DISTRICTS = {
    "Altstadt": "gut",
    "Seeviertel": "gut",
    "Lindenhöhe": "gut",
    "Nordstadt": "mittel",
    "Südstadt": "mittel",
    "Westend": "mittel",
    "Mühlfeld": "mittel",
    "Hafen": "einfach",
    "Ostheim": "einfach",
}
_CATEGORIES = {
    "Gebäudeart": (
        "haustyp",
        {"Mehrfamilienhaus": ("mehr", 82), "Hochhaus": ("hoch", 10), "Stadthaus": ("reihe", 8)},
    ),
    "Heizungsart": (
        "heizung",
        {
            "Zentralheizung": ("zentral", 50),
            "Fernwärme": ("zentral", 25),
            "Etagenheizung": ("etage", 18),
            "Einzelöfen": ("einzel", 3),
            "Nachtspeicher": ("einzel", 4),
        },
    ),
    "Energieklasse": (
        "energie",
        {"A": ("gut", 7), "B": ("gut", 13), "C": ("mittel", 18), "D": ("mittel", 24), "E": ("mittel", 18)}
        | {"F": ("schlecht", 11), "G": ("schlecht", 6), "H": ("schlecht", 3)},
    ),
}
_FLAGS = {
    "Balkon": ("balkon", 0.6),
    "Terrasse": ("terrasse", 0.12),
    "Einbauküche": ("einbaukueche", 0.35),
    "Gehobenes Bad": ("bad_gehoben", 0.18),
    "Gäste-WC": ("gaeste_wc", 0.15),
    "Fußbodenheizung": ("fussbodenheizung", 0.1),
    "Barrierearm": ("barrierearm", 0.09),
    "Souterrain": ("souterrain", 0.03),
    "Verkehrslärm": ("laerm", 0.2),
}
_RENOVATIONS = ("Fenster neu", "Dach gedämmt", "Fassade gedämmt", "Heizung neu", "Elektrik neu")


def survey_files(responses: int = RESPONSES, seed: int = 2026) -> dict[str, bytes]:
    """The export and the side table, with semicolons and in Windows-1252, as German Excel saves them."""
    districts = pd.DataFrame(DISTRICTS.items(), columns=["Stadtbezirk", "Wohnlage"])
    export = f"{TITLE}\r\n\r\n" + _csv(_Town(responses, seed).export())
    return {"erhebung.csv": export.encode("cp1252"), "wohnlagen.csv": _csv(districts).encode("cp1252")}


def _csv(table: pd.DataFrame) -> str:
    return table.to_csv(sep=";", index=False, lineterminator="\r\n")


def _german(values: Floats, unit: str = "") -> list[str]:
    return [f"{value:,.2f}{unit}".translate({ord(","): ".", ord("."): ","}) for value in values]


class _Town:
    def __init__(self, count: int, seed: int) -> None:
        self.count, self.random = count, np.random.RandomState(seed)
        self.columns: dict[str, object] = {"Fragebogen": [f"MS-{number:05}" for number in range(1, count + 1)]}
        self.area = np.clip(self.random.lognormal(4.17, 0.36, count), 20, 160).round(2)
        eras = self.random.choice([1908, 1930, 1958, 1972, 1994, 2015], count, p=[0.12, 0.1, 0.26, 0.22, 0.17, 0.13])
        year = np.clip(eras + self.random.normal(0, 7, count), 1895, 2025).round()
        self.columns |= {"Wohnfläche": _german(self.area), "Baujahr": year.astype(int)}
        self.rent = truth.LEVEL + truth.area_effect(self.area) + truth.year_effect(year)

    def export(self) -> pd.DataFrame:
        self._landlords_and_places()
        self._fittings()
        self._tenancies()
        self._payments()
        table = pd.DataFrame(self.columns)
        for column, share in (("Energieklasse", 0.04), ("Baujahr", 0.008), ("Einbauküche", 0.005)):
            table[column] = table[column].astype(str).mask(self._some(share), "k.A.")
        sent_twice = table[self._some(0.008)]
        return pd.concat([table, sent_twice]).sort_index(kind="stable")

    def _some(self, share: float | Floats) -> Mask:
        return np.asarray(self.random.random_sample(self.count) < share)

    def _priced(self, name: str, applies: Mask) -> None:
        self.rent += truth.AMOUNTS.get(name, 0) * applies

    def _landlords_and_places(self) -> None:
        company = self._some(0.42)  # companies answer more readily than their share of the town
        large, small = (
            self.random.randint(0, 8, self.count),
            self.random.randint(8, 8 + self.count // 2, self.count),
        )
        landlord = np.where(company, large, small)
        self.rent += self.random.normal(0, 0.2, landlord.max() + 1)[landlord]
        district = self.random.choice(list(DISTRICTS), self.count)
        for name, location in DISTRICTS.items():
            self._priced(f"lage={location}", district == name)
        self.columns |= {
            "Vermieter-Nr.": [f"V{number + 1:04}" for number in landlord],
            "Schicht": np.where(company, "Wohnungsunternehmen", "Privat"),
            "Stadtbezirk": district,
        }

    def _fittings(self) -> None:
        for header, (name, answers) in _CATEGORIES.items():
            given = self.random.choice(list(answers), self.count, p=[share / 100 for _, share in answers.values()])
            for answer, (level, _) in answers.items():
                self._priced(f"{name}={level}", given == answer)
            self.columns[header] = given
        storeys = self.random.randint(2, 8, self.count) + 7 * (np.asarray(self.columns["Gebäudeart"]) == "Hochhaus")
        lift, floor = self._some(np.where(storeys < 5, 0.2, 0.8)), self.random.random_sample(self.count)
        self._priced("aufzug_niedrig", lift & (storeys < 5))
        flags = {header: (name, self._some(share)) for header, (name, share) in _FLAGS.items()}
        flags |= {"Parkett": ("parkett", floor < 0.25), "Einfacher Boden": ("boden_einfach", floor > 0.85)}
        for header, (name, present) in (flags | {"Aufzug": ("", lift)}).items():
            self._priced(name, present)
            self.columns[header] = np.where(present, "ja", "nein")
        readiness = self.random.beta(1, 2.5, self.count)
        done = {header: self._some(readiness) for header in _RENOVATIONS}
        self._priced("modernisiert", np.sum(list(done.values()), axis=0) >= 3)
        self.columns |= {"Geschosse": storeys} | {header: np.where(ticks, "x", "") for header, ticks in done.items()}

    def _tenancies(self) -> None:
        age = np.minimum(self.random.exponential(95, self.count), 480).astype(int)  # months
        changed = (age > 15) & self._some(np.where(age > 72, 0.85, 0.4))
        since_change = (self.random.random_sample(self.count) * np.minimum(age - 12, 84)).astype(int)
        start, change = (
            pd.DatetimeIndex(np.datetime64(REFERENCE_DATE, "M") - months).strftime("%d.%m.%Y")
            for months in (age, since_change)
        )
        uses = ["Wohnung", "Wohnheim", "Möbliert auf Zeit", "Dienstwohnung"]
        self.columns |= {
            "Mietbeginn": start,
            "Letzte Mietänderung": np.where(changed, change, ""),
            "Preisbindung": np.where(self._some(0.05), "ja", "nein"),
            "Nutzung": self.random.choice(uses, self.count, p=[0.965, 0.012, 0.013, 0.01]),
        }

    def _payments(self) -> None:
        net = (self.rent + self.random.normal(0, truth.scatter(self.area))) * self.area
        net *= np.where(np.asarray(self.columns["Preisbindung"]) == "ja", 0.65, 1)
        costs = (self.area * self.random.uniform(1.6, 2.8, self.count)).round(2)
        inclusive, parking = self._some(0.2), self._some(0.15) * self.random.choice([30, 45, 60], self.count)
        paid = net + inclusive * costs + parking
        costs[inclusive & self._some(0.01)] *= 12  # the year's costs in place of the month's
        self.columns |= {
            "Miete": _german(paid, " €"),
            "Mietart": np.where(inclusive, "Bruttokaltmiete", "Nettokaltmiete"),
            "Betriebskosten": _german(costs, " €"),
            "Stellplatzmiete": np.where(parking > 0, _german(parking, " €"), ""),
            "Bemerkung": np.where(self._some(0.02), "Rückfrage erbeten; abends erreichbar", ""),
        }

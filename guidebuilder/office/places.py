"""Where the office can speak, with the German heading for each place."""

# What only the office can know. The checklist shows each that applies as declared or missing.
DECLARATIONS = {
    "dwellings": "Wohnungsarten",
    "survey": "Erhebung",
    "frame": "Grundgesamtheit",
    "secondary-data": "Sekundärdaten",
    "nonresponse": "Antwortausfälle",
    "six-years": "Sechsjahresfrist",
    "price-bound": "Preisbindung",
    "special-lets": "Besondere Mietverhältnisse",
    "duplicates": "Doppelantworten",
    "outliers": "Ausreißer",
    "inclusion": "Auswahlchancen",
    "shares": "Strukturvergleich",
    "double-counting": "Doppelberücksichtigung",
    "placement": "Spanneneinordnung",
    "zoning": "Lageeinteilung",
    "zone-map": "Lagekarte",
    "location-surcharges": "Lagezuschläge",
    "personal-data": "Personenbezogene Daten",
    "deletion": "Löschung",
    "online": "Veröffentlichung",
}

CHAPTERS = {
    "legal": "Rechtsgrundlagen",
    "sampling": "Stichprobe",
    "cleaning": "Bereinigung",
    "weights": "Gewichtung",
    "model": "Modell",
    "effects": "Merkmale",
    "fit": "Güte",
    "tables": "Tabellen",
    "spans": "Spannen",
    "location": "Wohnlagen",
    "challengers": "Vergleich",
    "robustness": "Robustheit",
    "sensitivity": "Sensitivität",
    "limits": "Grenzen",
}

PLACES = {"foreword": "Vorwort", "advice": "Auskunft"} | DECLARATIONS | CHAPTERS

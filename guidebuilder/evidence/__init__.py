"""What the justification reports, as data. Nothing here rests on fewer than five flats."""

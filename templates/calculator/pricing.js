/** Prices a flat as guide/pricing.py and guide/arithmetic.py do. The tests hold the two to the same cent. */

const total = (amounts) => amounts.reduce((sum, amount) => sum.plus(amount), Dec.of("0"));

function applied(unit, amount, rent, of) {
  if (unit === "percent") return rent.plus(amount.percentOf(of));
  return unit === "euro" ? rent.plus(amount) : unit === "factor" ? rent.times(amount) : amount;
}

/** Looks a flat up in a table. Its `amount` is null where the guide prints none. */
function reader(guide, read) {
  const features = new Map([...read].map(([name, { question, answer }]) => [name, { label: question.label, answer }]));
  for (const { name, label, points } of guide.tallies) {
    const answer = total(points.filter(([flag]) => read.get(flag).answer === "yes").map(([, point]) => Dec.of(point)));
    features.set(name, { label, answer, score: answer.text() });
  }
  return (table) => {
    let cell = 0;
    const parts = table.axes.map((axis) => {
      const { label, answer, score } = features.get(axis.feature);
      const at = position(axis, answer);
      cell = cell * axis.labels.length + at;
      return `${label}: ${score ?? axis.labels[at]}`;
    });
    return {
      label: [table.title, table.names[cell] || parts.join("; ")].filter(Boolean).join(" – ") || guide.words.all_flats,
      source: table.source,
      unit: table.unit,
      amount: table.values[cell] === null ? null : Dec.of(table.values[cell]),
      thin: table.thin.includes(cell),
    };
  };
}

/** A line without `carried` only counts towards the next line that is a `sum`. */
function lines(guide, base, surcharges) {
  const { at, mode, factor_decimals: factorDecimals } = guide.rounding;
  const runs = [];
  for (const entry of surcharges) {
    if (runs.at(-1)?.[0].unit === entry.unit) runs.at(-1).push(entry);
    else runs.push([entry]);
  }
  let rent = base.amount;
  const result = [{ ...base, carried: rent }];
  for (let run of runs) {
    const { unit } = run[0];
    const of = guide.percent_of === "base" ? base.amount : rent;
    if (at === "sum" && unit !== "euro") {
      result.push(...run);
      const amounts = run.map((entry) => entry.amount);
      let amount = unit === "percent" ? total(amounts) : amounts.reduce((a, b) => a.times(b));
      if (unit === "factor" && factorDecimals) amount = amount.rounded(factorDecimals, mode);
      run = [{ sum: true, label: guide.words[unit], unit, amount }];
    }
    for (const entry of run) {
      const reached = applied(unit, entry.amount, rent, of);
      if (at === "end") rent = reached;
      else rent = unit === "factor" ? reached.rounded(2, mode) : rent.plus(reached.minus(rent).rounded(2, mode));
      result.push({ ...entry, of: unit === "percent" && of, carried: rent });
    }
  }
  return result;
}

/** Either the `problems` that stand in the way, or the rent with all that leads to it. */
function assess(guide, typed) {
  const { read, problems } = readAnswers(guide, typed);
  if (problems.length) return { problems };
  const groups = [[guide.base], guide.surcharges, guide.placement, guide.span.ends];
  const entries = groups.map((tables) => tables.map(reader(guide, read)));
  const unprinted = entries.flat().find((entry) => !entry.amount);
  if (unprinted) return { problems: [{ problem: "unprinted", label: unprinted.label }] };

  const [[base], surcharges, shares, span] = entries;
  const cents = (amount) => amount.rounded(2, guide.rounding.mode);
  const steps = lines(guide, base, surcharges);
  const middle = cents(steps.at(-1).carried);
  const ends = span.map((end) => {
    const moves = end.unit === "rent" && !guide.span.fixed;
    const reached = moves ? lines(guide, end, surcharges).at(-1).carried : applied(end.unit, end.amount, middle, middle);
    return { ...end, of: end.unit === "percent" && middle, carried: cents(reached) };
  });
  const [lower, upper] = ends.map((end) => end.carried);
  if ([base.amount, middle, lower].some((amount) => amount.sign <= 0)) return { problems: [{ problem: "unusable" }] };

  const share = total(shares.map((entry) => entry.amount));
  const of = share.sign < 0 ? middle.minus(lower) : upper.minus(middle);
  const rent = middle.plus(cents(share.percentOf(of)));
  const placed = { sum: true, label: guide.words.placement, unit: "percent", amount: share, of, carried: rent };
  const area = read.get(guide.area).given;
  return {
    problems,
    read,
    steps,
    middle,
    ends,
    placement: shares.length ? [...shares, placed] : [],
    area,
    perM2: [rent, lower, upper],
    monthly: [rent, lower, upper].map((amount) => cents(amount.times(area))),
    thin: entries.flat().some((entry) => entry.thin),
  };
}

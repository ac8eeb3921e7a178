/** The form and its result. The guide's texts and the answers reach the page only as text, never as markup. */

const byId = (id) => document.getElementById(id);
const guide = JSON.parse(byId("guide").textContent);
const { words } = guide;
const form = byId("form");
const SHOWN_DECIMALS = 6;

const say = (key, values) => words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const plain = (amount) => amount.text(0, words.point);
const euros = (amount) => amount.text(2, words.point, words.group);
const idOf = (question) => `q${guide.questions.indexOf(question)}`;
const inputsOf = (question) => [...document.getElementsByName(idOf(question))];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** A long product is cut off, and dots say so. */
function shortened(amount, decimals) {
  const cut = amount.rounded(SHOWN_DECIMALS, "down");
  return cut.compare(amount) ? `${cut.text(SHOWN_DECIMALS, words.point)}…` : cut.text(decimals, words.point);
}

function entryText({ amount, unit, thin }) {
  const before = unit === "factor" ? "×\u00a0" : unit !== "rent" && amount.sign > 0 ? "+" : "";
  return before + shortened(amount, guide.decimals[unit]) + (unit === "percent" ? "\u00a0%" : "") + (thin ? "*" : "");
}

function row(head, note, cells, className = "") {
  const header = element("th", { scope: "row" }, head, note && element("small", {}, note));
  return element("tr", { className }, header, ...cells.map((text) => element("td", {}, text)));
}

function lineRow(line, head = line.label, detail = "") {
  const of = line.of && say("percent_of", { amount: shortened(line.of, 2) });
  const note = [of, detail, line.source].filter(Boolean).join(" · ");
  return row(head, note, [entryText(line), line.carried && shortened(line.carried, 2)]);
}

function showResult({ read, steps, middle, ends, placement, area, perM2, monthly, thin }) {
  ["rent", "lower", "upper"].forEach((name, at) => {
    byId(name).textContent = euros(perM2[at]);
    byId(`monthly-${name}`).textContent = euros(monthly[at]);
  });
  byId("area").textContent = plain(area);
  byId("thin").hidden = !thin;
  const [base, ...surcharges] = steps;
  const matters = (line) => line.sum || line.thin || line.amount.compare(Dec.of(line.unit === "factor" ? "1" : "0"));
  byId("omitted").hidden = surcharges.every(matters);
  const group = ({ label }) => ([base.label, words.all_flats].includes(label) ? "" : label);
  const product = `${euros(perM2[0])}\u00a0€/m² × ${plain(area)}\u00a0m²`;
  byId("steps").replaceChildren(
    lineRow(base, words.base_rent, base.label),
    ...surcharges.filter(matters).map((line) => lineRow(line)),
    row(words[placement.length ? "middle" : "rent"], "", ["", euros(middle)], "total"),
    ...ends.map((end, at) => lineRow(end, words[at ? "upper" : "lower"], group(end))),
    ...placement.map((line) => lineRow(line)),
    ...(placement.length ? [row(words.rent, "", ["", euros(perM2[0])], "total")] : []),
    row(words.monthly, product, ["", `${euros(monthly[0])}\u00a0€`], "total"),
  );
  const answerRow = ({ question, given }) => {
    const chosen = inputsOf(question).find((input) => input.checked);
    const text = chosen ? chosen.labels[0].textContent : `${plain(given)}\u00a0${question.unit}`;
    return element("div", {}, element("dt", {}, question.label), element("dd", {}, text.trim()));
  };
  byId("answers").replaceChildren(...[...read.values()].map(answerRow));
  reveal("result");
}

function problemText({ problem, question, questions = [], numbers = [], label }) {
  const key = problem === "missing" || problem === "unreadable" ? `${problem}_${question.kind}` : problem;
  const [first, second] = numbers.map((number) => plain(number));
  const names = questions.map((other) => say("quoted", { text: other.label })).join(", ");
  return say(key, { first, second, names, label, covered: question?.limits?.labels[0] });
}

function mark(question, text) {
  byId(`${idOf(question)}-problem`).textContent = text;
  for (const input of inputsOf(question)) input.setAttribute("aria-invalid", Boolean(text));
}

function showProblems(problems) {
  const items = problems.map((problem) => {
    const [text, { question }] = [problemText(problem), problem];
    if (!question) return element("li", {}, text);
    for (const concerned of problem.questions ?? [question]) mark(concerned, text);
    const onclick = (event) => {
      event.preventDefault();
      byId(idOf(question)).scrollIntoView();
      const inputs = inputsOf(question);
      (inputs.find((input) => input.checked) ?? inputs[0]).focus();
    };
    return element("li", {}, element("a", { href: `#${idOf(question)}`, onclick }, question.label), `: ${text}`);
  });
  const final = problems.every(({ problem }) => ["outside", "unprinted", "unusable"].includes(problem));
  byId("refusal-heading").textContent = words[final ? "no_value" : "check"];
  byId("problems").replaceChildren(...items);
  reveal("refusal");
}

function reveal(shown) {
  for (const id of ["result", "refusal"]) byId(id).hidden = id !== shown;
  byId("waiting").hidden = Boolean(shown);
  if (!shown) return;
  byId(`${shown}-heading`).focus({ preventScroll: true });
  byId(shown).scrollIntoView();
}

function clearMarks() {
  for (const question of guide.questions) mark(question, "");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  clearMarks();
  const fields = new FormData(form);
  const result = assess(guide, new Map(guide.questions.map((q) => [q.name, fields.get(idOf(q)) ?? ""])));
  if (result.problems.length) showProblems(result.problems);
  else showResult(result);
});

// A result never stands beside answers that it was not computed from.
form.addEventListener("input", ({ target }) => {
  mark(guide.questions.find((question) => idOf(question) === target.name), "");
  if (!byId("result").hidden) reveal(null);
});

form.addEventListener("reset", () => {
  clearMarks();
  reveal(null);
});

for (const button of form.querySelectorAll(".rest button")) {
  button.addEventListener("click", () => {
    const open = [...button.closest("section").querySelectorAll(".flag:not(:has(:checked)) [value=no]")];
    for (const input of open) input.click();
    button.nextElementSibling.textContent = say("rest_done", { count: open.length });
  });
}

byId("print").addEventListener("click", () => print());

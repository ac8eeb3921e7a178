/** Reads the form as guide/questions.py and guide/answers.py read a command line. */

const fold = (text) =>
  text.normalize("NFC").toUpperCase().toLowerCase().split(/[^\S\ufeff]|[\x1c-\x1f\x85]/).filter(Boolean).join(" ");

/** The different numbers that a typed text can mean, in ascending order. */
function readings(guide, question, text) {
  const bare = text.length > guide.longestNumber ? "" : fold(text).replace(new RegExp(question.unitPattern, "i"), "");
  const rewritten = (plain, [pattern, replacement]) => plain.replace(new RegExp(pattern, "g"), replacement);
  return guide.spellings
    .filter(([pattern]) => new RegExp(`^(?:${pattern})$`).test(bare))
    .map(([, rewrites]) => Dec.of(rewrites.reduce(rewritten, bare)))
    .sort((a, b) => a.compare(b))
    .filter((number, at, all) => !at || number.compare(all[0]));
}

/** An answer's position on an axis, or −1 outside it. */
function position(axis, answer) {
  if (axis.answers) return axis.answers.indexOf(answer);
  const beyond = (edge, side) => answer.compare(Dec.of(edge)) * side >= (axis.strict.includes(edge) ? 1 : 0);
  return beyond(axis.end, -1) ? axis.starts.filter((start) => beyond(start, 1)).length - 1 : -1;
}

function readAnswer(guide, question, text) {
  if (!fold(text)) return { problem: "missing" };
  if (question.kind === "flag" || question.kind === "category") return { given: text, answer: text };
  const numbers = readings(guide, question, text);
  const [given] = numbers;
  if (numbers.length > 1) return { problem: "ambiguous", numbers };
  if (!given || (question.kind === "count" && given.compare(given.rounded(0)))) return { problem: "unreadable" };
  const answer = question.decimals === null ? given : given.rounded(question.decimals, question.rounding);
  const { limits } = question;
  if (!limits || position(limits, answer) >= 0) return { given, answer };
  const [start, thousand] = [Dec.of(limits.starts[0]), Dec.of("1000")];
  if (question.kind === "year" && answer.compare(thousand) < 0 && start.compare(thousand) >= 0) return { problem: "unreadable" };
  const open = answer.compare(start) <= 0 ? limits.open_start : limits.open_end;
  return { problem: open ? "implausible" : "outside" };
}

/** `typed` maps each question's name to the text of its field. */
function readAnswers(guide, typed) {
  const read = new Map(guide.questions.map((q) => [q.name, { question: q, ...readAnswer(guide, q, typed.get(q.name)) }]));
  const problems = [...read.values()].filter((entry) => entry.problem);
  for (const group of guide.exclusive) {
    const both = group.map((name) => read.get(name)).filter((entry) => entry.answer === "yes");
    const questions = both.map((entry) => entry.question);
    if (both.length > 1) problems.push({ problem: "exclusive", question: questions[0], questions });
  }
  return { read, problems };
}

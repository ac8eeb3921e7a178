"""A derived value or an exclusion in the documents' language, with labels in place of column names."""

import ast

from markupsafe import Markup

from guidebuilder.expressions import parse
from guidebuilder.report.formats import Formats
from guidebuilder.report.wording import wording
from guidebuilder.spelling import code, level_index
from guidebuilder.study import Study

_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "−", ast.Mult: "×", ast.Div: "÷"}
# What binds more loosely than its surroundings gets brackets. "and" and "or" always do within each other.
_BINDING: dict[type, int] = {ast.Call: 0, ast.IfExp: 0, ast.BoolOp: 1, ast.Compare: 2, ast.Add: 3, ast.Sub: 3}
_BINDING |= {ast.Mult: 4, ast.Div: 4, ast.Not: 2, ast.USub: 5}
_TIGHTEST = 9


def rule_in_words(study: Study, rule: str, name: str = "") -> Markup:
    """`name` is the value that the rule defines."""
    return _Reader(study).say(parse(rule), of=ast.Name(name))


class _Reader:
    def __init__(self, study: Study) -> None:
        self._study, self._formats = study, Formats(study.guide.language)
        self._words = wording(study.guide.language)["rules"]

    def say(self, tree: ast.expr, within: int = -1, of: ast.expr | None = None) -> Markup:
        """`of` is what a constant is an answer to."""
        binding = _BINDING.get(type(tree.op if isinstance(tree, ast.BinOp | ast.UnaryOp) else tree), _TIGHTEST)
        words = self._bare(tree, binding, of)
        return Markup("({})").format(words) if binding <= within else words

    def _bare(self, tree: ast.expr, binding: int, of: ast.expr | None) -> Markup:
        match tree:
            case ast.Name("true" | "false" | "reference_date" as word):
                return self._phrase(word)
            case ast.Constant(bool() as answer):
                return self._phrase(str(answer).lower())
            case ast.Name(name):
                return Markup("<i>{}</i>").format(self._study.label(name))
            case ast.Constant(value):
                return self._constant(value, self._study.levels(of.id) if isinstance(of, ast.Name) else {})
            case ast.UnaryOp(operator, operand):
                return self._phrase(type(operator).__name__, self.say(operand, binding))
            case ast.BinOp(left, operator, right):
                sides = self.say(left, binding - 1), self.say(right, binding)
                return Markup(f" {_SIGNS[type(operator)]} ").join(sides)
            case ast.BoolOp(junction, operands):
                return self._phrase(type(junction).__name__).join(self.say(part, binding) for part in operands)
            case ast.Compare(first, relations, others):
                return self._phrase("And").join(
                    self._phrase(type(relation).__name__, self.say(a, binding, b), self.say(b, binding, a))
                    for relation, a, b in zip(relations, [first, *others], others, strict=False)
                )
            case ast.IfExp(condition, then, otherwise):
                return self._phrase(
                    "if", self.say(condition, binding), self.say(then, binding, of), self.say(otherwise, of=of)
                )
            case ast.List(options) | ast.Tuple(options):
                listed = self._phrase("Or").join(self.say(option, 1, of) for option in options)
                return Markup("({})").format(listed) if options[1:] else listed
            case ast.Dict(old, new):
                pairs = zip(filter(None, old), new, strict=True)
                return Markup("; ").join(self._phrase("becomes", self.say(a), self.say(b, of=of)) for a, b in pairs)
        assert isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)  # noqa: PT018
        first_one, *rest = (
            self.say(argument, 1, of if isinstance(argument, ast.Dict) else None) for argument in tree.args
        )
        return self._phrase(tree.func.id, first_one, Markup("; ").join(rest), Markup("; ").join([first_one, *rest]))

    def _constant(self, value: object, levels: dict[str, str]) -> Markup:
        if key := level_index(levels).get(code(str(value))):
            return self._phrase("text", levels[key])
        return Markup(self._formats.plain(value)) if isinstance(value, int | float) else self._phrase("text", value)

    def _phrase(self, key: str, *parts: object) -> Markup:
        return Markup(self._words[key]).format(*parts)

"""The language of derived values and rules: from text to a typed tree.

Python's parser reads the syntax and nothing is ever executed. Only the operations listed here are let
through; none of them loops, so a rule takes time in proportion to its length.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from guidebuilder.errors import GuidebuilderError, quoted, suggestion
from guidebuilder.spelling import FLAG_WORDS, THOUSANDS_POINT, code

Type = Literal["number", "flag", "date", "text", "key"]

MAX_LENGTH = 5000
MAX_DEPTH = 60
EPOCH = date(1970, 1, 1)
RESERVED = ("true", "false", "reference_date")

_NOUNS = {"number": "a number", "flag": "yes or no", "date": "a date", "text": "text"}
_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}


@dataclass(frozen=True)
class Signature:
    """`None` stands for any type, the same one throughout. With `repeats`, so does the last argument."""

    result: Type | None
    arguments: tuple[Type | None, ...]
    repeats: bool = False


FUNCTIONS = {
    "abs": Signature("number", ("number",)),
    "at_least": Signature("flag", ("number", "flag"), repeats=True),
    "count": Signature("number", ("flag",), repeats=True),
    "default": Signature(None, (None, None)),
    "floor": Signature("number", ("number",)),
    "max": Signature(None, (None, None), repeats=True),
    "min": Signature(None, (None, None), repeats=True),
    "missing": Signature("flag", (None,)),
    "recode": Signature("text", ("text", "text")),
    "round": Signature("number", ("number", "number")),
    "year": Signature("number", ("date",)),
    "years_between": Signature("number", ("date", "date")),
}


@dataclass(frozen=True)
class Node:
    """An operation on `operands`; or, for "name" and "literal", a `value`. Dates count days since EPOCH."""

    operation: str
    type: Type
    operands: tuple["Node", ...] = ()
    value: str | float = 0.0

    @property
    def names(self) -> list[str]:
        own = [str(self.value)] if self.operation == "name" else []
        return own + [name for operand in self.operands for name in operand.names]


def parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise GuidebuilderError(f"is longer than {MAX_LENGTH} characters. Split it into derived values.")
    too_deep = GuidebuilderError(f"is nested more than {MAX_DEPTH} deep. Split it into derived values.")
    if "\\" in text:
        raise GuidebuilderError("cannot contain a backslash.")
    if thousands := re.search(THOUSANDS_POINT, re.sub(r"([\"']).*?\1", "", text)):
        raise GuidebuilderError(f"has {thousands[0]}. Write thousands without a point, and decimals without a final 0.")
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError):
        raise GuidebuilderError(
            f"{quoted(text)} is not a valid expression. Compare with ==, combine with and, or, not, write "
            "decimals with a point, and give a column with an unusual header a plain name under [columns]."
        ) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return tree


def names_in(tree: ast.expr) -> list[str]:
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called)
    return [name for name in dict.fromkeys(names) if name not in RESERVED]


class Typer:
    """Types expressions. It notes how names of unknown type are used, and what text each is compared with."""

    def __init__(self, types: Mapping[str, Type], levels: Mapping[str, Mapping[str, str]], today: date) -> None:
        self.types = dict(types)
        self.levels = levels
        self.reference_date = today
        self.uses: dict[str, set[Type]] = defaultdict(set)
        self.mentions: dict[str, set[str]] = defaultdict(set)

    def typed(self, tree: ast.expr, want: Type | None) -> Node:
        node = self._node(tree, want)
        if want is None or want == node.type or (want, node.type) == ("number", "flag"):
            return node
        if want == "text" and node.type in ("number", "flag"):
            return Node("as_text", "text", (node,))
        raise GuidebuilderError(
            f"has {quoted(ast.unparse(tree))}, which is {_NOUNS[node.type]}, where {_NOUNS[want]} is needed."
        )

    def _node(self, tree: ast.expr, want: Type | None) -> Node:
        match tree:
            case ast.Constant(str() | int() | float() as value):
                return _literal(value, want or self._guess([tree], None))
            case ast.Name("true" | "false" as word):
                return _literal(word == "true", want or "flag")
            case ast.Name("reference_date"):
                return Node("literal", "date", value=(self.reference_date - EPOCH).days)
            case ast.Name(name):
                return self._name(name, want)
            case ast.UnaryOp(ast.Not(), operand):
                return self._apply("not", "flag", [operand], "flag")
            case ast.UnaryOp(ast.USub(), operand):
                return self._apply("-", "number", [ast.Constant(0), operand], "number")
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self._apply(_ARITHMETIC[type(operator)], "number", [left, right], "number")
            case ast.BoolOp(junction, operands):
                return self._apply("and" if isinstance(junction, ast.And) else "or", "flag", operands, "flag")
            case ast.Compare(first, relations, others) if all(type(r) in _COMPARISONS for r in relations):
                pairs = zip([first, *others], relations, others, strict=False)
                if len(relations) > 1 and any(isinstance(part, ast.Compare) for o in others for part in ast.walk(o)):
                    raise GuidebuilderError("has a comparison inside a chain of them. Join them with and.")
                tests = (self._compare(a, _COMPARISONS[type(relation)], b) for a, relation, b in pairs)
                return Node("and", "flag", tuple(tests))
            case ast.IfExp(condition, then, otherwise):
                kind = self._guess([then, otherwise], want)
                branches = (self.typed(then, kind), self.typed(otherwise, kind))
                return Node("if", kind, (self.typed(condition, "flag"), *branches))
            case ast.Call(ast.Name(function), arguments, []):
                return self._call(function, arguments, want)
            case ast.Tuple([_, _, *_]):
                raise GuidebuilderError("has a comma outside a list. Write decimals with a point: 7.5.")
        raise GuidebuilderError(f"has {quoted(ast.unparse(tree))}, which the language of rules does not have.")

    def _name(self, name: str, want: Type | None) -> Node:
        if name not in self.types and want:
            self.uses[name].add(want)
        if self.types.get(name) == "key":
            raise GuidebuilderError(
                f"uses {name}, an identifier. The study is archived and identifiers are not, so rules cannot "
                "use them. Name single rows under [[decisions]]."
            )
        return Node("name", self.types.get(name) or want or "text", value=name)

    def _apply(self, operation: str, result: Type, operands: Sequence[ast.expr], kind: Type) -> Node:
        return Node(operation, result, tuple(self.typed(operand, kind) for operand in operands))

    def _compare(self, left: ast.expr, relation: str, right: ast.expr) -> Node:
        others = [right]
        if relation.endswith("in"):
            if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                raise GuidebuilderError('needs a list after "in", such as ["a", "b"].')
            others = right.elts
        kind = self._guess([left, *others], None)
        if kind == "text" and relation[0] in "<>":
            raise GuidebuilderError(f'uses {relation} on text. List the answers: x in ["a", "b"].')
        operands = self._with_levels([self.typed(operand, kind) for operand in (left, *others)])
        test = Node(relation if relation[0] in "<>" else "in", "flag", operands)
        return Node("not", "flag", (test,)) if relation in ("!=", "not in") else test

    def _with_levels(self, operands: Sequence[Node]) -> tuple[Node, ...]:
        """Let text beside a category name one of its levels by label, too."""
        subject = next((node for node in operands if node.operation != "literal"), operands[0])
        while subject.operation == "default":
            subject = subject.operands[0]
        if (subject.operation, subject.type) != ("name", "text"):
            return tuple(operands)
        name, resolved = str(subject.value), []
        for node in operands:
            if node.operation == "literal":
                word = code(self.levels.get(name, {}).get(str(node.value), str(node.value)))
                self.mentions[name].add(word)
                node = Node("literal", "text", value=word)
            resolved.append(node)
        return tuple(resolved)

    def _call(self, function: str, arguments: list[ast.expr], want: Type | None) -> Node:
        if (signature := FUNCTIONS.get(function)) is None:
            raise GuidebuilderError(f"calls {function}, which is no function. {suggestion(function, FUNCTIONS)}")
        surplus = len(arguments) - len(signature.arguments)
        if surplus < 0 or (surplus and not signature.repeats):
            least = "at least " * signature.repeats
            raise GuidebuilderError(f"calls {function}, which takes {least}{len(signature.arguments)} values.")
        if function == "recode":
            return self._recode(*arguments)
        if function == "missing":
            return Node(function, "flag", (self.typed(arguments[0], None),))
        shared = self._guess(arguments, want)
        if shared == "text" and function in ("min", "max"):
            shared = "number"
        kinds = signature.arguments + signature.arguments[-1:] * surplus
        operands = [self.typed(tree, kind or shared) for tree, kind in zip(arguments, kinds, strict=True)]
        return Node(function, signature.result or shared, tuple(operands))

    def _recode(self, subject: ast.expr, table: ast.expr) -> Node:
        if not isinstance(table, ast.Dict) or not all(isinstance(key, ast.Constant) for key in table.keys):
            raise GuidebuilderError('needs pairs in recode, such as recode(x, {"old": "new"}).')
        olds = self._with_levels([self.typed(tree, "text") for tree in (subject, *filter(None, table.keys))])
        if len({old.value for old in olds[1:]}) < len(table.keys):
            raise GuidebuilderError("lists an answer twice in recode.")
        return Node("recode", "text", (*olds, *(self.typed(new, "text") for new in table.values)))

    def _guess(self, trees: Sequence[ast.expr], want: Type | None) -> Type:
        """The one type for values that stand side by side: that of the variables, else of the context."""
        leaves = [leaf for tree in trees for leaf in _alternatives(tree)]
        known = {self._known(leaf) for leaf in leaves}
        written = {_written_type(leaf.value) for leaf in leaves if isinstance(leaf, ast.Constant)}
        if "flag" in known and any(
            isinstance(v, ast.Constant) and code(str(v.value)) not in FLAG_WORDS for v in leaves
        ):
            known |= written
        order: tuple[Type, ...] = ("date", "text", "number", "flag")
        return next((kind for found in (known, {want}, written) for kind in order if kind in found), "number")

    def _known(self, tree: ast.expr) -> Type | None:
        match tree:
            case ast.Name("true" | "false") | ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                return "flag"
            case ast.Name(name):
                return "date" if name == "reference_date" else self.types.get(name)
            case ast.Call(ast.Name(function)) if function in FUNCTIONS:
                return FUNCTIONS[function].result
        return None if isinstance(tree, ast.Constant) else "number"


def _alternatives(tree: ast.expr) -> list[ast.expr]:
    """The parts of an expression that have its own type."""
    match tree:
        case ast.IfExp(_, then, otherwise):
            return _alternatives(then) + _alternatives(otherwise)
        case ast.Call(ast.Name("default" | "min" | "max"), arguments):
            return [leaf for argument in arguments for leaf in _alternatives(argument)]
        case ast.UnaryOp(ast.USub(), ast.Constant() as number):
            return [number]
    return [tree]


def _written_type(value: object) -> Type:
    if not isinstance(value, str):
        return "flag" if isinstance(value, bool) else "number"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return "date"
    return "flag" if code(value) in ("ja", "nein", "yes", "no") else "text"


def _literal(value: str | float, kind: Type) -> Node:
    text = code(str(int(value) if isinstance(value, bool) else value))
    try:
        if kind == "text":
            return Node("literal", kind, value=text)
        if kind == "flag":
            return Node("literal", kind, value=float(FLAG_WORDS[text]))
        if kind == "date":
            return Node("literal", kind, value=(date.fromisoformat(text) - EPOCH).days)
        if not isinstance(value, str) and abs(value) < 1e15:
            return Node("literal", kind, value=float(value))
    except (KeyError, ValueError):
        pass
    example = ', such as "2026-05-01",' if kind == "date" else ""
    raise GuidebuilderError(f"has {quoted(value)} where {_NOUNS[kind]}{example} is needed.")

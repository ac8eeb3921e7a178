"""The commands and their arguments. Each imports what it needs, so that the others start quickly."""

import typer

from guidebuilder.cli.commands import auditing, disclosing, drafting, editions, guides, pricing, publishing

app = typer.Typer(
    help="From a rent survey to a signed rental guide (Mietspiegel) that anyone can re-check.",
    epilog="Exit status: 0 done, 1 verification did not pass, 2 unusable input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    publishing.demo,
    drafting.init,
    drafting.check,
    drafting.fit,
    drafting.benchmark,
    publishing.build,
    publishing.sign,
    auditing.verify,
    disclosing.export,
    pricing.assess,
    guides.tables,
    guides.calculator,
    editions.update,
    editions.compare,
):
    app.command()(command)

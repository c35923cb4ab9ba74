"""The commands on files, each with its arguments and its help."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from tinygbm_lab.commands.shared_options import (
    FILE_HELP,
    add_csv_output,
    add_output,
    add_reading_options,
    add_saved_model,
    add_saved_target,
    add_table_options,
    at_least,
    chance,
    coverage,
    names,
)

Commands: TypeAlias = "argparse._SubParsersAction[Any]"  # what `add_subparsers` returns

# The keys of `models.MODELS`, written out because importing the models would make --help slow.
MODEL_NAMES = (
    "deepgbm, gbdt, gbcent, gbdt+catnn, gbdt2nn, deepfm, linear, fm, wide_deep, pnn, cat_e, "
    "cat_nt, gbdt_oh, gbdt_ce, fm_s, fm_d, svdfeature_s, svdfeature_d"
)


def add_file_commands(commands: Commands) -> None:
    _add_train(commands)
    _add_predict(commands)
    _add_update(commands)
    _add_evaluate(commands)
    _add_explain(commands)
    _add_recommend(commands)
    _add_compare(commands)


def _add_command(
    commands: Commands, name: str, module: str, summary: str, example: str
) -> argparse.ArgumentParser:
    """Add a command that calls the function `name` of `module`, which is imported only then."""

    def run(options: argparse.Namespace) -> int:
        function = getattr(import_module(f"{__package__}.{module}"), name)
        function(options)
        return 0

    sentence = f"{summary[0].upper()}{summary[1:]}."
    epilog = f"example: tinygbm {name} {example}"
    parser = commands.add_parser(name, help=summary, description=sentence, epilog=epilog)
    parser.set_defaults(run=run)
    return parser


def _add_train(commands: Commands) -> None:
    summary = "fit a model and save it"
    example = "sales.csv --target price -o sales.tgbm"
    parser = _add_command(commands, "train", module="train", summary=summary, example=example)
    add_table_options(parser)
    add_reading_options(parser)
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    add_output(parser, "MODEL", "where to save the model", required=True)
    parser.add_argument(
        "--model",
        metavar="NAME",
        help=f"by default the first, or gbcent with --user: {MODEL_NAMES}",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the model"
    )
    parser.add_argument(
        "--sample",
        type=at_least(100),
        metavar="ROWS",
        help="for files larger than memory: fit on this many random rows, "
        "then stream the rest through the model",
    )


def _add_predict(commands: Commands) -> None:
    summary = "write a prediction for each row"
    example = "sales.tgbm new.csv --keep id -o out.csv"
    parser = _add_command(commands, "predict", module="use", summary=summary, example=example)
    add_saved_model(parser)
    add_reading_options(parser)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_csv_output(parser, keep_help="columns to copy to the output")
    parser.add_argument(
        "--threshold",
        type=chance,
        metavar="P",
        help="of two classes, predict the positive one if its probability is at least this",
    )
    parser.add_argument(
        "--interval",
        type=coverage,
        nargs="?",
        const=0.8,
        metavar="P",
        help="for a number, add the columns low and high, which hold it with this chance (0.8)",
    )
    _add_positive(parser)


def _add_positive(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--positive", metavar="CLASS", help="of two classes, the one to flag (the second, sorted)"
    )


def _add_update(commands: Commands) -> None:
    summary = "let a model learn new rows"
    example = "sales.tgbm march.csv"
    parser = _add_command(commands, "update", module="use", summary=summary, example=example)
    add_saved_model(parser)
    add_saved_target(parser)
    add_reading_options(parser)
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    parser.add_argument(
        "--force", action="store_true", help="learn the rows even if they look broken"
    )
    add_output(parser, "MODEL", "by default the model is replaced")


def _add_evaluate(commands: Commands) -> None:
    summary = "score a model on rows whose targets are known"
    example = "sales.tgbm april.csv --json"
    parser = _add_command(commands, "evaluate", module="use", summary=summary, example=example)
    add_saved_model(parser)
    add_saved_target(parser)
    add_reading_options(parser)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--json", action="store_true", help="print JSON")
    _add_positive(parser)
    parser.add_argument(
        "-k", type=at_least(1), default=10, metavar="N", help="for a ranker: items to a user (10)"
    )


def _add_explain(commands: Commands) -> None:
    summary = "print and draw what matters to a model"
    example = "sales.tgbm april.csv"
    parser = _add_command(commands, "explain", module="explain", summary=summary, example=example)
    add_saved_model(parser)
    add_saved_target(parser)
    add_reading_options(parser)
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="rows to explain; the baselines need some"
    )
    parser.add_argument(
        "--tree",
        metavar="WHICH",
        help="show one tree: a GBDT's by number, GB-CENT's as COLUMN=VALUE",
    )
    parser.add_argument(
        "--rows", action="store_true", help="write the terms of each row's score as CSV instead"
    )
    parser.add_argument(
        "--keep", type=names, action="extend", default=[], metavar="A,B", help="columns to copy"
    )
    text = "a .png, .pdf or .svg file (tinygbm_explain.png). With --rows, a .csv or standard output"
    add_output(parser, "FILE", text)


def _add_recommend(commands: Commands) -> None:
    summary = "list each user's best items, with GB-CENT"
    example = "films.tgbm ratings.csv movies.csv --seen ratings.csv --keep title"
    parser = _add_command(
        commands, "recommend", module="recommend", summary=summary, example=example
    )
    add_saved_model(parser)
    add_reading_options(parser)
    parser.add_argument("users", metavar="USERS", help="a file of users, such as the ratings")
    parser.add_argument("items", metavar="ITEMS", help="a file of items")
    parser.add_argument(
        "-k", type=at_least(1), default=10, metavar="N", help="items to a user (%(default)s)"
    )
    parser.add_argument(
        "--seen", action="append", default=[], metavar="FILE", help="pairs to leave out; repeatable"
    )
    parser.add_argument(
        "--repeats", action="store_true", help="let a ranker list items that a user has clicked"
    )
    add_csv_output(parser, keep_help="columns of the items or the users to copy to the output")


def _add_compare(commands: Commands) -> None:
    summary = "run both papers' experiments on your table"
    example = "sales.csv --target price --time date --sample 50000"
    parser = _add_command(commands, "compare", module="compare", summary=summary, example=example)
    add_table_options(parser)
    add_reading_options(parser)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument(
        "--models",
        type=names,
        default="gbdt,deepfm,deepgbm,gbcent",
        metavar="A,B",
        help=f"(%(default)s) of: {MODEL_NAMES}",
    )
    parser.add_argument(
        "--seeds", type=at_least(1), default=3, metavar="N", help="fits of each model (%(default)s)"
    )
    parser.add_argument(
        "--sample", type=at_least(100), metavar="ROWS", help="use only this many random rows"
    )
    parser.add_argument(
        "--periods",
        type=at_least(2),
        default=6,
        metavar="N",
        help="with --time: the first half of the rows is one, "
        "and the others share the rest (%(default)s)",
    )
    add_output(parser, "FOLDER", "for the figures; by default the present one", default=Path())

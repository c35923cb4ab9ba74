"""The paper and the key, as pages to print. Each student's variant starts on a new sheet."""

import html
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from tinygbm_lab.course.exam.choosing import Variant
from tinygbm_lab.course.exam.question import POINTS, Choice, Kind, Question, Sum, show

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ max-width: 44em; margin: 1em auto; padding: 0 1em; font: 11pt/1.45 Georgia, serif; }}
article + article {{ break-before: page; }}
section {{ break-inside: avoid; }}
h1 {{ font-size: 1.5em; }}
h2 {{ font-size: 1.1em; margin-bottom: 0; }}
h2 small {{ font-weight: normal; float: right; }}
table {{ border-collapse: collapse; }}
th, td {{ border: 1px solid #888; padding: 0.15em 0.6em; text-align: center; font-weight: normal; }}
li {{ margin-bottom: 0.5em; }}
.option {{ display: inline-block; margin-right: 1.5em; }}
.room {{ height: 5em; }}
.working {{ border-left: 3px solid #888; padding-left: 0.7em; }}
@page {{ margin: 18mm; }}
</style>
{articles}
</html>
"""
RULES = (
    "You may use a calculator. Show your working, and give numbers to two decimals. "
    "Logs are natural, unless a base is given. In a choice, exactly one option is right."
)
MARKING = (
    f"Each part has {POINTS} points: one for the method or the reason, and one for the answer. "
    "Allow 0.01 for rounding. Where a part builds on an earlier answer that is rounded or wrong, "
    "give both points for the right method."
)
SUBSCRIPT = re.compile(r"(?<=\b[A-Za-z])_(?!out)([A-Za-z0-9]+)")  # as in G_L, but not d_out
MARKDOWN = MarkdownIt("zero").enable("table")


def paper(title: str, kinds: Sequence[Kind], variants: Sequence[Variant]) -> str:
    """It does not hold the seed, from which anyone could make the key."""
    return _page(title, RULES, kinds, variants, is_key=False)


def key(title: str, kinds: Sequence[Kind], variants: Sequence[Variant], seed: int) -> str:
    return _page(f"{title}: the key", f"{MARKING} The seed is {seed}.", kinds, variants, True)


def _page(
    title: str, rules: str, kinds: Sequence[Kind], variants: Sequence[Variant], is_key: bool
) -> str:
    articles = []
    for student, questions in variants:
        points = POINTS * sum(len(question.parts) for question in questions)
        lines = [f"<h1>{html.escape(title)}</h1>"]
        if student or not is_key:
            lines.append(f"<p>Name: <b><bdi>{html.escape(student) or '_' * 40}</bdi></b></p>")
        lines.append(f"<p>There are {points} points. {rules}</p>")
        for number, (kind, question) in enumerate(zip(kinds, questions, strict=True), start=1):
            lesson = f" (lesson {kind.lesson})" if is_key else ""
            lines.append(_section(f"{number}. {kind.title}{lesson}", question, is_key))
        articles.append("<article>\n{}\n</article>".format("\n".join(lines)))
    return PAGE.format(title=html.escape(title), articles="\n".join(articles))


def _section(heading: str, question: Question, is_key: bool) -> str:
    points = f"<small>{POINTS * len(question.parts)} points</small>"
    lines = [f"<section><h2>{html.escape(heading)} {points}</h2>"]
    lines.append(_with_subscripts(MARKDOWN.render(question.text)))
    lines.append('<ol type="a">')
    for part in question.parts:
        below = _working(part) if is_key else '<div class="room"></div>'
        lines.append(f"<li>{_text(part.ask)}{_options(part)}{below}</li>")
    return "\n".join([*lines, "</ol></section>"])


def _options(part: Sum | Choice) -> str:
    if isinstance(part, Sum):
        return ""
    return "<br>" + " ".join(f'<span class="option">☐ {_text(one)}</span>' for one in part.options)


def _working(part: Sum | Choice) -> str:
    if isinstance(part, Sum):
        is_exact = abs(part.answer - round(part.answer, 4)) < 1e-7
        result = f"{_text(part.arithmetic)} {'=' if is_exact else '≈'} <b>{show(part.answer)}</b>"
    else:
        [right] = [option for option, is_right in part.options.items() if is_right]
        result = f"<b>{_text(right)}</b>"
    return f'<div class="working">{_text(part.method)}<br>{result}</div>'


def _text(words: str) -> str:
    return _with_subscripts(html.escape(words))


def _with_subscripts(text: str) -> str:
    return SUBSCRIPT.sub(r"<sub>\1</sub>", text)

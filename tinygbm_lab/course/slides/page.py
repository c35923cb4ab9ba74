"""Slides as one web page, which holds its pictures and needs no network."""

import base64
import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert

from tinygbm_lab.course.slides.blocks import Block, markdown
from tinygbm_lab.course.slides.deck import Slide

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tinygbm: slides</title>
<style>
{style}</style>
<section><div class="screen"><h1>tinygbm</h1>
<p>→ and ← go through the steps, and ↓ and ↑ through the slides. Home comes back here.
N shows the speaker’s notes below the slide, and S shows them in a window of their own.
Printed, each slide has its notes.</p>
<nav>{contents}</nav></div><aside></aside></section>
{slides}
<script>
{script}</script>
</html>
"""
SLIDE = """<section id="{name}"><div class="screen"><h2>{title}</h2>
{steps}
<footer>{footer}</footer></div>
<aside>{notes}</aside></section>"""
ALIGNED = re.compile(r"\s*\\begin\{aligned\}(.*)\\end\{aligned\}\s*", re.DOTALL)


def _math(tex: str) -> str:
    return str(convert(re.sub(r"\\big\\[lr]Vert", r"\\Vert", tex)))  # it knows no larger norm bars


def _inline_math(renderer: Any, tokens: Any, place: int, *_: Any) -> str:
    return _math(tokens[place].content)


MARKDOWN = markdown()
MARKDOWN.add_render_rule("math_inline", _inline_math)
for rule in (
    "link_open",
    "link_close",
):  # the page may lie anywhere, so links keep only their words
    MARKDOWN.add_render_rule(rule, lambda *_: "")


def page(decks: dict[int, list[Slide]]) -> str:
    """`decks` has the slides of each lesson, by its number."""
    contents = []
    sections = []
    for lesson, slides in decks.items():
        title = html.escape(slides[0].title)
        contents.append(f'<a href="#{lesson}-1">{title}</a>')
        for number, slide in enumerate(slides, start=1):
            section = SLIDE.format(
                name=f"{lesson}-{number}",
                title=MARKDOWN.renderInline(slide.title),
                steps="\n".join(map(_step, slide.steps)),
                footer=f"{title} · {number} of {len(slides)}",
                notes="\n".join(map(_note, slide.notes)),
            )
            sections.append(section)
    return PAGE.format(
        style=Path(__file__).with_name("deck.css").read_text("utf-8"),
        script=Path(__file__).with_name("deck.js").read_text("utf-8"),
        contents="\n".join(contents),
        slides="\n".join(sections),
    )


def _step(block: Block) -> str:
    """Each line of a derivation, and each item of a list, is a step of its own."""
    if block.kind == "formula":
        return _derivation(block.text)
    if block.kind == "list":
        return _note(block).replace("<li>", '<li class="step">')
    if block.picture:
        svg = (
            Path(block.picture).read_bytes() if block.kind == "diagram" else block.picture.encode()
        )
        url = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        return f'<img class="step" alt="{html.escape(block.text)}" src="{url}">'
    return f'<div class="step">{_note(block)}</div>'


def _note(block: Block) -> str:
    if block.kind == "formula":
        return _derivation(block.text).replace(' class="step"', "")
    if block.kind in ("code", "printed"):
        return f'<pre class="{block.kind}">{html.escape(block.text)}</pre>'
    return str(MARKDOWN.render(block.text))


def _derivation(formula: str) -> str:
    tex = formula.strip("$")
    aligned = ALIGNED.fullmatch(tex)
    rows = []
    for line in aligned[1].split("\\\\") if aligned else [tex]:
        sides = line.split("&", 1) if aligned else [line]
        cells = [_math(rf"\displaystyle {{}} {side}") for side in sides]
        rows.append(f'<tr class="step"><td>{"</td><td>".join(cells)}</td></tr>')
    return f'<table class="derivation">{"".join(rows)}</table>'

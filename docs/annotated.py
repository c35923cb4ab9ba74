"""The site's directive `annotated`: our text on the left, and the live source on the right."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from docs.equations import ROOT, Function, shown_for
from docs.sources import url_of


class Annotated(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        text = nodes.container(classes=["annotated-text"])
        self.state.nested_parse(self.content, self.content_offset, text)

        shown = shown_for(self.arguments[0])
        code = nodes.container(classes=["annotated-code"])
        for function in shown.code:
            code += self.listing(function)
        for test in shown.tests:
            claim = test.name.removeprefix("test_").replace("_", " ")
            summary = f"{self.arguments[0].split(', ')[0]}, tested: {claim}"
            code += nodes.raw("", f"<details><summary>{summary}</summary>", format="html")
            code += self.listing(test)
            code += nodes.raw("", "</details>", format="html")

        block = nodes.container("", text, code, classes=["annotated"], ids=self.anchors())
        link = nodes.reference("", "#", refid=block["ids"][0], classes=["headerlink"])
        link["reftitle"] = "Link to this formula"
        text[0].insert(0, link)
        return [block]

    def anchors(self) -> list[str]:
        """Such as "eq-9" for "DeepGBM Eq. 9", and "group-trees" for "groups.py::group_trees"."""
        names = self.arguments[0].split(", ")
        return [nodes.make_id(re.sub(r"^(DeepGBM |GB-CENT |.*::)", "", name)) for name in names]

    def listing(self, function: Function) -> list[nodes.Node]:
        self.env.note_dependency(str(ROOT / function.path))
        url = url_of(function.path, function.line, from_page=self.env.docname)
        link = nodes.reference("", f"{function.path}: {function.name}", refuri=url, internal=True)
        return [
            nodes.paragraph("", "", link, classes=["annotated-place"]),
            nodes.literal_block(function.source, function.source, language="python"),
        ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("annotated", Annotated)
    return {"parallel_read_safe": True}

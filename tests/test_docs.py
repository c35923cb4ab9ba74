import base64
import json
import re
import shlex

import matplotlib
import pytest

from docs import charts, docstrings, equations, notebooks
from docs.book import LESSONS
from gbcent.model import GBCENTModel
from tests.helpers import ROOT, shop
from tinygbm_lab import data
from tinygbm_lab.cli import main
from tinygbm_lab.ratings import make_ratings

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = {page: page.read_text("utf-8") for page in PAGES}


ANNOTATED = [TEXT[page] for page in equations.PAGES]


def test_every_formula_is_annotated_and_has_its_code_and_its_test():
    equations.check_pages(ANNOTATED)
    numbers = re.findall(r"DeepGBM Eq\. (\d+)", " ".join(equations.BLOCK.findall(ANNOTATED[0])))
    assert sorted(map(int, numbers)) == list(range(1, 16))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("} DeepGBM Eq. 15", "} DeepGBM Eq. 15, DeepGBM Eq. 16", r"tagged \[DeepGBM Eq\. 16"),
        (":::{annotated} GB-CENT factor", "", "GB-CENT factor needs one block"),
        ("::fit_deepgbm", "::train_deepgbm", "train_deepgbm"),
    ],
)
def test_an_annotated_page_that_is_out_of_step_with_the_code_fails(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        equations.check_pages([text.replace(old, new) for text in ANNOTATED])


@pytest.mark.parametrize("chart", charts.CHARTS, ids=lambda chart: chart.name)
def test_a_results_figure_shows_its_table_as_that_now_stands(chart):
    assert charts.digest_of(chart) in chart.path.read_text("utf-8"), "run: python -m docs.charts"
    assert f"(figures/{chart.name}.svg)" in TEXT[ROOT / "docs" / chart.page]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_lessons_page_holds_its_download_and_hides_show_source(lesson):
    cells = json.loads(notebooks.for_site(lesson))["cells"]
    (encoded,) = re.findall(r'base64,(.*?)"', "".join(cells[0]["source"]))
    assert base64.b64decode(encoded).decode() == notebooks.for_download(lesson)
    for cell in cells:
        if cell["cell_type"] == "code" and "show_source(" in "".join(cell["source"]):
            assert cell["metadata"]["tags"] == ["remove-input"]


def test_the_api_pages_take_no_word_in_mid_sentence_for_an_argument():
    docstring = ["x: the rows that it is trained", "on: all of them.", "y: their targets."]
    expected = ["", "**x**: the rows that it is trained", "on: all of them.", ""]
    assert docstrings.as_restructured_text(docstring) == [*expected, "**y**: their targets."]


def test_the_api_pages_list_a_records_fields_with_their_comments():
    lines = docstrings.declared_fields(GBCENTModel)
    assert "    scale: Scale" in lines  # inherited
    assert lines[-1].endswith("# CAT-NT")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in TEXT[page]], ids=lambda page: page.name
)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    few = data.Flights(*(part[::300] for part in data.load_flights()))
    monkeypatch.setattr(data, "load_flights", lambda n_rows=None: few)
    monkeypatch.setattr("tinygbm_lab.ratings.make_ratings", lambda: make_ratings(2000, 20, 200))
    monkeypatch.setattr("distill.leaf_embedding.STEPS", 32)
    monkeypatch.setattr("tinygbm.settings.MOST_ROUNDS", 40)
    monkeypatch.setattr("tinygbm.settings.FIXED_ROUNDS", 40)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    scope = {"__name__": "snippets"}
    for snippet in re.findall(r"```python\n(.*?)```", TEXT[page], re.DOTALL):
        exec(snippet, scope)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```sh" in TEXT[page]], ids=lambda page: page.name
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.setattr("distill.leaf_embedding.STEPS", 32)
    monkeypatch.setattr("tinygbm.settings.MOST_ROUNDS", 40)
    monkeypatch.setattr("tinygbm.settings.FIXED_ROUNDS", 40)
    monkeypatch.chdir(tmp_path)
    X, y = shop(300)
    for name in ("sales.csv", "april.csv"):
        X.assign(price=y, date=X.index // 10, id=X.index % 9).to_csv(name, index=False)
    rows, stars, _, films = make_ratings(500, 20, 100)
    ratings = rows[["user", "item"]].set_axis(["userId", "movieId"], axis=1)
    ratings.assign(rating=stars, timestamp=0).to_csv("ratings.csv", index=False)
    films[["genres"]].assign(movieId=films["item"], title=films["item"]).to_csv(
        "movies.csv", index=False
    )
    for line in "".join(re.findall(r"```sh\n(.*?)```", TEXT[page], re.DOTALL)).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line


def anchors_in(path):
    headings = re.findall(r"^#+ (.+)$", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *LESSONS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor and path.suffix == ".md":
            assert anchor in anchors_in(path), f"{target}#{anchor}"

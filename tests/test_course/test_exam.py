import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docs.book import LESSONS
from tests.test_course.helpers import course
from tinygbm_lab.course.exam import pages
from tinygbm_lab.course.exam.choosing import KINDS, choose_kinds, variant_for
from tinygbm_lab.course.exam.question import Sum

AS_PYTHON = {"log₂": "log2", "ln": "log", "√": "sqrt", "½": "0.5", "×": "*", "−": "-", "²": "**2"}
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.write.__name__)


def worked_out(arithmetic):
    for sign, python in AS_PYTHON.items():
        arithmetic = arithmetic.replace(sign, python)
    return eval(arithmetic, vars(math).copy())


@each_kind
@settings(max_examples=60)
@given(st.integers())
def test_every_seed_gives_a_sound_question_with_one_answer(kind, seed):
    """The key's own arithmetic, with its rounded numbers, must lead to the library's answer."""
    question = kind.question(str(seed))
    assert question.parts
    assert not re.search(r"\d{6}|nan|np\.|\de-|[{}]", question.text)
    for part in question.parts:
        if isinstance(part, Sum):
            assert worked_out(part.arithmetic) == pytest.approx(part.answer, abs=0.001)
        else:
            assert len(part.options) >= 2
            assert list(part.options.values()).count(True) == 1


@each_kind
def test_a_seed_fixes_a_question_and_a_neighbours_answers_are_little_help(kind):
    def answers(seed):
        return str([part[1] for part in kind.question(str(seed)).parts])

    assert kind.question("1") == kind.question("1")
    found = [answers(seed) for seed in range(40)]
    assert max(map(found.count, found)) <= 26


def test_there_are_thirty_kinds_and_one_for_every_lesson():
    assert len(KINDS) >= 30
    assert {kind.lesson for kind in KINDS} == set(range(1, len(LESSONS) + 1))


@given(st.sets(st.integers(1, len(LESSONS)), min_size=1), st.integers())
def test_an_exam_keeps_to_its_lessons_and_spreads_over_them(lessons, seed):
    kinds = choose_kinds(lessons, None, seed)
    asked = {kind.lesson for kind in kinds}
    assert asked <= lessons
    assert len(asked) == min(len(lessons), 10)
    assert len(set(kinds)) == len(kinds)


def test_the_paper_holds_neither_the_working_nor_the_seed():
    variants = [variant_for("", KINDS, 987654)]
    paper = pages.paper("Exam", KINDS, variants)
    key = pages.key("Exam", KINDS, variants, 987654)
    n_parts = sum(len(question.parts) for question in variants[0].questions)
    assert key.count('class="working"') == paper.count('class="room"') == n_parts
    assert 'class="working"' not in paper
    assert "987654" in key and "987654" not in paper


def variants_in(path):
    articles = path.read_text("utf-8").split("<article>")[1:]
    return {
        re.search("<bdi>(.*)</bdi>", one)[1]: one[one.index("<section>") :].split("</article>")[0]
        for one in articles
    }


def exam_for(text, folder, *options):
    folder.mkdir(exist_ok=True)
    (folder / "class.csv").write_text(text, "utf-8-sig")
    listed = ["--class-list", folder / "class.csv", *options]
    return course("exam", "--seed", 5, "--lessons", "3,5", *listed, "-o", folder)


def test_each_student_gets_numbers_of_their_own_whoever_else_is_listed(tmp_path):
    assert exam_for("id;Name\n1;Zoë\n2;<b>x_1</b>\n3;NA\n", tmp_path / "a") == 0
    assert exam_for("name\nBo\nZoë\n", tmp_path / "b") == 0
    first = variants_in(tmp_path / "a" / "paper.html")
    assert list(first) == ["Zoë", "&lt;b&gt;x_1&lt;/b&gt;", "NA"]
    assert list(variants_in(tmp_path / "a" / "key.html")) == list(first)
    assert len(set(first.values())) == 3
    assert variants_in(tmp_path / "b" / "paper.html")["Zoë"] == first["Zoë"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("name,id\nBo,1\nbo,2\n", [], "twice"),
        ("name,id\nBo,1\n,2\n", [], "row 2"),
        ("Ann\nBo\n", [], "--columns"),
        ("name\nBo\n", ["--name", "name", "--name", "id"], "no column 'id'"),
        ("name\nBo\n", ["--questions", 20], "kinds of question"),
    ],
)
def test_a_bad_request_is_named_and_nothing_is_written(text, options, cause, tmp_path, capsys):
    assert exam_for(text, tmp_path, *options) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*.html"))


def test_another_exam_is_never_written_over(tmp_path, capsys):
    quiz = ["exam", "--lessons", "3", "-o", tmp_path]
    assert course(*quiz, "--seed", 1) == course(*quiz, "--seed", 1) == 0
    key = (tmp_path / "key.html").read_bytes()
    assert course(*quiz, "--seed", 2) == 1
    assert "new folder" in capsys.readouterr().err
    assert (tmp_path / "key.html").read_bytes() == key

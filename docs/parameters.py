"""Write the manual's tables of parameters from the estimators' docstrings.

Run it as `python -m docs.parameters`. A page asks for the table of a class with two comments, and
whatever lies between them is replaced:

    <!-- parameters of GBDT: edit its docstring, then run `python -m docs.parameters` -->
    <!-- end of parameters -->
"""

import re
from pathlib import Path

from distill.baselines.estimator import CatNN
from distill.estimator import DeepGBM
from gbcent.baselines.estimator import EncodedGBDT, Factorization
from gbcent.estimator import GBCENT
from gbcent.factor_estimator import FactorEstimator
from gbcent.recommender.estimator import Ranker
from nn.estimator import NetworkEstimator
from tinygbm.estimator import GBDT
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.estimator.documenting import own_parameters
from tinygbm.tabular.estimator.tasks import Classifier

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS / name for name in ("estimators.md", "trees.md", "deepgbm.md", "gbcent.md")]
FAMILIES: list[type[Estimator]] = [
    Estimator,
    Classifier,
    NetworkEstimator,
    GBDT,
    DeepGBM,
    CatNN,
    FactorEstimator,
    GBCENT,
    Ranker,
    Factorization,
    EncodedGBDT,
]
MARKED_TABLE = re.compile(
    r"(?P<start><!-- parameters of (?P<family>\w+):.*?-->).*?(?P<end><!-- end of parameters -->)",
    re.DOTALL,
)


def table(family: type[Estimator]) -> str:
    """The parameters that this class declares, in Markdown."""
    lines = ["| name | default | meaning |", "| --- | --- | --- |"]
    for parameter in own_parameters(family):
        meaning = parameter.text.replace("\n", " ").replace("|", r"\|")
        lines.append(f"| `{parameter.name}` | `{parameter.default}` | {meaning} |")
    return "\n".join(lines)


def with_fresh_tables(text: str) -> str:
    """A page's text, with each marked table written anew."""
    by_name = {family.__name__: family for family in FAMILIES}

    def fresh(marked: re.Match[str]) -> str:
        family = by_name[marked["family"]]
        return f"{marked['start']}\n\n{table(family)}\n\n{marked['end']}"

    return MARKED_TABLE.sub(fresh, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_fresh_tables(page.read_text("utf-8")), "utf-8", newline="\n")

"""Write the manual's tables of parameters from their declarations.

Run it as `python -m docs.parameters`. A page asks for the table of a family with two comments, and
whatever lies between them is replaced:

    <!-- parameters of GBDT: edit their declarations, then run `python -m docs.parameters` -->
    <!-- end of parameters -->
"""

import re
from pathlib import Path

from distill.baselines.networks import BaselineParameters
from distill.estimator import DeepGBM
from distill.parameters import DeepGBMParameters
from gbcent.baselines.estimator import EncodedGBDT
from gbcent.baselines.factorization import FactorParameters
from gbcent.estimator import GBCENT
from gbcent.parameters import CatEParameters, GBCENTParameters
from gbcent.recommender.estimator import Ranker
from gbcent.recommender.settings import RankerParameters
from gbcent.sides import WithSides
from nn.training.settings import Training
from tinygbm.estimator import GBDT
from tinygbm.parameters import GBDTParameters
from tinygbm.tabular.estimator.documenting import own_parameters
from tinygbm.tabular.estimator.large import PartSize
from tinygbm.tabular.estimator.parameters import SharedParameters
from tinygbm.tabular.estimator.tasks import Classifier
from tinygbm.tabular.estimator.update import OnlineEstimator

DOCS = Path(__file__).resolve().parent
PAGES = [
    DOCS / name for name in ("estimators.md", "trees.md", "deepgbm.md", "gbcent.md", "scaling.md")
]
# For each table, the classes that declare its parameters.
FAMILIES: dict[str, list[type]] = {
    "Estimator": [SharedParameters],
    "Classifier": [Classifier],
    "NetworkEstimator": [Training, OnlineEstimator],
    "PartSize": [PartSize],
    "GBDT": [GBDTParameters, GBDT],
    "DeepGBM": [DeepGBM, DeepGBMParameters],
    "CatNN": [BaselineParameters],
    "FactorEstimator": [WithSides, CatEParameters],
    "GBCENT": [GBCENT, GBCENTParameters],
    "Ranker": [Ranker, RankerParameters],
    "Factorization": [FactorParameters],
    "EncodedGBDT": [EncodedGBDT],
}
MARKED_TABLE = re.compile(
    r"(?P<start><!-- parameters of (?P<family>\w+):.*?-->).*?(?P<end><!-- end of parameters -->)",
    re.DOTALL,
)


def table(family: str) -> str:
    """The parameters of one family, in Markdown."""
    lines = ["| name | default | meaning |", "| --- | --- | --- |"]
    for owner in FAMILIES[family]:
        for parameter in own_parameters(owner):
            meaning = parameter.text.replace("|", r"\|")
            lines.append(f"| `{parameter.name}` | `{parameter.default}` | {meaning} |")
    return "\n".join(lines)


def with_fresh_tables(text: str) -> str:
    """A page's text, with each marked table written anew."""

    def fresh(marked: re.Match[str]) -> str:
        return f"{marked['start']}\n\n{table(marked['family'])}\n\n{marked['end']}"

    return MARKED_TABLE.sub(fresh, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_fresh_tables(page.read_text("utf-8")), "utf-8", newline="\n")

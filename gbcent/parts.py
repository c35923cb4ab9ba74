"""CAT-E taken apart, for the code that needs its biases, its vectors or its factor term alone."""

from typing import NamedTuple

from gbcent.cat_e import Factor
from gbcent.model import GBCENTModel
from nn import FM, Bags, Embedding, Layer, Linear, Pairwise
from tinygbm.runtime import Floats


class Parts(NamedTuple):
    """All in the network's units."""

    linear: Linear
    embedding: Embedding
    factor: Layer

    def biases(self, bags: Bags) -> Floats:
        """Each field's bias: (rows, fields)."""
        return self.linear.weights(bags)[:, :, 0]

    def side_sums(self, q: Floats) -> list[Floats]:
        """The summed vectors that the factor term multiplies: the user's, then the item's.

        With no sides there is just one, the sum of all. q: (rows, fields, factors).
        """
        if type(self.factor) is Factor:
            sides = [self.factor.user_fields, self.factor.item_fields]
        elif type(self.factor) is Pairwise:
            sides = [list(range(q.shape[1]))]
        else:
            raise ValueError(
                f"this needs the library's factor term, not a {type(self.factor).__name__}: "
                "build the pairs of users and items yourself, and score them with predict"
            )
        return [q[:, side].sum(axis=1) for side in sides]


def parts_of(model: GBCENTModel) -> Parts | None:
    """None if the model has no CAT-E."""
    match model.network.network:
        case FM(linear=None, embedding=None):
            return None
        case FM(linear=Linear() as linear, embedding=Embedding() as embedding, terms=[factor]):
            return Parts(linear, embedding, factor)
    raise ValueError(
        "this needs a CAT-E that is an nn.FM with biases and one term, and yours is not"
    )


def baseline(model: GBCENTModel) -> float:
    """The bias of a₀: the score of a row with no categories, before the trees."""
    parts = parts_of(model)
    learnt = 0.0 if parts is None else float(parts.linear.bias.value[0])
    return float(model.scale.center + model.scale.spread * (model.scale.start + learnt))

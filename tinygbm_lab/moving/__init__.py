"""The lessons' figures that the reader can move, with sliders.

The library works out every position of the sliders, and each is drawn here as a *frame*. The
manual's site only swaps the frames, so it needs no server and does no arithmetic. A notebook shows
one frame, as a still.
"""

from tinygbm_lab.moving.figure import MovingFigure
from tinygbm_lab.moving.networks import gradient_flowing_back, tree_and_student
from tinygbm_lab.moving.results import cut_off, stream, users_tree
from tinygbm_lab.moving.trees import averaging_trees, threshold_and_gain, trees_adding_up

__all__ = [
    "MovingFigure",
    "averaging_trees",
    "cut_off",
    "gradient_flowing_back",
    "stream",
    "threshold_and_gain",
    "tree_and_student",
    "trees_adding_up",
    "users_tree",
]

"""The capstone: predict later months of flights online, a day at a time.

stream      which flights a model learns from, and which it is scored on
player      a model's own process, which is shown no labels before it has predicted
play        the scorer's side of that talk
baselines   the scores to beat
score       points, the leaderboard, and Gradescope's file
commands    the options of `tinygbm course capstone`
handout/    what students get
"""

from pathlib import Path

__all__: list[str] = []

HANDOUT = Path(__file__).with_name("handout")
MODEL_FILE = "capstone.py"

SECONDS = 240  # of processor time, for a model's whole run
MEGABYTES = 400  # beyond the loaded libraries

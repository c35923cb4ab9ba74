"""The assignments and their tools: `tinygbm course handout`, `check`, `grade` and `autograder`.

Only a task's own process imports the library, so these tools run in a folder whose copy of it is blank or broken.
"""

from pathlib import Path

__all__: list[str] = []

LIBRARY = Path(__file__).parents[2]  # the folder that holds the installed, solved packages
PACKAGES = ("tinygbm", "nn", "distill", "gbcent")

"""`tinygbm course`: the assignments and their tools, the capstone, exams and slides.

In checking and grading, only a task's own process imports the library. Those tools therefore also
run in a folder whose copy of the library is blank or broken.
"""

from pathlib import Path

__all__: list[str] = []

LIBRARY = Path(__file__).parents[2]  # the folder that holds the installed, solved packages
PACKAGES = ("tinygbm", "nn", "distill", "gbcent")

Files = dict[str, bytes]  # the contents of some files, by relative paths with forward slashes


def under(folder: str, files: Files) -> Files:
    """The same files, moved into a folder."""
    return {f"{folder}/{name}": content for name, content in files.items()}


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

"""The notebook with which a student works on a handout in Colab."""

import json

SET_UP_TEXT = (
    "# Your tasks, on Colab\n\n"
    "Colab forgets its own disk, so keep your work in Google Drive: upload the whole handout "
    "folder there, and put its place in `FOLDER`. Run this cell each time that you come back."
)
SET_UP = '''import os
import subprocess
import sys

FOLDER = "/content/drive/MyDrive/tinygbm_handout"  # where you put the handout

if "google.colab" in sys.modules:
    from google.colab import drive

    drive.mount("/content/drive")
    os.chdir(FOLDER)
print("Your work is in", os.getcwd())


def run(*arguments):
    """A new Python each time, so that it sees your latest edits."""
    command = [sys.executable, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout)


run("-m", "pip", "install", "--quiet", "install/{wheel}[lessons]")'''

CHECK_TEXT = (
    "## Write and check\n\n"
    "Read `TASKS.md`. To edit a file, double-click it in the Files panel on the left, under "
    '`drive`. To check one task, add its name after `"check"`.'
)
CHECK = 'run("-m", "tinygbm_lab", "course", "check")'

TRAIN_TEXT = "## Train real models with your code\n\nOnce every task passes."
TRAIN = """run("train.py")
if os.path.exists("builds/run.py"):
    run("builds/run.py")"""

HAND_IN_TEXT = "## Hand in"
HAND_IN = """import json
import zipfile

with open("handout.json", encoding="utf-8") as file:
    your_files = json.load(file)["files"]
with zipfile.ZipFile("submission.zip", "w") as archive:
    for name in ["handout.json", *your_files]:
        archive.write(name)
    if os.path.exists("ANSWERS.md"):
        archive.write("ANSWERS.md")
print("Hand in", os.path.abspath("submission.zip"))
if "google.colab" in sys.modules:
    from google.colab import files

    files.download("submission.zip")"""


CAPSTONE_TEXT = (
    "## Write and check\n\n"
    "Read `CAPSTONE.md`. To edit `capstone.py`, double-click it in the Files panel on the left, "
    "under `drive`. To hand in, download the folder from Google Drive, which makes a zip of it."
)
CAPSTONE_CHECK = 'run("-m", "tinygbm_lab", "course", "capstone", "check")'


def notebook(wheel: str) -> str:
    """The text of colab.ipynb. `wheel` is the name of the file under the handout's install/."""
    steps = [(CHECK_TEXT, CHECK), (TRAIN_TEXT, TRAIN), (HAND_IN_TEXT, HAND_IN)]
    return _notebook_of(wheel, steps)


def capstone_notebook(wheel: str) -> str:
    return _notebook_of(wheel, [(CAPSTONE_TEXT, CAPSTONE_CHECK)])


def _notebook_of(wheel: str, steps: list[tuple[str, str]]) -> str:
    """A step is some text, and the code under it."""
    cells = []
    for text, code in [(SET_UP_TEXT, SET_UP.format(wheel=wheel)), *steps]:
        cells += [_text_cell(text), _code_cell(code)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    document = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": kernel},
        "cells": cells,
    }
    return json.dumps(document, indent=1)


def _text_cell(text: str) -> dict[str, object]:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def _code_cell(code: str) -> dict[str, object]:
    return {
        "cell_type": "code",
        "metadata": {},
        "source": code,
        "execution_count": None,
        "outputs": [],
    }

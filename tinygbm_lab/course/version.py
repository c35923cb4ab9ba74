"""Which version of the course a handout came from."""

import json
from functools import cache

from tinygbm_lab.course import PACKAGES, Files, bundle
from tinygbm_lab.course.submissions import MARKER


@cache
def this_version() -> str:
    """It changes with the library and with the tasks."""
    return bundle.version_of(bundle.package_files(*PACKAGES, "tinygbm_lab/course"))


def version_note(files: Files) -> str:
    """A warning if these files come from a handout of another version, and else ""."""
    try:
        theirs = json.loads(files[MARKER]).get("version")
    except (KeyError, ValueError, AttributeError):
        theirs = "unknown"
    if theirs == this_version():
        return ""
    if theirs == "unknown":
        return f"There is no readable {MARKER}, so the version of this handout is unknown."
    origin = "an older version" if theirs is None else f"version {str(theirs)[:40]!r}"
    return (
        f"This handout is from {origin} of tinygbm, but this is version {this_version()!r}, "
        "so the tasks may differ. To match it, install the wheel in the handout's install folder."
    )

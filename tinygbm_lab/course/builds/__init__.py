"""Outlines of the builds, and the script that joins six of them. A handout has them in builds/."""

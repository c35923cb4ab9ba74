"""Outlines of the tasks that ask for new code. A handout has them under exercises/."""

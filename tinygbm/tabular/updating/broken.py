"""The refusal of a batch."""


class BrokenBatch(ValueError):
    """An update refused its rows, because they look broken. The model is as it was."""

    @classmethod
    def because(cls, cause: str) -> "BrokenBatch":
        return cls(
            f"this batch looks broken, so nothing was learnt: {cause}\n"
            "If the rows are right, pass force=True (with the command, --force)"
        )

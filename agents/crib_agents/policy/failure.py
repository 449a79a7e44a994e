"""Telling what went wrong in someone else's code."""

import traceback


def describe(error: BaseException) -> str:
    """An exception from someone else's code in one line, with the place that raised it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<frozen")]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error!s:.500}{'' if isinstance(error, SyntaxError) else where}"

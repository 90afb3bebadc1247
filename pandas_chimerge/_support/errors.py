"""How problems reach the user: with the column's name, from the user's own line."""

import inspect
import os
import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


@contextmanager
def naming(column: Hashable) -> Iterator[None]:
    """Put the column's name on errors from code that sees only its values."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Column {column!r}: {error}").with_traceback(error.__traceback__) from None


def warn(message: str) -> None:
    """Give a UserWarning that points at the first line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def listing(values: Sequence[object], most: int = 5) -> str:
    """Return the first few values as text for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f'This needs the {extra!r} extra: pip install "pandas-chimerge[{extra}]" ({error})'
        ) from error


def require(condition: object, otherwise: str) -> None:
    """Raise a ValueError with this message unless the condition holds."""
    if not condition:
        raise ValueError(otherwise)

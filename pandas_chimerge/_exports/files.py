"""Documents as JSON text and files."""

import json
import os
import shutil
from os import PathLike
from pathlib import Path
from typing import IO, Any, NoReturn


def to_text(document: dict[str, Any]) -> str:
    return _indented(document, "") + "\n"


def write_whole(path: str | PathLike[str], content: str) -> None:
    """Write beside the file, then swap, so that a failure leaves the old one as it was."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {target.name}: create the folder {target.parent}.")
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_document(source: str | PathLike[str] | IO[str] | IO[bytes]) -> Any:
    content: str | bytes
    if isinstance(source, str) and source.lstrip().startswith("{"):
        content = source
    elif isinstance(source, str | PathLike):
        content = Path(source).expanduser().read_bytes()
    else:
        content = source.read()
    try:
        return json.loads(content, object_pairs_hook=_distinct_keys, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"The saved bins are truncated or not valid JSON ({error}). "
            "Restore the file, or fit again."
        ) from None


def _indented(value: Any, margin: str) -> str:
    """One line for each list of plain values, so that cuts and counts read as a table."""
    inner = margin + "  "
    if isinstance(value, dict) and len(value) > 2:
        lines = [
            f"{inner}{json.dumps(key)}: {_indented(part, inner)}" for key, part in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list) and any(isinstance(part, dict | list) for part in value):
        return "[\n" + ",\n".join(inner + _indented(part, inner) for part in value) + f"\n{margin}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_unsupported)


def _unsupported(value: Any) -> NoReturn:
    raise TypeError(
        f"JSON cannot hold the name, class or category {value!r} ({type(value).__name__}); "
        "convert it with .astype(str) before the fit."
    )


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entry := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return entry


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")

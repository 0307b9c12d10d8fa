"""`status --scan`: reads every state in a store, with no code and no `init`."""

from __future__ import annotations

import os
import re
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, NamedTuple

from codemod.live.stacks.state_file import parse_state
from codemod.project.redact import without_credentials
from codemod.results import RunError

LARGEST_STATE = 256 << 20
_LARGE = 4 << 20  # such objects are read one at a time
_AT_ONCE = 16
_HEAD = 4096  # bytes that tell a state from another object
_EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure", "file": ""}

# A key may have any name, so only what Terraform keeps beside a state is passed over unread.
_BESIDE_STATE = re.compile(r"(?:^|/)\.(?:terraform|git)/|\.(?:tflock|backup|lock\.info)$|/$")
_NAMED_AS_STATE = re.compile(r"\.tfstate(?:env:[^/]*)?$")
_STARTS_AS_STATE = re.compile(rb'\A(?:\xef\xbb\xbf)?\s*\{(?s:.*)"(?:lineage|serial|encrypted_data)"\s*:')


class ScannedState(NamedTuple):
    key: str  # below the store's address
    addresses: tuple[str, ...] = ()  # those of the provider
    error: str = ""


class Store:
    """A bucket, a container or a directory. Each cloud's own library finds the credentials."""

    def __init__(self, url: str) -> None:
        # In an abfs address it is a container, not a user, that precedes the @.
        self.name = url.partition("?")[0] if url.startswith("abfs") else without_credentials(url)
        scheme = url.partition("://")[0] if "://" in url else "file"
        if scheme not in _EXTRAS:
            raise RunError(f"{self.name}: --scan takes s3://, gs://, az://, file:// or a directory")
        try:
            import fsspec

            options = {"max_concurrency": 1} if scheme == "s3" else {}  # or it first asks for each object's size
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False, **options)
        except ImportError:
            extra = _EXTRAS[scheme]
            raise RunError(
                f"--scan {scheme}:// needs the extra `{extra}`: in a clone, `pipx install '.[{extra}]'`"
            ) from None
        except Exception as error:  # each cloud's library has its own
            raise RunError(f"{self.name}: {_reason(error)}") from None
        self._is_directory = scheme == "file"
        self._one_large = threading.Lock()
        self.other_objects = 0

    def states(self) -> Iterator[ScannedState]:
        """In the order of their keys. Only a few are in memory at a time."""
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            waiting: deque[Future[ScannedState | None]] = deque()
            unlisted: list[ScannedState] = []
            objects = iter(self._objects(unlisted))
            while True:
                while len(waiting) < 2 * _AT_ONCE and (found := next(objects, None)):
                    waiting.append(pool.submit(self._read, *found))
                if not waiting:
                    break
                if state := waiting.popleft().result():
                    yield state
                else:
                    self.other_objects += 1
            yield from unlisted

    def _objects(self, unlisted: list[ScannedState]) -> list[tuple[str, int]]:
        """Each with its size. A folder that cannot be listed goes to `unlisted`."""

        def note(error: OSError) -> None:
            if error.filename == self._root:
                raise error
            unlisted.append(ScannedState(self._key(error.filename), error=_reason(error)))

        try:
            options = {"on_error": note} if self._is_directory else {}
            found: dict[str, Any] = self._files.find(self._root, detail=True, **options)
        except Exception as error:
            raise RunError(f"cannot list {self.name}: {_reason(error)}") from None
        kept = (path for path in sorted(found) if not _BESIDE_STATE.search(self._key(path)))
        return [(path, found[path]["size"] or 0) for path in kept]

    def _key(self, path: str) -> str:
        return path.removeprefix(self._root).lstrip("/") or os.path.basename(path)

    def _read(self, path: str, size: int) -> ScannedState | None:
        """None for an object that is no state."""
        key, is_named = self._key(path), _NAMED_AS_STATE.search(path)
        try:
            if self._is_directory and not os.path.isfile(path):
                return ScannedState(key, error="it is a link or a special file, and leads to no file")
            if size > _LARGE and not (is_named or _STARTS_AS_STATE.match(self._files.cat_file(path, 0, _HEAD))):
                return None
            if size > LARGEST_STATE:
                return ScannedState(key, error=f"it is larger than the limit of {LARGEST_STATE >> 20} MB")
            with self._one_large if size > _LARGE else nullcontext():
                data = self._files.cat_file(path)
                return _parsed(key, data) if is_named or _STARTS_AS_STATE.match(data[:_HEAD]) else None
        except Exception as error:
            return ScannedState(key, error=_reason(error))


def _parsed(key: str, data: bytes) -> ScannedState:
    """No message quotes the object."""
    if not data.strip():
        return ScannedState(key, error="it is empty")
    if b'"encrypted_data"' in data[:_HEAD] and b'"resources"' not in data[:_HEAD]:
        return ScannedState(key, error="OpenTofu encrypted it; run `codemod status` in its root module")
    try:
        return ScannedState(key, tuple(entry.address for entry in parse_state(data.decode("utf-8-sig")).entries))
    except (ValueError, RecursionError):
        return ScannedState(key, error="it is not a whole state file")


def _reason(error: Exception) -> str:
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    missing = "it does not exist" if isinstance(error, FileNotFoundError) else ""
    return missing or without_credentials(text.strip().partition("\n")[0]) or type(error).__name__

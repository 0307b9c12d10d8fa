"""Which tests a system cannot run, because their subject is one that it lacks."""

import inspect
import re

# Their subjects are signals, forks, locks, pseudo-terminals, or `bulk`, which needs all of them.
POSIX_FILES = [
    "browser/*",
    "cli/test_bulk*.py",
    "cli/test_faults.py",
    "cli/test_interactive.py",
    "terraform/test_cloud.py",
    "unit/test_review_page_parts.py",
    "unit/test_write.py",
]
_UNDECODABLE_NAME = r"\\udc[89a-f]|fsdecode\(b"
_LACKS = {
    "win32": {
        "file modes": r"chmod|st_mode|umask|file_permission",
        "POSIX links and pipes": r"symlink|mkfifo",
        "a pseudo-terminal": r"Terminal\(",
        "signals and forks": r"\bSIG[A-Z]+|os\.fork|os\.kill|getpid|preexec_fn",
        "POSIX programs and devices": r'"(?:sh|bash|patch)"|/dev/(?!null)',
        "any bytes in a file's name": rf"{_UNDECODABLE_NAME}|::add-mask",
    },
    "darwin": {
        "any bytes in a file's name": _UNDECODABLE_NAME,
        "a bash of 4.4 or later": r'"bash"',
    },
}


def lacking(platform, test):
    """What a test's code calls for that the platform lacks, if anything."""
    if platform not in _LACKS:
        return None
    code = inspect.getsource(test)
    return next((subject for subject, signs in _LACKS[platform].items() if re.search(signs, code)), None)

"""What the source folder of a template_dir holds today: its templates and their modes."""

from __future__ import annotations

import os
import stat
import unicodedata
from collections import Counter

from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Node
from codemod.hcl.template import quote
from codemod.project.git_index import is_link, tracked_mode
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.text.usage import Usage

_DEFAULT_MODE = 0o644
DISK_HAS_MODES = os.name != "nt"


def file_mode(path: str) -> int:
    """A file's mode: git's if it tracks the file. A checkout's modes follow the umask, and Windows has none."""
    return tracked_mode(path) or (os.lstat(path).st_mode & 0o777 if DISK_HAS_MODES else _DEFAULT_MODE)


class SourceFolder:
    def __init__(self, context: Context, fix: Fix, source: Node) -> None:
        self.context, self.source = context, source
        self.usage, self.modes = Usage(context, fix), dict[str, int]()
        self.paths: list[str] = []  # the files of every folder that the source is known to fit
        module = context.module
        found = places(source, module, os.path.isdir)
        self.complete = found.complete
        # A linked file needs one expression for the modes of all the folders that it stands for.
        for other in context.group.targets if context.is_module_neutral else []:
            if other.block is context.target.block and other.module is not module:
                theirs = places(source, other.module, os.path.isdir)
                self.complete &= theirs.complete
                found = found._replace(named=sorted({*found.named, *theirs.named}))
        self.usage.complete &= self.complete
        for path in found.named:
            self._read(path, is_certain=True)
        for path in found.matching:
            self._read(path, is_certain=False)
        if any(not os.lstat(path).st_mode & stat.S_IWUSR for path in self.paths):
            fix.note("T911.read-only-files", "it writes read-only files, which local_file cannot overwrite")
        if not self.modes:
            problem = "is empty" if found.named else "is not in the repository"
            fix.assume(
                "T402.missing-folder", f"{source.text}, which {problem}, will only hold regular files of mode 0644"
            )
            self.complete = self.usage.complete = False

    def _read(self, folder: str, *, is_certain: bool) -> None:
        def fail(error: OSError) -> None:
            raise error

        context, count = self.context, 0
        for parent, inner, names in os.walk(folder, onerror=fail):
            inner.sort()
            for name in sorted(names) + [name for name in inner if os.path.islink(os.path.join(parent, name))]:
                path = os.path.join(parent, name)
                relative = path[len(folder) + 1 :].replace(os.sep, "/")
                is_portable = relative.isprintable() and unicodedata.is_normalized("NFC", relative)
                if is_link(path) or not os.path.isfile(path) or not is_portable:
                    if not is_certain:
                        continue
                    problem = "is a link or a special file" if is_portable else "has a name that Terraform normalizes"
                    raise Refusal("T402.special-file", f"{context.show(path)} {problem}")
                mode = file_mode(path)
                if self.modes.setdefault(relative, mode) != mode:
                    raise Refusal(
                        "T402.conflicting-modes",
                        f"{relative} has different modes in the folders that source_dir may name",
                    )
                (self.usage.add_file if is_certain else self.usage.add_possible_file)(path)
                self.paths.append(path)
                count += 1
        self.complete &= count > 0

    def listing(self, copier: Copier) -> Code:
        code = call("fileset", copier.argument(self.source), ['"**"'])
        if self.complete:
            return code
        # fileset gives an empty set for a wrong path, where template_dir failed. coalescelist fails too.
        return call("toset", call("coalescelist", call("tolist", code)))

    @property
    def usual_mode(self) -> int:
        """What a file gets unless it is listed by name."""
        counts = Counter(mode for _, mode in sorted(self.modes.items()))
        return max(counts, key=lambda mode: (not mode & stat.S_IXUSR, counts[mode]), default=_DEFAULT_MODE)

    def permission(self, name: str) -> str:
        by_mode: dict[int, list[str]] = {}
        for path, mode in sorted(self.modes.items()):
            by_mode.setdefault(mode, []).append(path)
        usual = self.usual_mode
        code = f'"{usual:04o}"'
        for mode, paths in sorted(by_mode.items()):
            if mode != usual:
                names = [quote(path) for path in paths]
                listed = ", ".join(names) if len(", ".join(names)) < 60 else "\n" + "".join(f"{n},\n" for n in names)
                test = f"contains([{listed}], {name})" if paths[1:] else f"{name} == {names[0]}"
                code = f'{test} ? "{mode:04o}" : {code}'
        return code

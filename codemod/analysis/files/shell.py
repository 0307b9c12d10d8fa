"""Which files a local-exec command may write, as far as its own text shows. Paths have ANY for unknown text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, islice, pairwise, product

from codemod.analysis.expressions.values import ANY

_LONGEST_COMMAND = 20_000
_LONGEST_PATH = 4096
_MOST_EXPANSIONS = 64
_WORD = r"""(?>"(?>[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s;|&<>()"'\\])++"""
_TOKEN = rf"(?s)#[^\n]*|(?P<redirect>\d?(?:&?>[>|&]?|<+))|(?P<separator>[;|&\n()])|(?P<word>{_WORD})|(?P<stray>\S)"
_HEREDOC = r"""(?ms)<<-?[ \t]*["']?(\w+)["']?([^\n]*\n)(.*?)^[ \t]*\1$"""
_SUBSTITUTION = r"\$\(([^()]*)\)|`([^`]*)`"
_VARIABLE = r"\$(?:(\w+)|\{(\w+)\})"
_SYSTEM_FOLDER = r"\A(?:/usr(?:/local)?)?/s?bin/"
_EXPANDED = r"\$\{[^}]*\}|\$\w+|[$*?]|\[[^]]*\]|\{[^}\s>|(]*\}"
_REMOTE_PATH = rf"(?:[^/:]*@[^/:]*|[^/:{ANY}]{{2,}}):"

# These only introduce the command that follows them.
_PREFIXES = frozenset("! { } do done elif else env exec fi if nohup sudo then time until while".split())
_WRITES_NOTHING = frozenset(
    """: [ [[ basename break case cat cd cmp continue cut date df diff dig dirname du echo esac exit export false for
    grep hash head host hostname id jq ls md5sum nc nslookup ping popd printenv printf ps pushd pwd read realpath seq
    set sha1sum sha256sum sleep stat tail test tr true type umask uname unset uptime wait wc which whoami""".split()
)
# Of local files that a module may read, these write none but those in their arguments.
_WRITES_ITS_ARGUMENTS = frozenset("chmod chown gunzip gzip mkdir mv rm rmdir tee touch truncate".split())
# These write only where one of the options says, apart from their own settings in the home folder.
_OUTPUT_OPTIONS = {
    "awk": (),
    "base64": ("-o",),
    "curl": ("-o", "--output", "-D", "--dump-header", "-c", "--cookie-jar"),
    "dd": ("of",),
    "envsubst": (),
    "openssl": ("-out", "-keyout"),
    "sort": ("-o", "--output"),
    "ssh": ("-E",),
    "ssh-keygen": ("-f",),
    "ssh-keyscan": (),
    "wget": ("-O", "--output-document"),
    "aws eks update-kubeconfig": ("--kubeconfig",),
    "aws eks wait": (),
    "aws ec2 wait": (),
    "aws sts": (),
    "az account": (),
    "az aks get-credentials": ("-f", "--file"),
    "docker info": (),
    "docker ps": (),
    **dict.fromkeys([f"git {verb}" for verb in "describe diff log rev-parse show status".split()], ("--output",)),
    "gcloud container clusters get-credentials": (),
    "helm repo": (),
    "helm upgrade": (),
    **dict.fromkeys(
        [f"kubectl {verb}" for verb in "annotate apply create delete get label patch rollout wait".split()], ()
    ),
}
_HAS_A_VERSION_COMMAND = frozenset(
    """az consul docker eksctl gcloud git go gsutil helm istioctl kops kubectl kustomize nomad openssl packer terraform
    tofu vault""".split()
)
_CHOOSES_ITS_OWN_NAMES = {  # with these options
    "awk": rf"(?s){ANY}|-[fi].*|.*(?:[>|]|system).*",
    "curl": r"-[a-zA-Z]*[OJK].*|--(?:remote-name.*|config|trace.*|stderr|etag-save|libcurl)",
    "wget": r"-[a-zA-Z]*[rmiP].*|--(?:recursive|mirror|input-file|directory-prefix).*",
    "ssh": r".*(?i:localcommand|proxycommand).*",
}


class _MayWriteAnything(Exception):
    pass


@lru_cache(maxsize=1024)
def written_by(command: str) -> list[str] | None:
    """The paths that a command may write, or write into. None if it may write anything."""
    if len(command) > _LONGEST_COMMAND:
        return None
    found, folder = [], ""
    try:
        for words, redirected in _expanded_commands(command):
            program, *arguments = _without_prefixes(words) or [":"]
            program = re.sub(_SYSTEM_FOLDER, "", program)
            if program in ("cd", "pushd"):
                folder = os.path.join(folder, arguments[-1] if arguments else ANY)[-_LONGEST_PATH:]
            found += [os.path.join(folder, path) for path in redirected + _written(program, arguments)]
    except _MayWriteAnything:
        return None
    return found


def _expanded_commands(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each simple command, once for each value that the text before it gives its variables."""
    values: dict[str, list[str]] = {}
    waiting = list(_simple_commands(command))[::-1]
    while waiting:
        words, redirected = waiting.pop()
        program, *arguments = _without_prefixes(words) or [":"]
        is_inline = len(arguments) == 2 and re.match(r"""-[eux]*c ["']""", " ".join(arguments))
        if is_inline and program.split("/")[-1] in ("bash", "sh"):
            waiting += [([], redirected), *list(_simple_commands(arguments[1][1:-1]))[::-1]]
            continue
        used = dict.fromkeys("".join(name) for name in re.findall(_VARIABLE, " ".join(words + redirected)))
        names = [name for name in used if name in values]
        choices = list(islice(product(*(values[name] for name in names)), _MOST_EXPANSIONS + 1))
        for choice in choices if len(choices) <= _MOST_EXPANSIONS else [()]:
            known = dict(zip(names, choice, strict=False))
            expanded = [part for word in words for part in _expanded(word, known)]
            for name, value in _assigned(expanded):
                if value not in values.setdefault(name, []):
                    values[name].append(value if len(value) <= _LONGEST_PATH else ANY)
            yield expanded, [part for word in redirected for part in _expanded(word, known)]


def _expanded(word: str, known: dict[str, str]) -> list[str]:
    """What the shell makes of a word. It splits the value of a variable that stands in no quotes."""
    if word in ("[", "[["):
        return [word]
    text = re.sub(_VARIABLE, lambda found: known.get(found[1] or found[2], ANY), word)
    if len(text) > _LONGEST_COMMAND:
        raise _MayWriteAnything
    text = re.sub(_EXPANDED, ANY, re.sub(r"""["']""", "", text))
    return text.split() if re.fullmatch(_VARIABLE, word) else [text]


def _assigned(words: list[str]) -> Iterator[tuple[str, str]]:
    """The variables that a command sets, each with a value."""
    rest = _without_prefixes(words)
    for word in words if rest[:1] == ["export"] else words[: len(words) - len(rest)]:
        if found := re.fullmatch(r"(?s)(\w+)=(.*)", word):
            yield found[1], found[2]
    if rest[:1] == ["for"]:
        yield from ((name, value) for name in rest[1:2] for value in rest[3:] or [ANY])
    elif rest[:1] == ["read"]:
        yield from ((name, ANY) for name in rest[1:])


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each, and the files that its output is redirected to."""
    command = command.replace("\r\n", "\n").replace("\\\n", " ")
    inner: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        inner.append(found[1] or found[2] or "")
        return ANY

    while (without := re.sub(_SUBSTITUTION, set_aside, command)) != command:
        command = without
    if "$(" in command or "`" in command:
        raise _MayWriteAnything
    words: list[str] = []
    redirected: list[str] = []
    redirect, depth = "", 0
    for token in re.finditer(_TOKEN, "\n".join([re.sub(_HEREDOC, r"\2", command), *inner, ""])):
        if token["stray"]:
            raise _MayWriteAnything
        if token["separator"]:
            depth += {"(": 1, ")": -1}.get(token["separator"], 0)
            yield words if depth >= 0 else [], redirected  # a lone parenthesis ends a pattern of `case`
            words, redirected, depth = [], [], max(depth, 0)
        elif token["word"] and not redirect:
            words.append(token["word"])
        elif token["word"] and ">" in redirect:
            redirected.append(token["word"])
        redirect = token["redirect"] or ""


def _without_prefixes(words: list[str]) -> list[str]:
    return list(dropwhile(lambda word: word in _PREFIXES or re.match(r"\w+=", word), words))


def _has_option(arguments: list[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, argument) for argument in arguments)


def _written(program: str, arguments: list[str]) -> list[str]:
    if program in _WRITES_NOTHING or _only_describes(program, arguments):
        return []
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if program in _WRITES_ITS_ARGUMENTS:
        return operands + [path.removesuffix(".gz") for path in operands]
    if program in ("cp", "install", "ln", "scp") or (program == "rsync" and not _has_option(arguments, r"--.*|-\w*e")):
        return _copied(operands, arguments)
    if [program, *operands[:2]] == ["aws", "s3", "cp"]:
        return _copied(operands[2:], arguments)
    if program == "sed":
        return _edited_by_sed(arguments)
    if program == "zip" and not _has_option(arguments, r"-\w*[mb]\w*|--.*"):
        return operands[:1]
    if program == "tar" and arguments[1:] and re.fullmatch(r"-?[zjJv]*c[zjJv]*f", arguments[0]):
        return arguments[1:2]
    return _named_by_options([program, *arguments])


def _only_describes(program: str, arguments: list[str]) -> bool:
    """Whether a command prints a program's version or place. A script of the repository may ignore its arguments."""
    if program == "command":
        return arguments[:1] in (["-v"], ["-V"])
    if re.search(rf"[/{ANY}]|\.(?:sh|py|ps1)$", program):
        return False
    if arguments in (["--version"], ["-version"], ["-v"], ["-V"]):
        return True
    return arguments[:1] == ["version"] and program in _HAS_A_VERSION_COMMAND


def _copied(operands: list[str], arguments: list[str]) -> list[str]:
    """The destination, which may be a folder, and the name that each source would have in it."""
    if not operands or _has_option(arguments, r"-[a-zA-Z]*t|--target-directory.*"):
        raise _MayWriteAnything
    *sources, destination = operands
    if re.match(_REMOTE_PATH, destination):
        return []
    names = (os.path.basename(source.rpartition(":")[2].rstrip("/")) or "." for source in sources)
    inside = [os.path.join(destination, name) for name in names]
    is_absolute_folder = os.path.isabs(destination) and ANY not in destination and os.path.isdir(destination)
    is_folder = is_absolute_folder or os.path.basename(destination) in ("", ".", "..")
    is_recursive = _has_option(arguments, r"-[a-zA-Z]*[rRaT][a-zA-Z]*|--recursive|--archive")
    return inside if is_folder and not is_recursive else [destination, *inside]


def _edited_by_sed(arguments: list[str]) -> list[str]:
    options = [argument for argument in arguments if argument.startswith("-")]
    operands = [argument for argument in arguments if argument and argument not in options]
    if any(re.search(r"(?:^|[/;{\s])[gp\d]*[we](?:\s|$)", operand) for operand in operands) or "-f" in options:
        raise _MayWriteAnything  # its script writes a file or runs a command
    is_in_place = _has_option(options, r"-[a-zA-Z]*i.*|--in-place.*")
    has_script_in_option = _has_option(options, r"-[a-zA-Z]*e.+|--(?:expression|file)=.*")
    return operands[0 if has_script_in_option else 1 :] if is_in_place else []


def _named_by_options(words: list[str]) -> list[str]:
    starts = (" ".join(words[:length]) for length in range(1, 5))
    program = next((start for start in starts if start in _OUTPUT_OPTIONS), None)
    if program is None:
        raise _MayWriteAnything
    if (own_names := _CHOOSES_ITS_OWN_NAMES.get(program)) and _has_option(words, own_names):
        raise _MayWriteAnything
    options, found = _OUTPUT_OPTIONS[program], []
    for word, following in pairwise([*words[1:], ""]):
        for option in options:
            # Short options may be joined, as in -sSo file or -qO-.
            spelling = rf"-[a-zA-Z]*?{option[1]}(.*)" if re.fullmatch("-.", option) else rf"{option}(?:=(.*))?"
            if match := re.fullmatch(spelling, word):
                found.append(match[1] or following)
    if program == "wget" and not found:
        raise _MayWriteAnything
    return found + ([f"{path}.pub" for path in found] if program == "ssh-keygen" else [])

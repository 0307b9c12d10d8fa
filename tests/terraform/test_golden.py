"""golden/NAME/input must become golden/NAME/want. docs/development.md describes a case."""

import re
import shutil
import subprocess
import tomllib

import hcl2
import pytest

from support import ROOT, codemod, read_tree
from support.equivalence import assert_equivalent, copy_tree, files_with_modes
from support.terragrunt import assert_units_equivalent

CASES = {path.parent.name: tomllib.loads(path.read_text()) for path in sorted(ROOT.glob("golden/*/case.toml"))}
RUNS = [
    pytest.param(name, values, id=f"{name}-{index}")
    for name, case in CASES.items()
    for index, values in enumerate(case.get("runs", [{}]))
    if "units" not in case
]


def links(folder):
    return {path.relative_to(folder): path.readlink() for path in folder.rglob("*") if path.is_symlink()}


@pytest.mark.parametrize("name", CASES)
def test_input_becomes_want(name, tmp_path, request):
    case, folder = CASES[name], ROOT / "golden" / name
    work = copy_tree(folder / "input", tmp_path / "work")
    done = codemod(work, "apply", *case.get("args", []))
    if request.config.getoption("--update-golden"):
        shutil.rmtree(folder / "want", ignore_errors=True)
        copy_tree(work, folder / "want")

    assert files_with_modes(work) == files_with_modes(copy_tree(folder / "want", tmp_path / "want"))
    assert links(work) == links(folder / "input")
    assert done.returncode == bool(case.get("left"))
    assert all(code in done.stdout for code in case.get("left", []))

    code = b"\n".join(data for file, data in read_tree(work).items() if re.search(r"\.(tf|tofu|hcl)(\.json)?$", file))
    kept = re.findall(rb"keep: [\w ]*\w", b"\n".join(read_tree(folder / "input").values()))
    assert [comment for comment in kept if comment not in code] == []
    assert [pattern for pattern in case.get("expect", []) if not re.search(pattern.encode(), code)] == []
    assert [pattern for pattern in case.get("reject", []) if re.search(pattern.encode(), code)] == []

    assert codemod(work, "apply", "--dry-run", *case.get("args", [])).stdout == ""


@pytest.mark.parametrize("name", CASES)
def test_dry_run_prints_the_same_change(name, tmp_path):
    folder = ROOT / "golden" / name
    work = copy_tree(folder / "input", tmp_path / "work")
    diff = codemod(work, "apply", "--dry-run", *CASES[name].get("args", [])).stdout
    assert read_tree(work) == read_tree(folder / "input")
    patch = diff.encode(errors="surrogateescape")
    subprocess.run(["git", "apply", "--allow-empty", "--whitespace=nowarn"], cwd=work, input=patch, check=True)
    assert read_tree(work) == read_tree(folder / "want")


def reads(path):
    try:
        hcl2.loads(path.read_text(encoding="utf-8-sig", errors="replace") + "\n")
    except Exception:
        return False
    return True


def test_an_independent_reader_takes_what_it_took_before():
    pairs = [
        (ROOT / "golden" / name / "input" / new.relative_to(ROOT / "golden" / name / "want"), new)
        for name in CASES
        for new in (ROOT / "golden" / name / "want").rglob("*.tf")
    ]
    readable = [new for old, new in pairs if reads(old)]
    assert len(readable) > 0.9 * len(pairs)
    assert [new for new in readable if not reads(new)] == []


def test_formatted_input_stays_formatted(terraform):
    done = terraform.run(ROOT / "golden", "fmt", "-check", "-recursive", check=False)
    untidy = set(done.stdout.split() + re.findall(r"on (\S+) line", done.stderr))
    assert {path for path in untidy if "/want/" in path and path.replace("/want/", "/input/") not in untidy} == set()


def judge(engine, name, values, scratch):
    case, folder = CASES[name], ROOT / "golden" / name
    old = copy_tree(folder / "input", scratch / "old")
    if (folder / "baseline").exists():
        copy_tree(folder / "baseline", old)
    assert_equivalent(
        engine,
        old,
        folder / "want",
        scratch,
        root=case.get("root", "."),
        values=values,
        changing=case.get("changing_outputs", []),
        random=case.get("random_outputs", []),
        left=bool(case.get("left")),
    )


@pytest.mark.parametrize(("name", "values"), RUNS)
def test_terraform_gives_the_same_results(name, values, terraform, tmp_path):
    judge(terraform, name, values, tmp_path)


@pytest.mark.parametrize(("name", "values"), [run for run in RUNS if CASES[run.values[0]].get("opentofu")])
def test_opentofu_gives_the_same_results(name, values, tofu, tmp_path):
    judge(tofu, name, values, tmp_path)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "units" in case])
def test_terragrunt_gives_the_same_results(name, toolchain, tmp_path):
    folder = ROOT / "golden" / name
    assert_units_equivalent(toolchain, folder / "input", folder / "want", tmp_path, CASES[name])

"""What apply tells its user: the report, its formats, the exit code, and how it treats a terminal."""

import json
import os
import re
import subprocess
import sys

import pytest

from codemod.migration.carry_out import carry_out
from codemod.migration.plan import Plan
from codemod.project.options import Options
from codemod.report.applied import AppliedReport
from codemod.report.summary import Summary
from codemod.report.terminal import Screen
from codemod.results import Verdict
from codemod.transforms import REGISTRY
from support import ENVIRONMENT, codemod, python, read_tree, write_tree
from support.cli import BY_HAND, RAISES_FLOOR, REQUIREMENT, Terminal, block, mixed, module, without_escapes

COMMAND = [sys.executable, "-m", "codemod"]


def test_a_finished_run_says_what_changed_and_what_comes_next(tmp_path):
    done = codemod(module(tmp_path, "boot"), "apply")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (
        "Migrated 1 of 1 block. 2 files changed, 1 emptied and deleted (versions.tf).\n"
        "Declarations of the provider: 1 removed.\n"
        "Next:\n"
        "  1. Run `codemod rehearse`, if you have not yet: it proves the new code against real state, "
        "and writes nothing.\n"
        "  2. Merge the change, with any `.terraform.lock.hcl` that it edits.\n"
        "  3. After the merge, run `codemod state --all-stacks --apply`: "
        "`init` needs the provider for as long as state lists its blocks.\n"
        "\n"
        "Migrated: 1 block\n"
        "  main.tf:1  data.template_file.boot\n"
    )
    again = codemod(tmp_path, "apply")
    assert (again.returncode, again.stdout) == (0, "No use of hashicorp/template in 1 module.\n")


def test_a_folder_without_terraform_is_told_from_a_clean_one(tmp_path):
    done = codemod(tmp_path, "apply")
    assert (done.returncode, done.stdout.partition(".")[0]) == (0, "No Terraform files found")


def test_a_block_left_has_its_place_code_reason_and_next_step_and_comes_first(tmp_path):
    done = codemod(mixed(tmp_path), "apply")
    assert done.returncode == 1
    order = ["Migrated 2 of 4 blocks", "Next:", "a/main.tf:1: T101", "b/main.tf:7: T305", "T901", "plain/main.tf:1"]
    assert sorted(order, key=done.stdout.index) == order
    assert re.search(r"a/main.tf:1: T101 template_file.token: .*provisioner\n +Next: (.*)", done.stdout)[1] == (
        REGISTRY.causes["T101.unsupported-argument"].next_step
    )
    assert "Left: 1 with --assume, 1 by hand." in done.stdout
    assert "codemod explain T101" in done.stdout


def test_a_report_of_many_blocks_stays_short_unless_verbose(tmp_path):
    for number in range(50):
        module(tmp_path / f"team{number % 4}" / f"app{number}", "a", "b")
        write_tree(tmp_path, {f"floors/{number}/main.tf": RAISES_FLOOR})
    write_tree(tmp_path, {"a/main.tf": BY_HAND})
    short = codemod(tmp_path, "apply", "--dry-run").stderr
    assert len(short.splitlines()) < 50
    assert re.search(r"team0/ +26 blocks", short)
    assert "and 45 more; --verbose lists all" in short
    assert "a/main.tf:1: T101" in "".join(short.splitlines()[:12])
    long = codemod(tmp_path, "apply", "--dry-run", "--verbose").stderr
    assert long.count("data.template_file.a\n") == 50
    assert "more;" not in long


def test_a_dry_run_keeps_stdout_for_the_diff_in_both_formats(tmp_path):
    before = read_tree(mixed(tmp_path))
    text, as_json = (codemod(tmp_path, "apply", "--dry-run", "--format", form) for form in ("text", "json"))
    assert text.stdout == as_json.stdout
    assert "+  value = local.boot\n" in text.stdout
    assert "T101" not in text.stdout
    assert "Would migrate 2 of 4 blocks" in text.stderr
    assert "terraform init" not in text.stderr
    assert json.loads(as_json.stderr)["written"] is False
    assert read_tree(tmp_path) == before


def test_json_tells_what_was_written(tmp_path):
    before = read_tree(mixed(tmp_path))
    done = codemod(tmp_path, "apply", "--format", "json")
    report, after = json.loads(done.stdout), read_tree(tmp_path)
    assert (report["version"], report["written"], report["exit_code"], done.returncode) == (1, True, 1, 1)
    assert report["files"] == [
        {"path": path, "deleted": path not in after} for path in before if after.get(path) != before[path]
    ]


def test_exit_zero_hides_what_is_left_but_not_errors(tmp_path):
    mixed(tmp_path)
    assert codemod(tmp_path, "apply", "--exit-zero", "a").returncode == 0
    assert json.loads(codemod(tmp_path, "apply", "--exit-zero", "--format=json", "a").stdout)["exit_code"] == 0
    assert codemod(tmp_path, "apply", "--exit-zero", "missing").returncode == 2


def test_blocks_set_aside_on_purpose_are_named_and_do_not_fail(tmp_path):
    write_tree(module(tmp_path, "a"), {"kept.tf": "# codemod: ignore\n" + block("kept")})
    done = codemod(tmp_path, "apply", "--skip", "template-file")
    assert done.returncode == 0
    assert "Left: 1 skipped, 1 ignored. The provider is still needed." in done.stdout


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_missing_path_goes_to_stderr_and_stops_nothing_else(tmp_path, form):
    module(tmp_path / "here", "a")
    done = codemod(tmp_path, "apply", "--format", form, "gone", "here")
    assert done.returncode == 2
    assert "gone: T001: cannot read: No such file or directory" in done.stderr
    assert "templatefile" in (tmp_path / "here/main.tf").read_text()
    assert "incomplete: 1 error" in done.stdout if form == "text" else json.loads(done.stdout)["exit_code"] == 2


def test_blocks_that_could_not_be_saved_are_not_called_migrated(tmp_path):
    (module(tmp_path, "a") / "outputs.tf").chmod(0o444)
    done = codemod(tmp_path, "apply")
    assert done.returncode == 2
    assert "outputs.tf: T004" in done.stderr
    assert "Held back by another problem: 1 block\n  main.tf:1" in done.stdout
    assert "Migrated 0 of 1 block. No file changed." in done.stdout
    assert "terraform init" not in done.stdout
    assert "Merge the change" not in done.stdout


def test_state_comes_before_apply_when_no_removed_block_guards_the_files(tmp_path):
    code = 'resource "template_dir" "d" {\n  source_dir = "${path.module}/in"\n  destination_dir = "/tmp/out"\n}\n'
    write_tree(tmp_path, {"main.tf": code, "in/a": "a", "pin.tf": 'terraform {\n  required_version = "< 1.6"\n}\n'})
    assert "--apply` before any `terraform apply`" in codemod(tmp_path, "apply", "--unsafe-fixes").stdout


def test_a_difference_withholds_the_group_and_unchecked_blocks_are_named(tmp_path, capsys):
    before = read_tree(module(tmp_path / "one", "a", "b"))
    module(tmp_path / "two", "c")
    results = {"a": ("different", "line 1 differs"), "b": ("same", ""), "c": ("not checked", "no sample fits")}

    def proved(migration):
        return migration._replace(verdicts=[Verdict(*use[:4], *results[use.address[-1]]) for use in migration.uses])

    summary = Summary([carry_out(proved(m), write=True) for m in Plan([str(tmp_path)], Options())], written=True)
    AppliedReport(summary, Screen(), str(tmp_path.resolve()), verbose=False).write(2)
    report = capsys.readouterr().out
    assert (summary.exit_code, read_tree(tmp_path / "one")) == (1, before)
    assert "one/main.tf:1: T601 data.template_file.a: line 1 differs" in report
    assert "Held back by another problem: 1 block\n  one/main.tf:8" in report
    assert "Not checked by --verify: 1 block\n  no sample fits:\n    two/main.tf:1" in report
    assert "Verified: 1 same, 1 different, 1 not checked." in report


def test_verify_runs_the_real_engine(tmp_path, terraform, toolchain):
    mirror = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{toolchain}/with-template"\n  }}\n}}\n'
    write_tree(tmp_path, {"cli.tfrc": mirror})
    folder, env = module(tmp_path / "code", "a", "b"), {"TF_CLI_CONFIG_FILE": str(tmp_path / "cli.tfrc")}
    done = codemod(folder, "apply", "--verify", "--engine", terraform.binary, env=env)
    assert done.returncode == 0, done.stderr
    assert "Verified: 2 same." in done.stdout
    assert "templatefile" in (folder / "main.tf").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--verify", "--engine", "no-such-engine"], "cannot find no-such-engine"), (["--engine", "tofu"], "--verify")],
)
def test_nothing_is_written_when_the_proof_asked_for_cannot_run(tmp_path, arguments, message):
    before = read_tree(module(tmp_path, "a"))
    done = codemod(tmp_path, "apply", "--exit-zero", *arguments)
    assert (done.returncode, read_tree(tmp_path)) == (2, before)
    assert message in done.stderr


def colours(text):
    return set(re.findall(r"\x1b\[(\d+)m", text))


@pytest.mark.parametrize("command", ["apply --dry-run", "check", "explain T101"])
def test_colour_is_for_a_terminal_that_wants_it(tmp_path, command):
    mixed(tmp_path)
    assert colours(Terminal(tmp_path, command, NO_COLOR="").finish()[1])
    assert "\x1b" not in Terminal(tmp_path, command, NO_COLOR="1").finish()[1]
    assert "\x1b" not in Terminal(tmp_path, command, TERM="dumb").finish()[1]
    piped = codemod(tmp_path, *command.split())
    assert "\x1b" not in piped.stdout + piped.stderr


def test_a_redirected_diff_is_exact_while_the_report_has_colour(tmp_path):
    folder = module(tmp_path / "code", "a")
    write_tree(folder, {"main.tf": block("a").replace("\n", "\r\n")})
    _, shown = Terminal(folder, "apply --dry-run > ../out.patch").finish()
    assert colours(shown)
    assert (tmp_path / "out.patch").read_bytes().decode() == codemod(folder, "apply", "--dry-run").stdout
    assert "\\r" not in Terminal(folder, "apply --dry-run").finish()[1]


def test_reasons_and_steps_fit_a_narrow_terminal(tmp_path):
    module(tmp_path / "modules/with/a/long/path", "and_a_long_name")
    _, shown = Terminal(mixed(tmp_path), "apply", columns=64).finish()
    assert max(len(line.split("\r")[-1]) for line in without_escapes(shown).split("\n")) <= 64


def test_names_and_code_cannot_steer_the_terminal(tmp_path):
    folder = module(tmp_path / "red\x1b[41m\nMigrated all", "a")
    write_tree(folder, {"main.tf": "# \x1b]0;title\x07\n" + block("a"), "hand.tf": BY_HAND})
    _, shown = Terminal(tmp_path, "apply --dry-run").finish()
    assert "\x1b[41m" not in shown
    assert "\x07" not in shown
    assert r"red\x1b[41m\nMigrated all/hand.tf:1" in shown


def test_a_name_that_the_locale_cannot_show_is_escaped(tmp_path):
    done = codemod(module(tmp_path / "日本", "a").parent, "apply", env={"PYTHONIOENCODING": "latin-1"})
    assert done.returncode == 0
    assert r"\u65e5\u672c/main.tf:1" in done.stdout


@pytest.mark.parametrize(("seconds", "is_shown"), [(0, True), (3600, False)])
def test_a_long_run_has_a_progress_bar_on_a_terminal_only(tmp_path, seconds, is_shown):
    for name in "abcd":
        module(tmp_path / name, name)
    start = (
        f"from codemod import cli; from codemod.report import terminal; terminal._SECONDS_BEFORE_PROGRESS = {seconds}"
    )
    program = ["-c", start + "; cli.main()"]
    code, shown = Terminal(tmp_path, "check", program=program).finish()
    assert (code, bool(re.search(r"Checking .*100%", shown))) == (1, is_shown)
    assert bool(re.search(r"100%\r {42,}\r", shown)) == is_shown  # wiped before the report
    assert python(tmp_path, *program, "check").stderr == ""


@pytest.mark.parametrize("command", ["apply", "apply --dry-run", "check", "check --format sarif", "explain"])
def test_a_closed_pipe_ends_quietly_and_interrupts_no_saving(tmp_path, command):
    for name in "ab":
        module(tmp_path / name, name)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        COMMAND + command.split(), cwd=tmp_path, env=ENVIRONMENT, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert (REQUIREMENT.encode() in read_tree(tmp_path).values()) == (command != "apply")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_diff_that_does_not_fit_the_disk_is_an_error(tmp_path):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*COMMAND, "apply", "--dry-run"], cwd=module(tmp_path, "a"), stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (2, b"Error: No space left on device\n")


def test_ctrl_c_during_a_save_finishes_and_reports_that_save(tmp_path):
    module(tmp_path / "a", "a")
    untouched = read_tree(module(tmp_path / "b", "b"))
    program = (
        "import signal; from codemod import cli; from codemod.output import save as write; save = write.save\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "write.save = lambda changes: signal.raise_signal(signal.SIGINT) or save(changes)\n"
        "cli.main()"
    )
    done = python(tmp_path, "-c", program, "apply", "--exit-zero", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["exit_code"], read_tree(tmp_path / "b")) == (130, 130, untouched)
    assert [(block["path"], block["status"]) for block in report["blocks"]] == [("a/main.tf", "migrated")]
    assert "templatefile" in (tmp_path / "a/main.tf").read_text()

"""The parts of `codemod bulk` that need no git: the list, credentials, merge order, Markdown and workers."""

import os
import re
import signal

import pytest

from codemod.bulk.errors import CannotStart
from codemod.bulk.graph.facts import CallerRisk, RaisedPin, RemoteCall, WaitingCall
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.graph.sources import Sources
from codemod.bulk.listing import Listed, read_list
from codemod.bulk.publish.describe import Description
from codemod.bulk.workdir import Record
from codemod.bulk.workers import run_each
from codemod.live.stacks.stack import Root, Stack
from codemod.project.redact import without_credentials
from codemod.remote.versions import raised_constraint
from codemod.report.summary import Summary
from codemod.results import FileChange, Finding, Migration, Use, Verdict


def test_a_list_as_people_save_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        "\ufeffhttps://example.com/a/infra.git",
        "",
        "  # a comment",
        "\tgit@example.com:b/infra.git  # the same name",
        "ssh://git@EXAMPLE.com/a/infra/",
        "dépôts/c#1 old",
        f"file://{tmp_path}/d%C3%A9p%C3%B4ts/c%231%20old/.git",
    ]
    (tmp_path / "list").write_bytes("\r\n".join(lines).encode())
    entries = read_list("list")
    assert [entry.name for entry in entries] == [lines[0][1:], "git@example.com:b/infra.git", "dépôts/c#1 old"]
    assert entries[2].url == f"{tmp_path}/dépôts/c#1 old"
    assert len({entry.id for entry in entries}) == 3


def test_a_utf_16_list_is_refused_by_name(tmp_path):
    (tmp_path / "list").write_text("a\n", encoding="utf-16")
    with pytest.raises(CannotStart, match="list is UTF-16"):
        read_list(str(tmp_path / "list"))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("https://me:s3cr3t@example.com/a.git", "https://example.com/a.git"),
        ("https://s3cr3t@example.com:8443/a.git", "https://example.com:8443/a.git"),
        ("https://me@corp.example:s3cr3t@example.com/a", "https://example.com/a"),
        ("https://me:s3cr3t/s3cr3t#s3cr3t@s3cr3t@example.com/a", "https://example.com/a"),
        ("https://me:s3cr3t s3cr3t@example.com/a", "https://example.com/a"),
        ("https://me:s3cr3t #s3cr3t@example.com/a", "https://example.com/a"),
        ("https://example.com/a?private_token=s3cr3t&x=1", "https://example.com/a?private_token=***&x=1"),
        ("https://me:12/s3cr3t@example.com/a", "https://example.com/a"),
        ("https://example.com/a #@team/platform", "https://example.com/a"),
        ("ssh://me:s3cr3t@example.com/a", "ssh://example.com/a"),
        ("me:s3cr3t@example.com:a.git", "example.com:a.git"),
        ("ssh://deploy@example.com:2222/a", "ssh://deploy@example.com:2222/a"),
        ("https://example.com:8443/a@b", "https://example.com:8443/a@b"),
        ("git@example.com:a@b.git", "git@example.com:a@b.git"),
    ],
)
def test_names_hold_no_credentials(tmp_path, line, name):
    (tmp_path / "list").write_text(line)
    [entry] = read_list(str(tmp_path / "list"))
    assert (entry.name, entry.id) == (name, Listed.of(name).id)
    assert "s3cr3t" not in entry.id + without_credentials(f"fatal: '{entry.url}' failed", [entry.url])


def test_a_secret_is_hidden_where_a_server_repeats_it():
    assert without_credentials("remote: bad token a+b", ["https://me:a%2Bb@example.com"]) == "remote: bad token ***"


def test_ids_and_shards_are_the_same_in_every_release_and_for_every_spelling():
    for line in ("https://token@example.com/platform/network.git", "git@example.com:platform/network"):
        assert (Listed.of(line).id, Listed.of(line).shard(8)) == ("network-53242be70c", 3)


@pytest.mark.parametrize(
    ("listed", "source", "expected"),
    [
        ("git@github.com:Org/lib.git", "github.com/org/lib", (".", "", False)),
        ("git@github.com:org/lib.git", "github.com/org/lib/modules/a?ref=v1", ("modules/a", "v1", False)),
        ("git@github.com:org/lib.git", "github.com/org/lib.git//a/?ref=a%2Fv1", ("a", "a/v1", False)),
        (
            "https://github.com/org/lib",
            "git@github.com:org/lib.git//modules/a?depth=1&ref=v1",
            ("modules/a", "v1", False),
        ),
        ("https://example.com/a/b/lib", "git::ssh://git@example.com:2222/a/b/lib.git//x", ("x", "", False)),
        ("https://gitlab.com/a/b/lib", "gitlab.com/a/b/lib//x", ("x", "", False)),
        ("https://github.com/org/terraform-aws-vpc", "org/vpc/aws//modules/a", ("modules/a", "", True)),
        ("https://github.com/org/terraform-aws-vpc", "tfr:///org/vpc/aws//a?version=1.2.0", ("a", "1.2.0", True)),
        ("https://example.com/platform/terraform-aws-vpc", "app.terraform.io/corp/vpc/aws", (".", "", True)),
        ("/srv/git/lib.git", "git::https://example.com/org/lib.git", (".", "", False)),
        ("https://github.com/org/lib", "github.com/other/lib", None),
        ("https://github.com/org/lib", "github.com/org/lib-extra", None),
        ("https://github.com/org/terraform-aws-vpc", "terraform-aws-modules/vpc/aws", None),
        ("https://github.com/org/terraform-aws-vpc", "registry.terraform.io/terraform-aws-modules/vpc/aws", None),
    ],
)
def test_which_sources_mean_a_listed_repository(listed, source, expected):
    found = Sources({Listed.of(listed): ""}).find(RemoteCall(source))
    assert (found and found[1:]) == expected


@pytest.mark.parametrize(
    ("old", "version", "new"),
    [
        ("1.0.0", (1, 2, 0), "1.2.0"),
        ("= v1.0.0", (1, 2, 3), "= v1.2.3"),
        ("1.0", (1, 0, 1), "1.0.1"),
        ("~> 1.0.0", (1, 2, 1), "~> 1.2.1"),
        ("~>1.0", (2, 1, 3), "~>2.1"),
        (">= 1.0, < 1.1", (1, 2, 0), ">= 1.2, < 1.3"),
        (">= 1.0.0,<= 1.0.5", (1, 1, 0), ">= 1.1.0,<= 1.1.0"),
        ("> 0.9, < 1.0.3, != 1.0.1", (1, 0, 4), "> 0.9, < 1.0.5, != 1.0.1"),
        ("~> 1.0.0, != 1.1.0", (1, 1, 0), ""),
    ],
)
def test_a_raised_constraint_keeps_its_style(old, version, new):
    assert raised_constraint(old, version) == new


def test_chains_are_ordered_and_circles_are_named():
    uses = {"a": "bc", "b": "cb", "c": "", "d": "e", "e": "d", "f": ""}
    records = {
        Listed.of(f"https://h/{name}"): Record(
            waits=[WaitingCall("", "", "", 1, [f"https://h/{n}"], True, "") for n in used]
        )
        for name, used in uses.items()
    }
    order = MergeOrder(list(records), records)
    assert [[entry.location.name for entry in wave] for wave in order.waves] == [["c"], ["b"], ["a"]]
    assert [entry.location.name for entry in order.circle] == ["d", "e"]


def test_a_repositorys_text_stays_text_and_long_summaries_fit_a_pull_request():
    path = "/r/a|b`\x1b[2J\n# c.tf"
    uses = [Use("/r", path, line, f"data.template_file.n{line}", "migrated", "", "local.n") for line in range(3000)]
    findings = [
        Finding(code, level, path, line, "@team <b> closes #1 at https://me:s3cr3t@example.com")
        for code, level in [
            ("T101.unsupported-argument", "left"),
            ("T901.required-version", "note"),
            ("T903.edited-template", "note"),
        ]
        for line in range(1000)
    ]
    verdicts = tuple(Verdict("/r", path, use.line, use.address, "not checked", "why") for use in uses)
    summary = Summary([Migration(["/r"], [FileChange(path, b"", b"")], uses, [], findings, verdicts)], written=True)
    record = Record(
        raised=[
            RaisedPin(".", "module.a", "a.tf", n, "lib", "v1", f"v1.{n}", ["1234567 @team #1"] * 50, 99)
            for n in range(99)
        ],
        waits=[WaitingCall(".", "module.b", "b.tf", n, ["lib"], True, "at <b>") for n in range(999)],
        risks=[CallerRisk("lib", "block", "T403", f"@team {n}") for n in range(999)],
    )
    description = Description(summary, "/r", record, [Stack(f"@s{n}", Root("/r/@a", False)) for n in range(999)])
    text, message = description.pull_request(), description.commit_message()
    assert len(text) < 60000
    assert "## Minimum versions raised" in text and "more are not shown" in text and "## Steps" in text
    assert r"| `` a\|b`\x1b[2J\n# c.tf:1 `` |" in text
    assert not re.search("[@<]|#1", re.sub("`` .*? ``|`.*?`", "", text))
    assert "- and 4,069 more" in message
    assert not re.search("s3cr3t|\x1b", text + message)


def test_a_worker_that_dies_costs_one_task():
    def work(number):
        if number == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return str(number)

    ended = dict(run_each(work, range(5), jobs=2, timeout=60))
    assert ended == {0: "0", 1: "1", 2: "its process was killed or crashed", 3: "3", 4: "4"}


def test_a_pull_request_tells_open_points_and_old_syntax_from_blocks_left():
    point = Finding(
        "T906.unknown-template", "note", "/r/main.tf", 1, "a caller may pass another template", "data.template_file.a"
    )
    old_syntax = Finding("T902.remaining-syntax", "left", "/r/main.tf", 9, "a quoted type")
    use = Use("/r", "/r/main.tf", 1, point.address, "migrated", "", "local.a", open=(point,))
    summary = Summary([Migration([], [], [use], [], [point, old_syntax])], written=True)
    text = Description(summary, "/r", Record()).pull_request()
    assert text.startswith("Migrates 1 of 1 block. Some code still needs Terraform's own 0.12 upgrade.\n")
    assert text.count(point.message) == 1
    assert text.index("## Open until you check a plan") < text.index(point.message)

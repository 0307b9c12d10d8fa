"""Edits to .tf.json files: every reference follows, the result is JSON, and the rest keeps its bytes."""

import json

import pytest

from support.mutations import migrated

BLOCK = '"data": {"template_file": {"a": {"template": "${file(\\"t\\")}"}}}'
OLD, NEW = '"${data.template_file.a.rendered}"', '"${local.a}"'
LOCAL = '"a": "${templatefile(\\"t\\", {})}"'


def rewritten(folder, text):
    files, _, findings = migrated(folder, {"main.tf.json": text.encode(), "t": b"text"})
    assert [finding for finding in findings if finding.level != "note"] == []
    return files["main.tf.json"].decode()


@pytest.mark.parametrize(
    "body",
    [
        '{"rule":{"a":REF},"rule":{"a":"2"}}',
        '{"outer":{"rule":{"a":"1"},"rule":{"a":REF},"rule":{"a":"3"}}}',
        '{"provisioner":{"file":{"//":"why","content":REF}},"provisioner":{"local-exec":{"command":"x"}}}',
        '{"provisioner":{"file":{"content":"x"},"local-exec":{"command":REF}}}',
        '{"provisioner":[{"file":[{"content":REF} , {"content":"x"}]}]}',
        '[{"list":[1.50,REF,-2,1e3,"\\u00e9\\/\\ud800\\u0000"]}]',
        '{"map":{"${ var.key }":REF,"%{ if true ~} k%{ endif }":1.0,"//":"a key"}}',
        '{"big":' + "9" * 5000 + ',"a":REF}',
    ],
    ids=lambda body: body[:30],
)
def test_only_the_reference_changes(tmp_path, body):
    resource = '"resource":{"x":{"r":' + body + "}}"
    want = f'{{{resource.replace("REF", NEW)}, "locals": {{{LOCAL}}}}}'
    assert rewritten(tmp_path, f"{{{BLOCK},{resource.replace('REF', OLD)}}}") == want


@pytest.mark.parametrize(
    ("before", "after"),
    [("null", "{NEW}"), ("{}", "{NEW}"), ("[]", "[{NEW}]"), ('{"x":1}', '{"x":1, NEW}'), ("[{}]", "[{}, {NEW}]")],
)
def test_the_local_joins_those_that_are_there(tmp_path, before, after):
    assert rewritten(tmp_path, f'{{{BLOCK},"locals":{before}}}') == f'{{"locals":{after.replace("NEW", LOCAL)}}}'


def test_comments_of_replaced_blocks_survive(tmp_path):
    blocks = {name: {"//": f"About {name}.", "template": '${file("t")}'} for name in "ab"}
    new = rewritten(tmp_path, json.dumps({"data": {"template_file": blocks}, "locals": {"//": "Mine.", "x": 1}}))
    assert new.count('"//"') == 1
    assert json.loads(new)["locals"]["//"] == "Mine. About a. About b."


def test_new_members_follow_the_files_style(tmp_path):
    old = f'\ufeff{{\r\n\t{BLOCK},\r\n\t"output": {{"o": {{"value": {OLD}}}}}\r\n}}'
    new = f'\ufeff{{\r\n\t"output": {{"o": {{"value": {NEW}}}}},\r\n\t"locals": {{\r\n\t\t{LOCAL}\r\n\t}}\r\n}}'
    assert rewritten(tmp_path, old) == new


def test_half_a_surrogate_pair_in_a_rewritten_string_reads_as_in_terraform(tmp_path):
    new = rewritten(tmp_path, f'{{{BLOCK},"output":{{"o":{{"value":"\\ud800{OLD[1:]}}}}}}}')
    assert json.loads(new)["output"]["o"]["value"] == "\ufffd${local.a}"

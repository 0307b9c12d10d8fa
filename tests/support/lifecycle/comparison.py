"""Says whether the new code did worse than the old code in one step."""

import json
import re
from dataclasses import replace
from typing import NamedTuple

from .stack import KEY_FILE_TEXT
from .workspace import STACK_NAME

# Resources that the generator wrote and that a migration has to leave alone.
KEPT = re.compile(r"\b(terraform_data|local_sensitive_file)\.|\blocal_file\.(copy|note)")
STACK_PREFIX = re.compile(rf"module\.{STACK_NAME.pattern}\.|{STACK_NAME.pattern}-")


class Difference(NamedTuple):
    step: str
    kind: str
    detail: str

    def __str__(self):
        return f"{self.step}: {self.kind}: {STACK_PREFIX.sub('', self.detail)}"


def compare(step, old, new):
    """Returns the first way in which the Outcome new is worse than old, or None."""
    if new.error:
        return Difference(step, f"fails ({re.split('[:,]', new.error)[0]})", " ".join(new.error.split()))
    for check in (_replaced, _other_values, _other_files, _leaked, _lost_dependencies):
        for kind, detail in check(old, new):
            return Difference(step, kind, detail)
    return None


def destroyed(outcome):
    actions = outcome.actions.items()
    return {address for address, action in actions if action in ("replace", "delete") and KEPT.search(address)}


def without_files_lost_sooner(old, new):
    """A template_dir that is left, with create_before_destroy, deletes its files whenever it is replaced.

    If a later change creates it in the old code and replaces it in the new, the old code lost them one change sooner.
    """
    replaced = (address for address, action in new.actions.items() if action == "replace")
    if any("template_dir." in address and old.actions.get(address) == "create" for address in replaced):
        return replace(old, files={path: content for path, content in old.files.items() if path in new.files})
    return old


def missed_change(step, old_before, old, new_before, new):
    """The id of a template_dir has another value after the migration, but must still change with the files."""
    if old.files and old.files != old_before.files and _watched(old) != _watched(old_before):
        if _watched(new) == _watched(new_before):
            return Difference(step, "same id", "the files changed, and the id did not")
    return None


def _replaced(old, new):
    for address in sorted(destroyed(new) - destroyed(old)):
        deferred = [item for item, action in new.actions.items() if action == "read" and item not in old.actions]
        yield "replaces", f"{address}; deferred: {', '.join(deferred) or 'nothing new'}"


def _other_values(old, new):
    before, after = _values(old), _values(new)
    for key in sorted(before | after):
        if json.dumps(before.get(key)) != json.dumps(after.get(key)):
            yield "other value", f"{key} was {before.get(key)!r}, is {after.get(key)!r}"


def _other_files(old, new):
    for path, content in old.files.items():
        if new.files.get(path) != content:
            yield "other file" if path in new.files else "loses a file", f"{path}: {content}, {new.files.get(path)}"


def _leaked(old, new):
    if KEY_FILE_TEXT in json.dumps(new.resources) and KEY_FILE_TEXT not in json.dumps(old.resources):
        yield "leaks", "state holds the text of a file that a template read"


def _lost_dependencies(old, new):
    after = dict(_instances(new))
    for address, instance in _instances(old):
        if new.actions.get(address) == "update" != old.actions.get(address):
            continue  # a new mark alone updates it, and Terraform 1.5 then records only some of its dependencies
        lost = set(instance.get("dependencies", ())) - set(after[address].get("dependencies", ()))
        for dependency in sorted(filter(KEPT.search, lost)):
            yield "loses a dependency", f"{address} no longer waits for {dependency}"


def _instances(outcome):
    for resource in outcome.resources:
        address = f"{resource.get('module', '')}.{resource['type']}.{resource['name']}".lstrip(".")
        if resource["mode"] == "managed" and KEPT.search(address):
            for instance in resource["instances"]:
                yield address + (f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""), instance


def _values(outcome):
    return outcome.outputs | {
        address: [instance["attributes"].get(key) for key in ("input", "triggers_replace", "content")]
        for address, instance in _instances(outcome)
        if "watcher" not in address
    }


def _watched(outcome):
    return [instance["attributes"]["input"] for address, instance in _instances(outcome) if "watcher" in address]

"""Which state each stack addresses, and which of them the engine would reach if it were run by hand."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from codemod.hcl.scan import HclError
from codemod.live.stacks.backend_settings import (
    ACCOUNT_KEYS,
    BackendSettings,
    of_arguments,
    saved_by_init,
)
from codemod.live.stacks.stack import Root, Stack, data_folder
from codemod.programs.terraform import TerraformError, chosen_options


def values_of(backend_config: Sequence[str], root: Root) -> dict[str, object]:
    try:
        return of_arguments(backend_config, root.path)
    except (OSError, HclError):
        return {"key": backend_config}  # equal to no other; the error comes once the stack is run


def settings_of(stack: Stack, block: BackendSettings) -> BackendSettings:
    return _with_env(block.with_values(values_of(stack.backend_config, stack.root)), stack)


def _with_env(settings: BackendSettings, stack: Stack) -> BackendSettings:
    """A setting wins over a variable, even if it is only what the last `init` saved."""
    env = dict(stack.env)
    if settings.kind == "s3" and "AWS_PROFILE" in env:
        settings = settings._replace(values={"profile": env["AWS_PROFILE"], **settings.values})
    return settings.with_environment(env)


def _names_its_state(stack: Stack, block: BackendSettings) -> bool:
    return bool(stack.backend_config) or address_of(_with_env(block, stack)) != address_of(block)


def address_of(settings: BackendSettings) -> dict[str, object]:
    """What tells one state from another."""
    keys = (*settings.address_keys, *ACCOUNT_KEYS, "key")
    return {key: value for key in keys if (value := settings.nested(key) or settings.text(key))}


def _data_folder(stack: Stack) -> str:
    return os.path.join(stack.root.path, dict(stack.env).get("TF_DATA_DIR") or data_folder(stack.root.path))


def _was_initialised(stack: Stack, block: BackendSettings) -> bool:
    """Whether the user's last `init` was given this stack's settings. It may have been given more."""
    if not _names_its_state(stack, block) or not (saved := saved_by_init(_data_folder(stack))):
        return False
    own, reached = address_of(settings_of(stack, block)), address_of(_with_env(saved, stack))
    return own == reached or (own != address_of(block) and own.items() <= reached.items())


def _has_a_twin(stack: Stack, stacks: Sequence[Stack], block: BackendSettings) -> bool:
    """Whether another leaves its state to the same `init`, which was then run for only one of them."""
    saved = saved_by_init(folder := _data_folder(stack))
    if stack.other_than or not saved or address_of(saved) == address_of(block):
        return False
    others = (other for other in stacks if other != stack and other.workspace == stack.workspace)
    return any(_data_folder(other) == folder and not _names_its_state(other, block) for other in others)


def as_last_initialised(stacks: Sequence[Stack], block: BackendSettings) -> Iterator[Stack]:
    """Marks the stack that the engine reaches now. Its saved settings may hold more, such as credentials."""
    reached = block.with_values(values_of(standing_arguments(), stacks[0].root))
    initialised = [stack for stack in stacks if _was_initialised(stack, block)]
    is_taken = any(stack.backend_config for stack in initialised)
    for stack in stacks:
        folder = _data_folder(stack)
        may_be_elsewhere = _names_its_state(stack, block) or is_taken or _has_a_twin(stack, stacks, block)
        follows_init = stack in initialised or not may_be_elsewhere
        is_same_address = address_of(settings_of(stack, block)) == address_of(_with_env(reached, stack))
        is_in_block = is_same_address and not saved_by_init(folder)
        has_same_env = all(os.environ.get(name) == value for name, value in stack.env if "TF_VAR_" not in name)
        is_default = (follows_init or is_in_block) and has_same_env
        yield stack._replace(data_folder=folder, follows_init=follows_init, is_default=is_default)


def has_plain_stack(root: Root, block: BackendSettings, stacks: Sequence[Stack]) -> bool:
    """Whether the root module reaches one more state when it is given none of these stacks' settings."""
    if not all(_names_its_state(stack, block) for stack in stacks):
        return False
    if not stacks:
        return True
    if saved_by_init(data_folder(root.path)) and not any(_was_initialised(stack, block) for stack in stacks):
        return True
    if not all(stack.backend_config for stack in stacks):
        return False
    addresses = [address_of(settings_of(stack, block)) for stack in stacks]
    standing = values_of(standing_arguments(), root)
    if block._replace(values=standing).names_one_state():
        return address_of(block.with_values(standing)) not in addresses
    if address_of(block) in addresses:
        return False
    if block.is_local:
        return os.path.isfile(block.local_path(root.path, "default"))
    return not block.missing and all(address.keys() <= address_of(block).keys() for address in addresses)


def standing_arguments() -> list[str]:
    """The values of -backend-config in TF_CLI_ARGS_init."""
    try:
        return [option.partition("=")[2] for option in chosen_options("init", ["backend-config"], os.environ)]
    except TerraformError:
        return []  # told once the stack is run

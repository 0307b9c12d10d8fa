"""The types of what a rule finds out about a block. A rule stores them in its Fix; checks and passes only read them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, NewType, Protocol

from codemod.hcl.nodes import Address, Attribute, Block, Call, Node, Ref

if TYPE_CHECKING:
    from codemod.analysis.dependencies.certainty import SurelyDeferred
    from codemod.analysis.dependencies.flow import Sink
    from codemod.analysis.expressions.secrets import Sensitivity


# A block to which depends_on only gives an order, such as a resource.
NeverDeferred = NewType("NeverDeferred", Block)


class Wait(NamedTuple):
    """A block that must gain depends_on entries. Its type is the proof that they defer nothing new."""

    consumer: SurelyDeferred | NeverDeferred
    dependencies: tuple[Address, ...]


class PossibleConsumer(NamedTuple):
    """A data source that may use the text. Since that is not sure, it gains no depends_on."""

    block: Block
    awaited: Address


class Deferral(NamedTuple):
    """What kept a block's result unknown."""

    deferring: list[Ref]
    unseen: list[Ref]  # their values do not reach the new result
    kept_unknown: list[Address]  # those of them that can() still waits for
    possible_consumers: tuple[PossibleConsumer, ...] = ()


class ValidationFailure(NamedTuple):
    """An argument that validation accepted while the block was unknown, and now rejects or may reject."""

    attribute: Attribute
    workspace: str | None
    is_certain: bool = True  # False: that is for a provider or a remote module to say
    is_skipped_as_a_local: bool = False  # it is in a template_file with no known instance
    edited_local: str = ""  # it only fails once this local leaves the block no instances
    is_flag: bool = False  # that local is a bool, and leaves the argument's own block no instances either


class FileRead(NamedTuple):
    """A file function in a template."""

    call: Call
    template: str


class TemplateUsage(Protocol):
    """Where a block's templates use each of its vars."""

    complete: bool  # every template that may be rendered was read
    uses: dict[str, list[Ref]]


class SensitiveResult(NamedTuple):
    """Where a result goes that is, or may be, sensitive after the rewrite."""

    sensitivity: Sensitivity
    sinks: list[Sink]  # every argument that gets it
    in_state: list[Sink]  # the arguments of resources that surely become sensitive
    root_outputs: list[Sink]  # the outputs that fail the plan if their module is a root module
    outputs_to_declare: list[Sink]  # those of them that gain `sensitive = true`
    rejected_by: Sink | None  # an argument that takes no sensitive value


class SourceFiles(NamedTuple):
    """What the source_dir of a template_dir holds today."""

    source: Node
    paths: list[str]
    modes: dict[str, int]  # by the path within the folder
    usual_mode: int
    complete: bool  # every folder that source_dir may name was read
    functions: set[str]  # those that the templates call

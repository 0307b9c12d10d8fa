"""The rules, checks and passes. A file in this folder, or in one below it, joins the registry by being there."""

from codemod.engine.registry import Registry

REGISTRY = Registry(__name__, shared="shared", causes="causes", without_rules=("checks", "passes"))

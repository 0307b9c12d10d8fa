"""Whether a value may carry Terraform's sensitive mark."""

from __future__ import annotations

import re

from codemod.hcl.nodes import Call, Node, Object, Ref, Step, Traversal, top_block
from codemod.hcl.template import unwrap
from codemod.terraform.module import Module
from codemod.terraform.values import is_call, is_true, origins

# Provider schemas are not at hand, so sensitive attributes are known by their names.
_SECRET_NAME = re.compile(
    r"(?:.*_)?(?:password|passwd|passphrase|secret|token|credentials?|connection_string|preshared_key|plaintext"
    r"|secret_(?:key|access_key|string|binary|data|value)|private_key(?:_(?:pem|openssh|pem_pkcs8))?|client_key"
    r"|(?:primary|secondary)_(?:\w+_)?key|instrumentation_key|api_key|bcrypt_hash|password_v4|sas)"
    r"|kube_(?:admin_)?config(?:_raw|s)?|kubeconfig|sensitive_content"
)
_SECRET_ATTRIBUTES = {
    "random_password": ("result",),
    "random_bytes": ("base64", "hex"),
    "local_sensitive_file": ("content", "content_base64"),
    "aws_ssm_parameter": ("value",),
    "aws_ssm_parameters_by_path": ("values",),
    "aws_api_gateway_api_key": ("value",),
    "aws_secretsmanager_random_password": ("random_password",),
    "azurerm_key_vault_secret": ("value",),
    "azuread_application_password": ("value",),
    "azuread_service_principal_password": ("value",),
    "kubernetes_secret": ("data", "binary_data"),
    "kubernetes_secret_v1": ("data", "binary_data"),
    "vault_generic_secret": ("data", "data_json"),
    "vault_kv_secret": ("data", "data_json"),
    "vault_kv_secret_v2": ("data", "data_json"),
    "sops_file": ("data", "raw"),
    "tfe_outputs": ("values",),
}
TEMPLATE_INPUTS = ("template", "vars", "for_each")


def may_be_secret(node: Node | None, module: Module) -> bool:
    if node is None:
        return False
    key = ("secret", node)
    if key not in module.memo:
        module.memo[key] = False
        module.memo[key] = _may_be_secret(node, module)
    return bool(module.memo[key])


def _may_be_secret(node: Node, module: Module) -> bool:
    if isinstance(node, Call) and node.name in ("sensitive", "nonsensitive"):
        return node.name == "sensitive"
    if isinstance(node, Ref) and node.binder() is None and _reference_is_secret(node, module):
        return True
    if isinstance(node, Traversal) and _reads_secret_of_passed_resource(node, module):
        return True
    if is_call(node, "length", "keys") and _is_all_instances(unwrap(node.children[0]), module):
        return False
    return any(may_be_secret(child, module) for child in node.children)


def _is_resource(ref: Ref) -> bool:
    return len(ref.address) > 1 and ref.root not in ("var", "local", "each", "count", "path", "terraform")


def _is_all_instances(node: Node, module: Module) -> bool:
    """The collection of a block's instances has no mark of its own."""
    if not isinstance(node, Ref) or node.binder() or not _is_resource(node):
        return False
    return module.is_multiple(node.address) and node.is_whole_or_splat


def _reads_secret_of_passed_resource(node: Traversal, module: Module) -> bool:
    """As in `db.password`, where a loop, a function, a local or a variable hands on the whole resource."""
    if not node.steps or not _SECRET_NAME.fullmatch(node.steps[-1].name):
        return False
    wholes = (origin.node for origin in origins(node, module, inputs=True) if origin.keys)
    return any(_is_resource(ref) for whole in wholes for ref in whole.references)


def _member(value: Node | None, steps: list[Step]) -> Node | None:
    """The part of a literal object that the steps pick, or as much of it as can be told."""
    for step in steps:
        if not isinstance(value, Object) or not step.name or any(item.name is None for item in value.items):
            break
        value = next((item.value for item in reversed(value.items) if item.name == step.name), None)
    return value


def _reference_is_secret(ref: Ref, module: Module) -> bool:
    address = ref.address
    if len(address) < 2 or ref.root in ("path", "count", "terraform", "self"):
        return False
    if ref.root == "var":
        passed = ((call.caller.argument(call.block.address, address[1]), call.caller) for call in module.callers)
        is_declared = is_true(module.argument(address, "sensitive"))
        return is_declared or any(may_be_secret(_member(value, ref.rest), caller) for value, caller in passed)
    if ref.root == "local":
        return any(may_be_secret(_member(item.value, ref.rest), module) for item in module.local(address[1]))
    if ref.root == "each":
        return address[1] == "value" and may_be_secret(top_block(ref).get("for_each"), module)
    names = module.attributes_read(ref)
    if ref.root == "module" and (call := module.call(address[1])) and (child := call.target):
        outputs = [block.address for block in child.blocks("output", *names[:1])]
        return any(
            is_true(child.argument(output, "sensitive")) or may_be_secret(child.argument(output, "value"), child)
            for output in outputs
        )
    if address[-2] == "template_file":
        return any(may_be_secret(module.argument(address, name), module) for name in TEMPLATE_INPUTS)
    known = _SECRET_ATTRIBUTES.get(address[-2], ())
    if not names:
        return bool(known) or address[-2] == "tls_private_key"
    if names[0] in known or any(map(_SECRET_NAME.fullmatch, names)):
        return True
    # An argument that was given a secret keeps the mark when it is read back.
    is_argument = ref.root != "module" and names[0] not in ("id", "arn")
    return is_argument and may_be_secret(module.argument(address, names[0]), module)

"""Whether a value may carry Terraform's sensitive mark."""

from __future__ import annotations

import re

from codemod.hcl.nodes import Call, Node, Ref, top_block
from codemod.terraform.module import Module
from codemod.terraform.values import is_true, origins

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
TEMPLATE_INPUTS = ("template", "vars", "count", "for_each")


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
    return any(may_be_secret(child, module) for child in node.children)


def _reference_is_secret(ref: Ref, module: Module) -> bool:
    address, names = ref.address, [step.name for step in ref.rest if step.kind == "attribute"]
    if len(address) < 2 or ref.root in ("path", "count", "terraform", "self"):
        return False
    if ref.root == "var":
        passed = ((call.caller.argument(call.block.address, address[1]), call.caller) for call in module.callers)
        return is_true(module.argument(address, "sensitive")) or any(may_be_secret(*value) for value in passed)
    if ref.root == "local":
        values = [item.value for item in module.local(address[1])]
        if not any(may_be_secret(value, module) for value in values):
            return False
        parts = [origin for origin in origins(ref, module) if origin.node is not ref]
        is_plain_object = bool(ref.rest and parts) and all(
            v.text[0] == "{" and "sensitive" not in v.text for v in values
        )
        return not is_plain_object or any(may_be_secret(part.node, part.module) for part in parts)
    if ref.root == "each":
        return address[1] == "value" and may_be_secret(top_block(ref).get("for_each"), module)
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

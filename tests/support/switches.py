"""Small modules whose blocks may be switched off."""

OFF, PROD, ASKED = "local.on ? 1 : 0", 'terraform.workspace == "prod" ? 1 : 0', "var.on ? 1 : 0"
T = "data.template_file.t"


def block(header, *lines):
    return header + " {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def template(count=OFF, text='"{}"', *lines, name="t"):
    return block(f'data "template_file" "{name}"', *[f"count = {count}"] * bool(count), f"template = {text}", *lines)

"""The codes of the refusals and notes that only show while code is written."""

from codemod.engine.kinds import Explanation

T102 = Explanation(
    "T102",
    "A reference has no counterpart",
    "Rewrite the reference at the place named, then run again.",
    "Code reads an attribute that the replacement lacks, or the block's order could only be kept by a depends_on "
    "that makes a cycle. Where the plan needs the keys of .vars, a var that is known only after apply must never "
    "be null.",
    "count = length(data.template_file.boot.vars)",
    "Read the value from where the block gets it.",
    heading="The replacement cannot give what is read",
    can_assume=True,
)
T301 = Explanation(
    "T301",
    "The result depends on Terraform 0.11 or provider 1.x",
    "Pin the provider version that runs today, or pass --assume T301 if the assumption holds.",
    'Provider 1.x reads every $$ as $ and has no %{ directives; Terraform 0.11 turns true into "1" and '
    "divides whole numbers. It matters here, and either the code does not say which version runs, or no "
    "rewrite is exact. No option accepts a division with a known remainder, or a letter with a separate accent.",
    'data "template_file" "boot" {\n  template = "${file("boot.sh")}" # holds: echo $$HOME\n  vars {}\n}',
    'Add provider "template" { version = "1.0.0" } or "2.2.0", whichever `terraform version` shows, and run again.',
    can_assume=True,
)
T303 = Explanation(
    "T303",
    "Terraform would read a template differently",
    "Rewrite the template at the place named, then run again.",
    "The template uses something of the provider's 2019 dialect that cannot be converted where it stands, or "
    "calls a function that Terraform's templates do not allow. The provider also ran uuid(), bcrypt() and "
    "timestamp() during the plan, and for a template_dir only once. Terraform runs them in every apply, so what "
    "is cut from the result is unknown in every plan, and it fails if two renderings with the same vars differ. "
    "Some functions also changed for unusual values: the order of a set, flatten of nested tuples, substr with a "
    "length of 0, joined emoji, times that are not RFC 3339, IPv6 masks, % of fractions, numbers above 2^53. If the "
    "repository shows such a value, the block stays. If it only cannot be ruled out, --assume T303 accepts it.",
    '${templatefile("inner.tpl", { name = name })}',
    'Render the inner template in the module and pass it as a var. Write $$${x} as ${"$$"}${x}, and %${ as %$${. '
    "Pass a random value or a time as a var, from a resource such as random_uuid or time_static.",
    can_assume=True,
)
T304 = Explanation(
    "T304",
    "A template file is broken",
    "Repair the template, then run again.",
    "The template cannot be read, is not UTF-8 text, has a syntax error or lacks a var. The provider fails on "
    "it too whenever the block is evaluated. A Git LFS pointer is no template: run `git lfs pull`.",
    "echo ${HOME:-/root}",
    "Write a shell's ${...} as $${...}.",
)
T305 = Explanation(
    "T305",
    "Text from elsewhere is read as a template",
    "Pass --terraform-version 1.9 or later, or --assume T305 if the assumption holds.",
    "The provider reads text that is interpolated into an inline template as a template too. Only "
    "templatestring does the same, and a pin rules out Terraform 1.9. Likewise where CRLF is replaced in a file: "
    "around templatefile, that would change the line ends of a var too.",
    'template = "#!/bin/sh\\n${var.script}"',
    "If the text never holds template syntax, a plain string gives the same bytes: --assume T305 writes it, "
    "also where Terraform 1.9 is allowed and the template only joins values. "
    "Text that is known to hold ${ or %{ needs Terraform 1.9.",
    can_assume=True,
)
T402 = Explanation(
    "T402",
    "The source folder cannot be listed safely",
    "Rename or check in the folder, then run again.",
    "The files' modes are written into the code, so the folder must be here, with no links in it.",
    'source_dir = "${path.module}/downloaded"',
    "For a folder that is not here, --assume T402 assumes mode 0644, and the plan fails if it is empty.",
    heading="The folder cannot be read",
    can_assume=True,
)
T403 = Explanation(
    "T403",
    "A resource could be replaced",
    "Pass --assume T403 if that is acceptable, and check the result with `codemod rehearse`.",
    "Empty vars were a map of strings, which no expression spells, and triggers_replace also compares types.",
    "triggers_replace = data.template_file.boot.vars",
    "Add ignore_changes for triggers_replace during the first apply.",
    heading="Empty vars get another type",
    can_assume=True,
)
T405 = Explanation(
    "T405",
    "A destination moves out of its module",
    "Check that nothing outside the module reads the old place.",
    "With --assume T405, a child module's destination inside its own folder moves to generated/MODULE under "
    "the root, with the module's own paths that lead into it. Nothing moves while another path in the "
    "repository leads there.",
    'destination_dir = "${path.module}/build"',
    "Pass --paths keep to leave it where it is.",
    can_assume=True,
)
T903 = Explanation(
    "T903",
    "A template file was edited",
    "Check that no tool other than Terraform reads it.",
    "The file had text that Terraform reads differently from the provider. It now renders the same bytes. No "
    "other Terraform code in the repository reads it.",
    'cost $$${price}   becomes   cost ${"$$"}${price}',
    "Nothing, unless a script reads the file too.",
)
T904 = Explanation(
    "T904",
    "A module writes inside its own folder",
    "Write under path.root instead; --assume T405 moves it.",
    "A downloaded module's folder is a cache that `terraform init` may replace, and all its instances share it.",
    'destination_dir = "${path.module}/build"',
    "Take the destination as an input variable, or put it under path.root.",
)
T906 = Explanation(
    "T906",
    "A template is only known when Terraform runs",
    "Search the templates that are passed in for those forms, and check the result with `codemod rehearse`.",
    "The text or its path comes from a caller or a data source. It could use $$${, %${, list(), map() or file(), "
    "which Terraform reads differently or rejects. If the repository shows text for it, that is checked, the block "
    "migrates, and the rest is listed as open. If it shows none and the block has vars, the block stays.",
    "template = var.user_data_template",
    "If no template that is passed in has those forms, pass --assume T906.",
    can_assume=True,
    stays_open=True,
)
T921 = Explanation(
    "T921",
    "A result stays unmarked, as it was",
    "Nothing, unless the text should be hidden.",
    "A secret result is one part of an output, in a module that may be a root module or a library. A root module "
    "must mark the whole output, which breaks callers that read its other parts. So the mark is dropped, as the "
    "provider dropped it. It is also dropped for a for_each whose keys hold no secret, which rejects a mark.",
    'nonsensitive(sensitive(templatefile("boot.tpl", { password = var.password })))',
    "To hide the text, remove those two calls and mark the output sensitive.",
)

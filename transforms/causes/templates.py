"""Causes: the text of a template."""

from codemod.engine.kinds import Cause, Code

T301 = Code(
    Cause(
        "T301.provider-version",
        title="Versions 1.x and 2.x of the provider may read the template differently",
        next_step="Set the template provider's version to the one that runs today, which `terraform version` "
        "shows. Then run again.",
        what="Leaves a block if the code does not say which version of the provider runs and its template has $$ or "
        "%{, or if version 1.x runs and the template is not in the repository.",
        why="Version 1.x reads every $$ as $ and has no %{ directives. Version 2.x reads them as Terraform does.",
        example="""
            data "template_file" "boot" {
              template = "${file("boot.sh")}" # holds: echo $$HOME
            }
        """,
        instead="""
            provider "template" {
              version = "1.0.0"
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T301.old-expression",
        title="Version 1.x of the provider may have evaluated an expression differently",
        next_step="Compute the value in the module and pass it as a var, then run again.",
        what="Leaves a block whose template, under version 1.x, divides, compares mixed types or calls a function "
        "that has changed since.",
        why="That version used the looser types and the functions of Terraform 0.11.",
        example="""
            workers = ${cores / 2}
        """,
        instead="""
            workers = ${workers}
        """,
        can_assume=True,
        language="template",
    ),
    Cause(
        "T301.combining-accent",
        title="The template has a letter with a combining accent",
        next_step="Convert the file to Unicode NFC and check the plan, then run again.",
        what="Leaves a block whose template, under version 1.x of the provider, has an accent as a separate character.",
        why="That version kept the two characters apart. Terraform joins them, so no rewrite gives the same bytes.",
        example=r"""
            $ printf 'cafe\314\201' > motd.tpl
        """,
        instead=r"""
            $ printf 'caf\303\251' > motd.tpl
        """,
        language="console",
    ),
    Cause(
        "T301.terraform-version",
        title="Terraform 0.11 and 0.12 read a value differently",
        next_step="Add a required_version for the Terraform that runs today, then run again.",
        what="Leaves a block if the code does not say whether Terraform 0.11 runs it, and a string or literal "
        "depends on that.",
        why='Terraform 0.11 reads $$ as $, turns true into "1", and reads 010 as an octal number.',
        example="""
            vars = {
              debug = true # "1" in Terraform 0.11, and "true" since
            }
        """,
        instead="""
            terraform {
              required_version = ">= 0.12"
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T301.hidden-reference",
        title="Only Terraform 0.11 reads a part of a string as a reference",
        next_step="Move the reference into a var, then run again.",
        what="Leaves a block with a string in which Terraform 0.11 evaluates a reference that later versions read "
        "as text.",
        why="The rewrite would add a reference that codemod's analysis of the module has not seen.",
        example="""
            template = "cost $$${aws_ssm_parameter.price.value}"
        """,
        instead="""
            template = "cost $${price}"
            vars     = { price = "${format("$%s", aws_ssm_parameter.price.value)}" }
        """,
    ),
    Cause(
        "T301.integer-division",
        title="Terraform 0.11 drops the remainder of a division",
        next_step="Wrap the division in floor() or write its result, and migrate the block by hand.",
        what="Leaves a block that may run on Terraform 0.11 and divides in its own arguments. No option accepts a "
        "division that is known to leave a remainder.",
        why="7 / 2 was 3 in Terraform 0.11, and is 3.5 since 0.12.",
        example="""
            vars = { workers = "${var.cores / 2}" }
        """,
        instead="""
            locals {
              boot = templatefile("boot.tpl", { workers = floor(var.cores / 2) })
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T301.bool-as-digit",
        title='Terraform 0.11 gave the template "1" for true',
        next_step="Write the value as the string that the template should get, then run again.",
        what="Leaves a block that may run on Terraform 0.11 and gets a bare true or false from a place where it "
        "cannot be converted.",
        why='Terraform 0.11 turned it into "1" or "0". Later versions give "true" or "false".',
        example="""
            default = { debug = true }
        """,
        instead="""
            default = { debug = "1" }
        """,
        can_assume=True,
    ),
    title="The result depends on Terraform 0.11 or on version 1.x of the provider",
)

T302 = Code(
    Cause(
        "T302.shared-template",
        title="A template needs an edit, but other code reads it too",
        next_step="Give the block its own copy of the template, then run again.",
        what="Leaves a block whose template has text that Terraform reads differently, such as $$${ or list(), if "
        "anything else reads that file.",
        why="The edit would also change a hash, an upload, or a block that is not migrated.",
        example="""
            template = file("boot.tpl") # holds: cost $$${price}
            etag     = filemd5("boot.tpl")
        """,
        instead="""
            template = file("boot.tftpl") # a copy of boot.tpl
            etag     = filemd5("boot.tpl")
        """,
    ),
)

T303 = Code(
    Cause(
        "T303.old-syntax",
        title="The template has syntax that Terraform reads differently",
        next_step="Rewrite that template as `codemod explain T303.old-syntax` shows, then run again.",
        what="Leaves a block whose template has $$${, %${, list() or map() where codemod cannot edit it, such as in "
        "a variable, a nested string or a file that fileset lists.",
        why="The provider used the template language of 2019. Terraform would render other bytes, often without an "
        "error.",
        example="""
            cost $$${price}
            ${join(",", list(a, b))}
        """,
        instead="""
            cost ${"$$"}${price}
            ${join(",", [a, b])}
        """,
        language="template",
    ),
    Cause(
        "T303.possible-template",
        title="A file that may be the template has syntax that Terraform reads differently",
        next_step="Write the template's path out in full, or rewrite that file. Then run again.",
        what="Leaves a block whose template path is only partly known, if a file that fits the path has $$${, %${, "
        "list() or map().",
        why="codemod does not edit a file that may not be a template at all.",
        example="""
            template = file("${path.module}/${var.name}.tpl")
        """,
        instead="""
            template = file("${path.module}/boot.tpl")
        """,
        can_assume=True,
    ),
    Cause(
        "T303.carriage-return",
        title="The template has a carriage return without a line feed",
        next_step="Save the template with LF or CRLF line ends and check the plan, then run again.",
        what="Leaves a block whose template has a lone carriage return, at a place where the provider went on reading.",
        why="Terraform stops interpolating at that character.",
        example=r"""
            $ printf 'a\r${name}' > boot.tpl
        """,
        instead=r"""
            $ printf 'a\n${name}' > boot.tpl
        """,
        language="console",
    ),
    Cause(
        "T303.unsupported-function",
        title="The template calls a function that Terraform's templates do not have",
        next_step="Make that call in the module and pass the result as a var, then run again.",
        what="Leaves a block whose template calls templatefile(), or calls list() or map() in a form that codemod "
        "does not convert.",
        why="The provider allowed these calls. Terraform has removed list() and map(), and restricts templatefile() "
        "in a template.",
        example="""
            ${templatefile("inner.tpl", { name = name })}
        """,
        instead="""
            ${inner}
        """,
        language="template",
    ),
    Cause(
        "T303.file-function",
        title="A template for templatestring reads a file",
        next_step="Read the file in the module and pass its text as a var, then run again.",
        what="Leaves a block that needs templatestring, if its template calls a file function.",
        why="templatestring does not allow those.",
        example="""
            ${file(key_path)}
        """,
        instead="""
            ${key}
        """,
        language="template",
    ),
    Cause(
        "T303.impure-function",
        title="The template calls uuid(), bcrypt() or timestamp()",
        next_step="Pass the value as a var, from a resource such as random_uuid or time_static. Then run again.",
        what="Leaves a template_dir whose templates make such a call, and a template_file whose result the plan "
        "needs to know.",
        why="The provider ran these functions during the plan, and for a template_dir only once. Terraform runs "
        "them in every apply, so the result is unknown in every plan.",
        example="""
            token = ${uuid()}
        """,
        instead="""
            token = ${token}
        """,
        can_assume=True,
        language="template",
    ),
    Cause(
        "T303.changed-function",
        title="A function or operator gives a different result in Terraform",
        next_step="Compute the value in the module and pass it as a var, then run again.",
        what="Leaves a block whose template computes with a value for which the result has changed since 2019. No "
        "option accepts it if the repository shows such a value.",
        why="These changed: the order of a set, flatten of nested tuples, substr with a length of 0, joined emoji, "
        "times that are not RFC 3339, IPv6 masks, % of fractions, and numbers above 2^53.",
        example="""
            ${join(",", toset(split(",", names)))}
        """,
        instead="""
            ${names_in_order}
        """,
        can_assume=True,
        language="template",
    ),
    title="Terraform would render a template differently",
)

T304 = Code(
    Cause(
        "T304.syntax-error",
        title="A template has a syntax error",
        next_step="Repair the template, then run again. Write a shell's ${...} as $${...}.",
        what="Leaves a block whose template file does not parse.",
        why="The provider fails on it too whenever the block is evaluated.",
        example="""
            echo ${HOME:-/root}
        """,
        instead="""
            echo $${HOME:-/root}
        """,
        language="template",
    ),
    Cause(
        "T304.unreadable-file",
        title="A template file cannot be read",
        next_step="Make the file readable UTF-8 text, then run again. For a Git LFS pointer, run `git lfs pull`.",
        what="Leaves a block whose template file cannot be opened, is a Git LFS pointer, or is not UTF-8 text.",
        why="codemod must read a template to check it, and templatefile requires UTF-8.",
        example="""
            $ file boot.tpl
            boot.tpl: ISO-8859 text
        """,
        instead="""
            $ iconv -f ISO-8859-1 -t UTF-8 boot.tpl > boot.tftpl
        """,
        language="console",
    ),
    Cause(
        "T304.missing-var",
        title="A template uses a name that is not in vars",
        next_step="Add the var, or escape the ${ if it is meant for a shell. Then run again.",
        what="Leaves a block whose template uses a name that its vars do not have.",
        why="The provider fails on it whenever the block is evaluated. The new code would fail validation even "
        "where it is not in use.",
        example="""
            template = "host $${name}"
        """,
        instead="""
            template = "host $${name}"
            vars     = { name = var.name }
        """,
    ),
    title="A template is broken",
)

T305 = Code(
    Cause(
        "T305.interpolated-text",
        title="A value in an inline template may hold template syntax",
        next_step="Upgrade to Terraform 1.9 or later, and pass that as --terraform-version.",
        what="Leaves a block that interpolates a value into its inline template, if a version constraint rules out "
        "Terraform 1.9.",
        why="The provider read that value as a template too. Only templatestring does the same.",
        advice="If the value never holds ${ or %{, a plain string gives the same bytes. Accepting that writes the "
        "plain string, also where Terraform 1.9 is allowed and the template only joins values.",
        example=r"""
            data "template_file" "boot" {
              template = "#!/bin/sh\n${var.script}"
            }
        """,
        instead=r"""
            locals {
              boot = "#!/bin/sh\n${var.script}"
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T305.carriage-return",
        title="replace() would also change the line ends in a var",
        next_step="Upgrade to Terraform 1.9 or later, and pass that as --terraform-version.",
        what="Leaves a block that replaces CRLF in a file before it renders it, if a version constraint rules out "
        "Terraform 1.9.",
        why="Without templatestring, replace() must run after templatefile, where it would also change the value of "
        "a var.",
        advice="Or save the file with LF line ends, and drop replace().",
        example=r"""
            template = replace(file("boot.tpl"), "\r\n", "\n")
        """,
        instead="""
            template = file("boot.tpl")
        """,
        can_assume=True,
    ),
    title="The exact rewrite needs templatestring, from Terraform 1.9",
)

T903 = Code(
    Cause(
        "T903.edited-template",
        title="A template file was edited",
        next_step="Check that no tool other than Terraform reads the file.",
        what="Notes a template that had text which Terraform reads differently from the provider. No other "
        "Terraform code in the repository reads it.",
        why="With the edit it renders the same bytes. A script that reads the file would see the change.",
        example="""
            cost $$${price}
        """,
        instead="""
            cost ${"$$"}${price}
        """,
        language="template",
    ),
)

T906 = Code(
    Cause(
        "T906.unknown-template",
        title="The template is only known when Terraform runs",
        next_step="Search the templates that are passed in for that syntax, and check the result with `codemod "
        "rehearse`.",
        if_untrue="Migrate the block by hand, together with the templates that hold that syntax.",
        what="Reports a block whose template, or its path, comes from a caller or a data source. If the repository "
        "shows text for it, that is checked and the block migrates. If it shows none and the block has vars, "
        "the block is left.",
        why="The template could use $$${, %${, list(), map() or file(), which Terraform reads differently or rejects.",
        advice="A default or a tfvars file lets codemod check the text.",
        example="""
            template = var.user_data_template
        """,
        instead="""
            variable "user_data_template" {
              default = "host $${name}"
            }
        """,
        can_assume=True,
        stays_open=True,
    ),
)

T907 = Code(
    Cause(
        "T907.gzip",
        title="Gzipped cloud-init bytes depend on the provider's build",
        next_step="Check the result with `codemod rehearse`.",
        what="Notes a cloud-init block with gzip. A new requirement for hashicorp/cloudinit ends at 2.4.0, unless "
        "another constraint rules that out. An existing one is kept.",
        why="cloudinit_config builds the same MIME text, and 2.4.0 gave the same gzip bytes as the old provider. "
        "Those bytes can change with the Go release that built a provider.",
        advice="If the plan shows other user data, require a cloudinit release that does not, or ignore that change.",
        example="""
            data "cloudinit_config" "node" {
              gzip = true
            }
        """,
        instead="""
            required_providers {
              cloudinit = { source = "hashicorp/cloudinit", version = "2.4.0" }
            }
        """,
        stays_open=True,
    ),
)

T937 = Code(
    Cause(
        "T937.replace-order",
        title="replace() now runs on the rendered text",
        next_step="Check the result with `codemod rehearse`.",
        what="Notes a block that used replace() to take the quotes off a placeholder before the file was rendered. "
        "Before Terraform 1.9 that can only be done afterwards.",
        why="The bytes are the same unless the value of a var holds that placeholder too. No value in the "
        "repository does, but a resource or an external caller could give one.",
        advice="If a var can hold the text ${workers}, take the quotes out of the file and drop replace().",
        example=r"""
            template = replace(file("flow.json"), "\"$${workers}\"", "$${workers}")
        """,
        instead="""
            flow = templatefile("flow.json.tftpl", { workers = var.workers })
        """,
        stays_open=True,
    ),
)

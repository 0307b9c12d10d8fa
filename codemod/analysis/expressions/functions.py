"""What is known of Terraform's functions. One that is not in the table, or lacks a trait, gets the cautious answer."""

from __future__ import annotations

_TABLE = """
abs ceil floor                                      | number converts needs-content
abspath pathexpand                                  | string converts keeps-place
alltrue anytrue can contains endswith startswith    | bool
strcontains tobool                                  | bool
base64decode replace strrev                         | string converts keeps-empty
base64encode                                        | string converts encodes keeps-change keeps-empty
base64gzip base64sha256 base64sha512 md5 sha1       | string converts encodes keeps-change
sha256 sha512                                       | string converts encodes keeps-change
basename dirname formatdate                         | string converts
bcrypt                                              | string impure
chomp indent tostring trimspace                     | string converts edits keeps-change
cidrhost cidrnetmask cidrsubnet filebase64sha256    | string converts encodes needs-content
filebase64sha512 filemd5 filesha1 filesha256        | string converts encodes needs-content
filesha512 timeadd                                  | string converts encodes needs-content
cidrsubnets templatefile timecmp                    | needs-content
coalesce                                            | first-of chooses keeps-change keeps-place unifies
coalescelist                                        | first-of chooses keeps-change
compact                                             | same-value keeps-change needs-known
nonsensitive sensitive                              | same-value keeps-change
concat merge                                        | keeps-sensitivity keeps-change
csvdecode yamldecode                                | converts needs-content
distinct sort                                       | same-value needs-known
toset                                               | same-value
element lookup                                      | chooses keeps-change
file                                                | string converts needs-content brings-text
filebase64                                          | string converts encodes needs-content brings-text
fileexists                                          | bool converts
flatten formatlist one values zipmap                | keeps-change
format join                                         | string keeps-change keeps-place needs-known
index tonumber                                      | number
issensitive list map                                | takes-null
jsondecode regex regexall split                     | converts
jsonencode yamlencode                               | string keeps-change takes-null needs-known
keys                                                | shape-only
length                                              | number shape-only
log max min pow signum                              | number converts
lower upper                                         | string converts edits
parseint sum                                        | number needs-content
reverse                                             | keeps-sensitivity
rsadecrypt                                          | string needs-content brings-text
slice                                               | chooses keeps-sensitivity
substr title trim trimprefix trimsuffix             | string converts edits keeps-empty
textdecodebase64 textencodebase64                   | string keeps-empty
timestamp uuid                                      | string converts encodes impure
tolist tomap                                        | same-value keeps-sensitivity keeps-change unifies
try                                                 | first-of chooses keeps-sensitivity keeps-change keeps-place
urlencode                                           | string converts keeps-change keeps-empty
uuidv5                                              | string converts encodes
"""
_ROWS = [[cell.split() for cell in row.split("|")] for row in _TABLE.strip().splitlines()]


def _having(trait: str) -> frozenset[str]:
    return frozenset(name for names, traits in _ROWS if trait in traits for name in names)


RESULT_TYPES = {name: kind for kind in ("string", "number", "bool") for name in _having(kind)}
CONVERTS_ARGUMENTS = _having("converts")  # each parameter is a string or a number, so either will do
ENCODES = _having("encodes")  # the result is a hash, an address or the like, with no $ or % in it
EDITS_TEXT = _having("edits")  # changes only case, white space or length
IMPURE = _having("impure")  # gives another value each time
FIRST_OF = _having("first-of")  # gives one of its arguments
SAME_VALUE = _having("same-value")  # gives its argument, or members of it
MAY_CHOOSE = _having("chooses")  # may leave a part of its arguments out
SHAPE_ONLY = _having("shape-only")  # does not look at the members of a collection
UNIFIES_TYPES = _having("unifies")  # converts its arguments, or their members, to one type
BRINGS_IN_TEXT = _having("brings-text")  # gives text that is in none of its arguments
KEEPS_SENSITIVITY_IN_PLACE = _having("keeps-sensitivity")  # a sensitive member leaves the rest of the result plain
KEEPS_CHANGE = _having("keeps-change")  # the result changes whenever a text in its arguments does
KEEPS_PLACE = _having("keeps-place")  # a path that goes through it still names the same folder
KEEPS_EMPTY_TEXT = _having("keeps-empty")  # gives "" for ""
NEEDS_CONTENT = _having("needs-content")  # fails on an empty first argument
NEEDS_KNOWN_ARGUMENTS = _having("needs-known")  # anything unknown in an argument makes the whole result unknown
TAKES_NULL = _having("takes-null")

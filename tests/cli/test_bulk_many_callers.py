"""The callers of one release are planned together, and each is still told of its own risks only."""

from support.bulk import SIMPLE, Site

LIBRARY = SIMPLE | {"main.tf": 'variable "token" {}\n' + SIMPLE["main.tf"].replace("80", "var.token")}
SECRET = 'variable "token" {\n  default   = "x"\n  sensitive = true\n}\n'
PLAIN = 'variable "token" {\n  default = "x"\n}\n'


def caller(library, variable):
    source = f"git::{library.as_uri()}?ref=v1.0.0"
    call = f'module "base" {{\n  source = "{source}"\n  token  = var.token\n}}\n'
    return {"main.tf": variable + call + 'output "boot" {\n  value = module.base.boot\n}\n'}


def test_one_caller_at_risk_among_others(tmp_path):
    site = Site(tmp_path)
    site.release(library := site.remote("library", LIBRARY), "v1.0.0")
    callers = [site.remote(f"live{n}", caller(library, text)) for n, text in enumerate([PLAIN, SECRET, PLAIN])]
    site.list(library, *callers)
    site.bulk("--dry-run", expect=1)
    assert [[risk["cause"] for risk in row["caller_risks"]] for row in site.rows[1:]] == [
        [],
        ["T920.external-caller", "T905.sensitive-output"],
        [],
    ]
    assert list((site.work / "clones").iterdir()) == []


def test_one_plan_of_several_releases_hides_no_risk(tmp_path):
    site = Site(tmp_path)
    libraries = [site.remote(name, LIBRARY) for name in ("harmless", "risky")]
    for library in libraries:
        site.release(library, "v1.0.0")
    pairs = [(libraries[0], PLAIN), (libraries[1], SECRET), (libraries[1], PLAIN)]
    site.list(*libraries, *(site.remote(f"live{n}", caller(*pair)) for n, pair in enumerate(pairs)))
    site.bulk("--dry-run", expect=1)
    risks = [[(risk["library"], risk["cause"]) for risk in row["caller_risks"]] for row in site.rows[2:]]
    assert risks == [
        [],
        [(str(libraries[1]), "T920.external-caller"), (str(libraries[1]), "T905.sensitive-output")],
        [],
    ]

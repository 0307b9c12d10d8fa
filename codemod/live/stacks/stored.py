"""A state's bytes as the backend stores them.

`state pull` stamps the running release on what it prints, so only these show which release wrote a state, and only
these make a backup that an old release can read. Where they cannot be had, the engine's output has to do.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from typing import IO, Any

from codemod.live.stacks.backend_settings import BackendSettings

_SECONDS_TO_ANSWER = 30
_POSTGRES_VARIABLES = {
    "host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "user": "PGUSER", "password": "PGPASSWORD",
}  # fmt: skip


def copy_stored(
    settings: BackendSettings, folder: str, workspace: str, env: Mapping[str, str], into: IO[bytes]
) -> bool:
    """Only reads. False if this kind of backend, or these credentials, leave it to the engine."""
    try:
        if settings.is_local:
            with open(settings.local_path(folder, workspace), "rb") as file:
                shutil.copyfileobj(file, into)
        elif settings.kind == "http":
            _from_http(settings, into)
        elif settings.kind == "s3":
            _from_s3(settings, folder, workspace, env, into)
        elif settings.kind == "pg":
            _from_postgres(settings, workspace, env, into)
        else:
            return False
    except Exception:  # each library has errors of its own, and all of them mean the same here
        return False
    return True


def _from_http(settings: BackendSettings, into: IO[bytes]) -> None:
    from base64 import b64encode
    from urllib.parse import unquote, urlsplit
    from urllib.request import Request, urlopen

    url = urlsplit(settings.text("address"))
    request = Request(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl())
    headers = settings.nested("headers")
    if user := settings.text("username", unquote(url.username or "")):
        login = f"{user}:{settings.text('password', unquote(url.password or ''))}"
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    for name, value in headers.items():
        request.add_unredirected_header(name, value)
    with urlopen(request, timeout=_SECONDS_TO_ANSWER) as response:
        shutil.copyfileobj(response, into)


def _from_s3(settings: BackendSettings, folder: str, workspace: str, env: Mapping[str, str], into: IO[bytes]) -> None:
    from botocore.config import Config
    from botocore.session import Session

    def first(key: str, *variables: str) -> Any:
        found = settings.values.get(key)
        found = found[0] if isinstance(found, list) and found else found
        return next(filter(None, [found, *map(env.get, variables)]), None)

    # The stack's own variables are not in this process's environment, where botocore would look for them.
    session = Session(session_vars={"profile": (None, None, None, None)})
    for name, path in {
        "config_file": first("shared_config_files", "AWS_CONFIG_FILE"),
        "credentials_file": first("shared_credentials_files")
        or first("shared_credentials_file", "AWS_SHARED_CREDENTIALS_FILE"),
    }.items():
        if path:
            session.set_config_variable(name, os.path.join(folder, os.path.expanduser(path)))
    if profile := first("profile") or (not env.get("AWS_ACCESS_KEY_ID") and env.get("AWS_PROFILE")):
        session.set_config_variable("profile", profile)
    if str(first("skip_metadata_api_check", "AWS_EC2_METADATA_DISABLED")).lower() == "true":
        session.get_component("credential_provider").remove("iam-role")
    credentials: dict[str, Any] = {}
    if settings.text("access_key") or not profile:
        credentials = {
            "aws_access_key_id": first("access_key", "AWS_ACCESS_KEY_ID"),
            "aws_secret_access_key": first("secret_key", "AWS_SECRET_ACCESS_KEY"),
            "aws_session_token": first("token", "AWS_SESSION_TOKEN"),
        }
    is_path_style = settings.values.get("use_path_style") or settings.values.get("force_path_style")
    config = Config(
        region_name=first("region", "AWS_REGION", "AWS_DEFAULT_REGION"),
        s3={"addressing_style": "path" if is_path_style else "auto"},
        connect_timeout=_SECONDS_TO_ANSWER,
        retries={"max_attempts": 1},
    )

    def client(service: str, key: str) -> Any:
        variables = f"AWS_ENDPOINT_URL_{service.upper()}", f"AWS_{service.upper()}_ENDPOINT", "AWS_ENDPOINT_URL"
        endpoint = settings.nested("endpoints").get(service) or first(key, *variables)
        verify = first("custom_ca_bundle", "AWS_CA_BUNDLE") or True
        return session.create_client(service, endpoint_url=endpoint, verify=verify, config=config, **credentials)

    role = settings.nested("assume_role") or settings.values
    if role.get("role_arn"):
        external = {"ExternalId": role["external_id"]} if role.get("external_id") else {}
        assumed = client("sts", "sts_endpoint").assume_role(
            RoleArn=role["role_arn"], RoleSessionName=role.get("session_name") or "codemod", **external
        )["Credentials"]
        credentials = {
            "aws_access_key_id": assumed["AccessKeyId"],
            "aws_secret_access_key": assumed["SecretAccessKey"],
            "aws_session_token": assumed["SessionToken"],
        }
    found = client("s3", "endpoint").get_object(Bucket=settings.text("bucket"), Key=settings.s3_key(workspace))
    shutil.copyfileobj(found["Body"], into)


def _from_postgres(settings: BackendSettings, workspace: str, env: Mapping[str, str], into: IO[bytes]) -> None:
    import psycopg
    from psycopg import sql

    own = {key: env[name] for key, name in _POSTGRES_VARIABLES.items() if env.get(name)}
    login: dict[str, Any] = {"connect_timeout": _SECONDS_TO_ANSWER, **own}
    login |= psycopg.conninfo.conninfo_to_dict(settings.text("conn_str"))
    schema = sql.Identifier(settings.text("schema_name", "terraform_remote_state"))
    with psycopg.connect(**login) as database:
        for (data,) in database.execute(
            sql.SQL("SELECT data FROM {}.states WHERE name = %s").format(schema), [workspace]
        ):
            into.write(data.encode())

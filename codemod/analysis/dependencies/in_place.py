"""Arguments whose change updates a resource in place, as its provider's source says. Any other may replace it."""

from __future__ import annotations

from typing import NamedTuple


class Update(NamedTuple):
    arguments: tuple[str, ...]
    unknown: tuple[str, ...] = ()  # the attributes that such an update makes known only after apply

    def unknown_with(self, argument: str) -> tuple[str, ...]:
        """The attributes that are unknown while this argument is."""
        merged_tags = ("tags_all",) if argument == "tags" else ()
        return (argument, *self.unknown, *merged_tags)


_S3_OBJECT = Update(("content", "content_base64", "etag", "source", "source_hash", "tags"), ("etag", "version_id"))
_POLICY = Update(("policy",))

UPDATES = {
    "terraform_data": Update(("input",), ("output",)),
    "aws_ecs_service": Update(("tags", "task_definition")),
    "aws_iam_policy": Update(("policy", "tags")),
    "aws_iam_role": Update(("assume_role_policy", "tags")),
    "aws_iam_role_policy": _POLICY,
    "aws_instance": Update(("tags",)),
    "aws_lambda_function": Update(
        ("description", "environment", "filename", "layers", "s3_key", "s3_object_version", "source_code_hash", "tags"),
        ("last_modified", "qualified_arn", "qualified_invoke_arn", "version"),
    ),
    "aws_s3_bucket_object": _S3_OBJECT,
    "aws_s3_bucket_policy": _POLICY,
    "aws_s3_object": _S3_OBJECT,
}

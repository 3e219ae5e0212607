"""Buckets on a test's own S3 server."""

import uuid

import botocore.session

KEY, SECRET, REGION = "test-key", "test-secret", "us-east-1"


def s3_settings(endpoint):
    named = {"access.key": KEY, "secret.key": SECRET, "endpoint.region": REGION, "path.style.access": "true"}
    named |= {"endpoint": endpoint.removeprefix("http://"), "connection.ssl.enabled": "false"}
    return {f"fs.s3a.{name}": value for name, value in named.items()}


class Bucket:
    def __init__(self, endpoint):
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
        self.client = botocore.session.get_session().create_client("s3", REGION, endpoint_url=endpoint, **keys)
        self.name = f"bucket-{uuid.uuid4().hex}"
        self.url = f"s3a://{self.name}"
        self.client.create_bucket(Bucket=self.name)

    def names(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

"""A real S3-compatible store on loopback."""

import json
import subprocess
from contextlib import contextmanager, suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from scripts.seaweedfs import PROGRAM
from tests.support.server import eventually, free_port


@contextmanager
def object_store(folder):
    """Gives the bucket, and the settings that point a hub at it."""
    keys = {"accessKey": "test-key", "secretKey": "test-secret"}
    identity = {"name": "hub", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.config": folder / "s3.json",
    }
    options |= {
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "volume.preStopSeconds": 0,
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.minFreeSpace": "10MiB",
    }
    command = [PROGRAM, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    settings = {
        "CONVERSAS_S3_BUCKET": "conversas",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    session = boto3.Session(*keys.values(), region_name="us-east-1")
    s3 = session.resource(
        "s3", endpoint_url=settings["AWS_ENDPOINT_URL"], config=Config(retries={"max_attempts": 0})
    )

    def make_bucket():
        assert store.poll() is None, (folder / "log").read_text()[-2000:]
        with suppress(BotoCoreError, ClientError):
            return s3.create_bucket(Bucket="conversas")
        return None

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as store,
    ):
        try:
            yield eventually(make_bucket), settings
        finally:
            store.kill()

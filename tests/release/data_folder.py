"""Unpacks a data folder that build_data_folder.py stored, as an upgrade in place would find it.

`conversas restore` would not do: it marks queued replies as doubtful, because they may have gone out since.
"""

import base64
import gzip
import json
import re
from datetime import UTC, date, datetime, timedelta

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac

LOOPBACK_URL = re.compile(r"http://127\.0\.0\.1:\d+")
ENCRYPTED_VALUE = re.compile(r"gAAAAA[\w=-]+")
DATE = re.compile(r"\b20\d\d-\d\d-\d\d(?!\d)")


def read_stored(path, urls):
    """Changes two things, in both the dump and the expected answers.

    Addresses become those of today's stand-ins, given by name in `urls`. Dates move forward by whole days, as if
    the hub had stopped within the last day; otherwise the nightly jobs would one day delete the rows as too old.
    """
    text = gzip.decompress(path.read_bytes()).decode()
    stored = json.loads(text)
    new_urls = {old: urls[name] for name, old in stored["urls"].items()}
    age = timedelta(days=(datetime.now(UTC) - datetime.fromisoformat(stored["builtAt"])).days)
    cipher = released_cipher(base64.b64decode(stored["files"]["secrets/SECRET_KEY"]).decode().strip())

    def replace_urls(text):
        return LOOPBACK_URL.sub(lambda match: new_urls[match[0]], text)

    def replace_encrypted_urls(match):
        return cipher.encrypt(replace_urls(cipher.decrypt(match[0]).decode()).encode()).decode()

    text = DATE.sub(lambda match: str(date.fromisoformat(match[0]) + age), text)
    stored = json.loads(replace_urls(text))
    stored["sql"] = ENCRYPTED_VALUE.sub(replace_encrypted_urls, stored["sql"])
    return stored


def released_cipher(secret_key):
    """Not imported from today's code, which has to open what the release encrypted."""
    key = salted_hmac("conversas.credentials", "", secret=secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def write_files(stored, folder):
    for name, content in stored["files"].items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(content))

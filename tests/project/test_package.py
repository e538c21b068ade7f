"""The wheel, installed away from the checkout and run on its own managed PostgreSQL."""

import json
import os
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from tests.support.server import Server

pytestmark = pytest.mark.xdist_group("own servers")
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def link_requirements(distribution, extras, packages):
    """Only what the wheel declares, as pip would install it, but without the wait."""
    for requirement in map(Requirement, distribution.requires or []):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in extras):
            needed = metadata.distribution(requirement.name)
            for name in {path.parts[0] for path in needed.files} - {"..", "__pycache__"}:
                if not (packages / name).exists():
                    (packages / name).symlink_to(needed.locate_file(name))
            link_requirements(needed, {"", *requirement.extras}, packages)


def test_wheel_serves_the_demo_from_any_folder(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    [wheel], [packages] = tmp_path.glob("*.whl"), tmp_path.glob("venv/lib/*/site-packages")
    run(sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install", "--no-deps", wheel)
    link_requirements(next(metadata.distributions(name="conversas", path=[str(packages)])), {""}, packages)
    conversas = tmp_path / "venv/bin/conversas"
    # Not under tmp_path, which the database's own user could not enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        unset = ("DJANGO_", "PYTHON", "CONVERSAS_ALLOWED")
        env = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
        env["CONVERSAS_DATA_DIR"] = data
        with (
            Server([conversas], "--demo", "--workers=1", env=env, cwd=tmp_path) as server,
            httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True, timeout=120) as http,
        ):
            email, password = re.search(r"Email: +(\S+)\s+Password: (\S+)", server.output).groups()
            http.get("/inbox")
            form = {"login": email, "password": password, "csrfmiddlewaretoken": http.cookies["csrftoken"]}
            inbox = http.post("/accounts/login/", data=form).text
            assert "Marina Teles" in inbox
            assert "Aguardando resposta" in http.get("/inbox", headers={"Accept-Language": "pt-BR"}).text
            assets = re.findall(r'"(/static/[^"]+)"', inbox + http.get("/api/docs").text)
            assert len(assets) > 8 and {http.get(asset).status_code for asset in assets} == {200}
            assert "There is nothing at this address" in http.get("/nowhere").text  # Not DEBUG's page.

            made = json.loads(
                run(conversas, "create_org", "Real", "--owner", "a@b.example", "--json", env=env)
            )
            listed = http.get("/api/conversations", headers={"Authorization": f"Bearer {made['apiToken']}"})
            assert listed.json() == {"items": [], "nextCursor": None}
        assert server.process.returncode == 0 and server.errors() == [], server.output
        assert not Path(data, "postgres/cluster/postmaster.pid").exists()
        assert {path.stat().st_mode & 0o777 for path in Path(data, "secrets").iterdir()} == {0o600}

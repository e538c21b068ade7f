"""The wheel, installed away from the checkout and run on its own managed PostgreSQL."""

import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path, PurePosixPath

import httpx
import pytest
from packaging.requirements import Requirement

from conversas import __version__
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


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """A virtualenv with the wheel, and with a stranger's module that is named like one of our packages."""
    folder = tmp_path_factory.mktemp("package")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    [wheel], [packages] = folder.glob("*.whl"), folder.glob("venv/lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    run(*pip, "install", "--no-deps", wheel, env=plain_environment())
    link_requirements(next(metadata.distributions(name="conversas", path=[str(packages)])), {""}, packages)
    (packages / "config.py").write_text("raise ImportError('This is not the config of Conversas.')")
    return folder / "venv"


def plain_environment(**settings):
    unset = ("DJANGO_", "PYTHON", "CONVERSAS_ALLOWED")
    return {name: value for name, value in os.environ.items() if not name.startswith(unset)} | settings


def wheel_files(venv):
    [wheel] = venv.parent.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return [PurePosixPath(name) for name in archive.namelist()]


def test_wheel_owns_one_top_level_name(venv):
    assert {path.parts[0] for path in wheel_files(venv)} == {
        "conversas",
        f"conversas-{__version__}.dist-info",
    }


def test_wheel_holds_every_package(venv):
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {
        "conversas",
        "tests",
        "benchmarks",
    }
    held = {path.parts[2] for path in wheel_files(venv) if path.is_relative_to("conversas/_app")}
    assert held == packages | {"templates", "static", "locale"}


@pytest.mark.parametrize("arguments", [["--version"], ["version"], ["serve", "--version"]])
def test_command_prints_our_version(venv, tmp_path, arguments):
    assert (
        run(venv / "bin/conversas", *arguments, env=plain_environment(), cwd=tmp_path) == f"{__version__}\n"
    )


def test_released_import_paths_work_with_the_app_folder(venv, tmp_path):
    folder = run(venv / "bin/conversas", "--app-folder", env=plain_environment(), cwd=tmp_path).strip()
    assert Path(folder).is_relative_to(venv.resolve())
    program = (
        "from config.asgi import application; from config.cli import main; import config.settings, config.web;"
        "from crm import find_or_link_lead_by_contact"
    )
    env = plain_environment(PYTHONPATH=folder, CONVERSAS_DATA_DIR=str(tmp_path / "data"))
    run(venv / "bin/python", "-c", program, env=env, cwd=tmp_path)


def test_wheel_serves_the_demo_from_any_folder(venv, tmp_path):
    conversas = venv / "bin/conversas"
    # Not under tmp_path, which the database's own user could not enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        env = plain_environment(CONVERSAS_DATA_DIR=data)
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

"""The manual's commands work, and its links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from robosight.cli import app
from tests.cli.test_commands import write
from tests.programs import ROOT, need
from tests.running import TAUGHT, Service, environment, photo

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_and_the_teaching_page_run_as_written(tmp_path):
    need("curl")
    write(tmp_path, {f"mug{seed}.jpg": photo("mug", seed) for seed in (1, 2, 3)} | {"frame.jpg": photo("mug", 100)})
    write(tmp_path, {f"objects/{name}/{seed}.jpg": photo(name, seed) for name in TAUGHT for seed in range(4)})
    with Service(tmp_path) as service:
        variables = environment(url=service.url) | {"no_proxy": "*"}
        variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"

        def run(program, page, language):
            script = "".join(blocks(ROOT / page, language)).replace("localhost:8000", service.url)
            result = subprocess.run([*program, script], cwd=tmp_path, env=variables, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            return result.stdout

        assert json.loads("{" + run(["sh", "-ec"], "README.md", "sh").rpartition("}{")[2])["label"] == "mug"
        assert "1.jpg: mug (" in run(["sh", "-ec"], "docs/teach.md", "sh")
        assert run([sys.executable, "-c"], "docs/teach.md", "python").startswith("match mug ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_a_page_names_exists(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(
        r"(?:^|`|\$ )robosight ([a-z][^`\n|#>]*)",
        "\n".join([*blocks(page, "sh"), *re.findall("`[^`\n]+`", text)]),
        re.M,
    ):
        command, words = typer.main.get_command(app), shlex.split(line.rstrip("\\"))
        while hasattr(command, "commands") and words:
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"

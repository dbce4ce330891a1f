"""Checks an installed viz-transformer from an empty folder. `.ci/wheel` runs this."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.publishing.running import Browser, running
from viz_transformer.cli.space import copied_files, requirements
from viz_transformer.models.catalog import shipped_names


def check(command):
    with TemporaryDirectory() as folder:
        with running([command], folder, VIZ_TRANSFORMER_HOME=folder) as (address, _):
            browser = Browser(address)
            browser.get(f"{browser.widget()['props']['props']['assets']}/app.js").raise_for_status()
            for name in shipped_names():
                assert browser.page(model=name)["drawn"], name
        # What the wheel would deploy is what the clone would, so the wheel lacks no file.
        subprocess.run([command, "deploy", "a/b", "--dry-run", "space"], cwd=folder, check=True)
        space = Path(folder, "space")
        assert [name for _, name in copied_files() if not (space / name).is_file()] == []
        listed = (space / "requirements.txt").read_text(encoding="utf-8").splitlines()
        assert len(listed) == len(requirements(for_zero_gpu=True))
        assert "MIT" in (space / "LICENSE").read_text(encoding="utf-8")
    print("The wheel serves", ", ".join(shipped_names()))


if __name__ == "__main__":
    check(sys.argv[1])

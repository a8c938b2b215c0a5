"""Redraw the README's picture: the top of the demo's report, as Chromium shows it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = [
    *("--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", "--disable-quic"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--window-size=920,800",
]


def main() -> None:
    picture = Path(__file__).resolve().with_name("report.png")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "neurofit", "demo"], cwd=folder, check=True)
        page = next(Path(folder).glob("*/*.html"))
        places = [f"--user-data-dir={folder}/profile", f"--screenshot={picture}", page.as_uri()]
        subprocess.run(["chromium", *FLAGS, *as_root, *places], check=True)


if __name__ == "__main__":
    main()

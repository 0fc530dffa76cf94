"""generate.py PICKET FOLDER: writes the man page and the completions, from PICKET's --help."""

import gzip
import pathlib
import subprocess
import sys

import commands
import man
import shells


def main(binary: str, folder: pathlib.Path) -> None:
    top = commands.read(binary)
    version = subprocess.check_output([binary, "--version"], text=True).strip()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "picket.1.gz").write_bytes(gzip.compress(man.page(top, version).encode(), mtime=0))
    (folder / "picket.bash").write_text(shells.bash(top))
    (folder / "_picket").write_text(shells.zsh(top))
    (folder / "picket.fish").write_text(shells.fish(top))


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]))

"""Changes, one a file, as the modules of one configuration: one apply then tries them all."""

import json
import shutil
from pathlib import Path

from lab.terraform import STACKS

_CHANGES = Path(__file__).with_name("changes")
NAMES = sorted(path.stem for path in _CHANGES.glob("*.tf"))


def changes(names):
    return [_CHANGES / f"{name}.tf" for name in names]


def write(directory, files):
    """The variable `v` is 1 before the changes, and 2 after them."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(_CHANGES / "modules", directory / "modules")
    names = [path.stem for path in files]
    for name, path in zip(names, files, strict=True):
        (directory / name).mkdir()
        shutil.copy(path, directory / name)
        shutil.copy(_CHANGES / "modules" / "shared.tf", directory / name)
    for module in {path.parent for path in directory.rglob("*.tf")}:
        shutil.copy(STACKS / "common.tf", module)
    inputs = {"v": "${var.v}", "network": "${module.network}"}
    modules = {name: {"source": f"./{name}", "name": name, **inputs} for name in names}
    root = {
        "variable": {"v": {"default": 1}},
        "module": modules | {"network": {"source": "./modules/network"}},
    }
    (directory / "main.tf.json").write_text(json.dumps(root))
    return directory

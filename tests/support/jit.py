"""examples/jit as a project, with the IREE of the tests' own environment."""

import importlib.metadata
import shutil

from iree.compiler.tools.binaries import find_tool

import yaml
from support.project import ROOT

EXAMPLE = ROOT / "examples/jit"
MODULES = ROOT / "build/jit-modules" / importlib.metadata.version("iree-base-compiler")
LITTER = (".ci-driver", ".pytest_cache", "__pycache__", "build")

# Like ccache, and outside the example, whose own code therefore runs the same on a hit and a miss.
CACHING_COMPILER = """\
#!/bin/bash
set -e
mlir=$(cat)
digest=$(sha256sum <<< "$* $mlir")
module="{cache}"/${{digest%% *}}
if [[ ! -e $module ]]; then
  "{compiler}" "$@" <<< "$mlir" > "$module.$$"
  mv "$module.$$" "$module"
fi
cat "$module"
"""


def copy_jit(project, platforms):
    """Gives the example's matrix without its wheels and its other platforms, to change and save."""
    ignore = shutil.ignore_patterns(*LITTER)
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=ignore)
    MODULES.mkdir(parents=True, exist_ok=True)
    compiler = project.outside / "tools/iree-compile"
    project.write(
        {compiler: CACHING_COMPILER.format(cache=MODULES, compiler=find_tool("iree-compile"))}
    )
    compiler.chmod(0o755)
    project.env |= {
        "IREE_TOOL_PATH": str(compiler.parent),
        # These only save time.
        "OPENBLAS_NUM_THREADS": "1",
        "PYTEST_ADDOPTS": "--tb=line -p no:pytest_cov -p no:rerunfailures -p no:xdist",
    }

    matrix = yaml.safe_load(project.read(".github/ci-driver.yaml"))
    del matrix["wheels"]
    keys, e2e = matrix["jobs"].values()
    keys["needs"].remove("iree")
    e2e["needs"].remove("iree")
    e2e["platforms"] = platforms
    keys["matrix"]["target"] = [matrix["platforms"][name].get("gpu", "host") for name in platforms]
    return matrix


def save_matrix(project, matrix):
    project.write({".github/ci-driver.yaml": yaml.safe_dump(matrix, sort_keys=False, width=200)})


def edited(project, path, old, new):
    text = project.read(path)
    assert old in text
    return {path: text.replace(old, new)}

"""A project whose jobs make a chain, compile -> link -> e2e, for the tests of early cutoff in CI."""

from support.project import ROOT

MATRIX_FILE = ".github/ci-driver.yaml"
MATRIX = (ROOT / "tests/golden/matrices/chain.yaml").read_text()
FILES = {f"kernels/{name}": f"{name}\n" for name in ("add", "gemm", "mul", "sum")} | {
    MATRIX_FILE: MATRIX,
    ".gitignore": "/objects\n/modules\n",
    "linker/script": "",
    "runtime/launch": "",
}
COMPILE, LINK = "compile@cpu", "link@cpu"
SHARDS = ["e2e@mi325/shard=1", "e2e@mi325/shard=2"]
COMMENT = {"kernels/add": "# The same code.\nadd\n"}

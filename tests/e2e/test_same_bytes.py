"""What the built-in recipes make is the same in any folder, or no dependant could be cut off."""

import hashlib
import re

import pytest

ADD = """
func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
  %sum = arith.addf %a, %a : tensor<2xf32>
  return %sum : tensor<2xf32>
}
"""
# It adds a function of its own to the module, and with that its file's name.
SPEC = """
module attributes {transform.with_named_sequence} {
  util.func public @square(%a: tensor<2xf32>) -> tensor<2xf32> {
    %square = arith.mulf %a, %a : tensor<2xf32>
    util.return %square : tensor<2xf32>
  }
  transform.named_sequence @__transform_main(%module: !transform.any_op) {
    %0 = transform.util.import_symbol @square into %module : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
"""


def made_in_two_folders(project, cell="test@cpu"):
    """Runs the cell in two checkouts, and gives the files that it made in `out`."""
    made = []
    for checkout in (project, project.clone("deeper/another [checkout]", same_host=False)):
        checkout("run", cell)
        out = checkout.root / "out"
        files = (path for path in out.rglob("*") if path.is_file())
        made.append({str(path.relative_to(out)): path.read_bytes() for path in files})
    assert made[0] == made[1]
    return made[0]


@pytest.mark.iree
def test_irees_recipes_with_sources_and_flags_that_have_absolute_paths(project, server):
    project.write({"../served/asset.mlir": ADD})
    digest = hashlib.sha256(ADD.encode()).hexdigest()
    stages = """
        - run: cp k/plain.mlir "${{ scratch }}/scratch.mlir"
        - {recipe: iree-compile, with: {sources: k/plain.mlir, targets: [host, gfx942], out: out}}
        - recipe: iree-compile
          with:
            sources: ["${{ needs.model.path }}", "${{ scratch }}/scratch.mlir"]
            out: ${{ workspace }}/out
        - recipe: iree-compile
          dir: k
          with:
            sources: ${{ workspace }}/k/tuned.mlir
            flags: --iree-preprocessing-transform-spec-filename=${{ workspace }}/spec.mlir
            out: ../out
        - recipe: iree-run
          dir: out
          with: &run {module: tuned.host.vmfb, inputs: 2xf32=2 3}
        - recipe: iree-benchmark
          dir: out
          with: {<<: *run, repetitions: 1, flags: --benchmark_min_time=0.01s}
        - recipe: iree-e2e-matmul
          dir: out
          with: {matmul: plain.host.vmfb, calls: plain.host.vmfb, command: echo}
    """
    asset = f"assets: {{model: {{url: '{server.url}/asset.mlir', sha256: '{digest}'}}}}"
    project.stages(stages, "platforms: cpu\nneeds: model\noutputs: out", asset)
    project.commit({"k/plain.mlir": ADD, "k/tuned.mlir": ADD, "spec.mlir": SPEC})
    modules = made_in_two_folders(project)
    assert len(modules) == 5
    assert b"../spec.mlir" in modules["tuned.host.vmfb"]


@pytest.mark.rig
@pytest.mark.parametrize("version", [14, 19])
def test_llvm_covs_pages(project, version):
    project.stages(f"""
        - run: clang-{version} -fprofile-instr-generate -fcoverage-mapping src/a.c b.c && ./a.out
        - recipe: llvm-cov
          with: {{binaries: a.out, profiles: ., html: out, suffix: "-{version}"}}
    """)
    project.commit({"src/a.c": "int main() { return 0; }", "b.c": "int b() { return 0; }"})
    pages = made_in_two_folders(project)
    assert {"index.html", "coverage/src/a.c.html", "coverage/b.c.html"} <= pages.keys()
    assert b"Created" not in b"".join(pages.values())
    for name, page in pages.items():
        for link in re.findall(r"(?:href|src)='([^':#]+)'", page.decode()):
            assert (project.root / "out" / name).parent.joinpath(link).is_file()

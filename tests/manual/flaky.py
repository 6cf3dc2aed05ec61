"""What docs/flaky.md takes as given."""

TESTS = """
    from pathlib import Path

    def test_tile():
        assert Path("tile").read_text() == "16"

    def test_split_k():
        assert not Path("../races").exists(), "3 of 4096 elements differ"

    def test_bias():
        pass
"""


def a_flaky_and_a_broken_test(reader):
    project = reader.project
    project.stages("- recipe: pytest")
    project.commit(
        {".gitignore": "__pycache__\n.pytest_cache\n", "test_gemm.py": TESTS, "tile": "16"}
    )
    races = project.outside / "races"
    for code in (0, 1, 0):
        races.touch() if code else races.unlink(missing_ok=True)
        project("run", "test", code=code)
    project.commit({"tile": "17"})
    project("run", "test", code=1)


def only_the_flaky_test_fails(reader):
    reader.project.write({"tile": "16", "../races": ""})

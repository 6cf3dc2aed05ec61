"""What docs/assets.md takes as given."""

import copy


def weights(reader):
    reader.project.commit()
    reader.project.write({"../copies/weights.txt": "0.25 0.75\n"})


def another_repository(reader):
    """A folder stands in for GitHub. The fixed dates give the commit the id that the page shows."""
    project = reader.project
    project.env["GIT_ALLOW_PROTOCOL"] = "file"
    suites = copy.copy(project)
    suites.root = reader.folder / "github/test-suites"
    suites.env = project.env | dict.fromkeys(
        ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2026-01-01T00:00:00Z"
    )
    suites.root.mkdir(parents=True)
    suites.commit({"ops/add.txt": "1 + 2 = 3\n", "ops/mul.txt": "2 * 3 = 6\n"})
    project.write(
        {
            "../home/.gitconfig": f'[url "{suites.root.parent}/"]\ninsteadOf = https://github.com/example/\n'
        }
    )

"""What docs/values.md takes as given."""


def repository(reader):
    reader.project.commit({"bench.sh": 'echo measuring with "$@"\n'})

"""What docs/events.md takes as given."""


def repository(reader):
    reader.project.commit({"Makefile": ""})

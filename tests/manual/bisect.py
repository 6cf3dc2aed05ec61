"""What docs/bisect.md takes as given."""


def a_breakage(reader):
    project = reader.project
    project.stages("- run: grep -q fp32 accumulator", top="ignore: docs")
    project.commit({"accumulator": "fp32"})
    project.git("tag", "v1")
    for number in range(12):
        project.commit({"docs/notes": str(number)}, "Write more notes")
        if number == 7:
            project.commit({"accumulator": "fp16"}, "Accumulate in half precision")
        elif number % 2:
            project.commit({"tile": str(number)}, "Tune the tile")

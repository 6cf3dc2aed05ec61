"""What docs/trends.md takes as given."""


def measure(project, rates, code=0):
    for rate in rates:
        project.commit({"measure.sh": f"echo {rate} GFLOPS"})
        project("run", "bench", code=code)


def repository(reader):
    reader.project.commit()


def a_slowdown(reader):
    measure(reader.project, [902, 897, 905, 899, 894, 901, 900, 903])
    reader.project.commit({"measure.sh": "echo 811 GFLOPS"})


def the_slowdown_stays(reader):
    measure(reader.project, [808, 813, 810, 806], code=1)

"""What docs/folders.md takes as given."""


def c_project(reader):
    reader.project.commit({".gitignore": "*.o\n", "gemm.c": "int gemm(void) { return 0; }\n"})

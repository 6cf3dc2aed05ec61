{{=<% %>=}}# What CI runs, and where. `ci-driver check` finds the errors in this file, and `ci-driver generate`
# turns it into workflows.
version: 1
<%#id%>
name: Driver CI
id: <%id%> # It names the generated files; `ci` is taken by a workflow of your own.
<%/id%>
<%#branch%>
branches: <%branch%>
<%/branch%>

# How runners get ci-driver. The other ways are {url, sha256}, {pip} and {git, ref}.
<%#driver_file%>
driver: {file: <%driver_file%>}
<%/driver_file%>
<%^driver_file%>
driver: installed
<%/driver_file%>

# A platform is a kind of runner. Before a job starts on one, its GPU is checked.
platforms:
  cpu: {runs-on: <%cpu%>}
<%#gpus%>
  <%name%>: {runs-on: <%labels%>, gpu: <%target%>} # The GPU is guessed from the labels.
<%/gpus%>
<%^has_gpus%>
  # mi325: {runs-on: [self-hosted, mi325], gpu: gfx942}
<%/has_gpus%>

# A change to these alone runs nothing. To run less still, name `areas` here and in each job.
<%#ignore%>
ignore: <%ignore%>
<%/ignore%>
<%^ignore%>
# ignore: [docs, "**/*.md"]
<%/ignore%>

<%#requirements%>
# A job that needs these gets a virtual environment of its own, which is quick the second time.
wheels:
  deps: {requirements: <%requirements%>}

<%/requirements%>
# A job runs on every platform, unless it has `platforms`.
jobs:
<%#cmake%>
  cmake:
<%#submodules%>
    checkout: {submodules: true}
<%/submodules%>
    stages:
      - {name: configure, run: 'cmake -S . -B "${{ scratch }}" -DCMAKE_BUILD_TYPE=Release'}
      - {name: build, run: 'cmake --build "${{ scratch }}" --parallel "$(nproc)"'}
<%#configured_lit%>
      # Your lit suite is set up by CMake: build its `check-` target here, or give its folder to `recipe: lit`.
<%/configured_lit%>
      - {name: test, recipe: ctest, with: {build: "${{ scratch }}"}} # It fails if there is no test.
<%/cmake%>
<%#python%>
  python:
<%#submodules%>
    checkout: {submodules: true}
<%/submodules%>
<%#requirements%>
    needs: [deps]
<%/requirements%>
    stages:
<%^requirements%>
      - name: environment
        run: python3 -m venv "${{ scratch }}/venv" && echo "${{ scratch }}/venv/bin" >> "$GITHUB_PATH"
<%/requirements%>
      - name: install # Add the extras that your tests need.
        run: <%#uv%>pip install uv && uv pip install --python "$(command -v python)"<%/uv%><%^uv%>pip install<%/uv%><%#package%> --editable <%editable%><%/package%><%#pytest%> pytest<%/pytest%><%#lit%> lit<%/lit%>
<%#pytest%>
      - {name: pytest, recipe: pytest} # Choose tests with `with: {args: tests/unit}`.
<%/pytest%>
<%#lit%>
      - {name: lit, recipe: lit, with: {paths: <%lit_paths%>}}
<%/lit%>
<%/python%>
<%#nothing%>
  test:
    stages:
      - run: make test # Put your own commands here.
<%/nothing%>
<%#has_gpus%>

rules:
  # A draft's gate is then red, so that it cannot merge the moment that it is ready.
  - {name: drafts spare the GPUs, if: pr.draft, remove: [gpu]}
<%/has_gpus%>

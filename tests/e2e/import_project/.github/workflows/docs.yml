name: Docs

on:
  pull_request:
    paths: ["**.mdx?"]
  schedule:
    - cron: "0 3 * * *"

jobs:
  packages:
    strategy:
      matrix:
        format: [html, pdf]
    uses: ./.github/workflows/package.yml
    with:
      format: ${{ matrix.format }}

# Published actions that only run commands, at the versions whose commands are known. `import` takes
# each as it does a local composite action, so that a job with nothing else can run locally too.
pre-commit/action@v3.0.1: &pre-commit
  inputs:
    extra_args: {default: --all-files}
  runs:
    steps:
      - uses: actions/cache
        with:
          path: ~/.cache/pre-commit
          key: pre-commit-${{ hashFiles('.pre-commit-config.yaml') }}
      - name: Install pre-commit
        shell: bash
        run: |
          python -m pip install pre-commit
          python -m pip freeze --local
      - name: Run pre-commit
        shell: bash
        run: pre-commit run --show-diff-on-failure --color=always ${{ inputs.extra_args }}
pre-commit/action@2c7b3805fd2a0fd8c1884dcaebf91fc102a13ecd: *pre-commit

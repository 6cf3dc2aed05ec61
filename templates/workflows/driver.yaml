# The steps for each kind of `driver`. `generate` fills the empty variables.
file:
  - name: Install ci-driver
    shell: bash
    env: {SOURCE: }
    run: |
      install -D "$SOURCE" "$RUNNER_TEMP/ci-driver/bin/ci-driver"
      echo "$RUNNER_TEMP/ci-driver/bin" >> "$GITHUB_PATH"

url:
  - name: Install ci-driver
    shell: bash
    env: {SOURCE: , SHA256: }
    run: |
      mkdir -p "$RUNNER_TEMP/ci-driver/bin"
      cd "$RUNNER_TEMP/ci-driver/bin"
      curl --fail --silent --show-error --location --retry 3 --output ci-driver "$SOURCE"
      echo "$SHA256  ci-driver" | sha256sum --check --quiet
      chmod +x ci-driver
      pwd >> "$GITHUB_PATH"

pip:
  - name: Install ci-driver
    shell: bash
    env: {SOURCE: }
    run: |
      python3 -m pip install --quiet --upgrade --no-deps --only-binary=:all: --target "$RUNNER_TEMP/ci-driver" "$SOURCE"
      echo "$RUNNER_TEMP/ci-driver/bin" >> "$GITHUB_PATH"

git:
  - name: Find ci-driver's commit
    id: ci-driver-source
    shell: bash
    env: {SOURCE: , REF: }
    run: |
      [[ $SOURCE != . ]] || SOURCE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
      git init --quiet "$RUNNER_TEMP/ci-driver-source"
      cd "$RUNNER_TEMP/ci-driver-source"
      git fetch --quiet --depth=1 "$SOURCE" "$REF"
      git checkout --quiet FETCH_HEAD
      echo "key=built-ci-driver-$(uname -m)-$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
  - name: Restore ci-driver
    uses: actions/cache/restore
    with: &cached
      key: ${{ steps.ci-driver-source.outputs.key }}
      path: ${{ runner.temp }}/ci-driver/bin
  - name: Build ci-driver, unless it was restored
    id: ci-driver-build
    shell: bash
    run: |
      if [[ ! -e $RUNNER_TEMP/ci-driver/bin/ci-driver ]]; then
        "$RUNNER_TEMP/ci-driver-source/scripts/build" "$RUNNER_TEMP/ci-driver/bin"
        echo "built=true" >> "$GITHUB_OUTPUT"
      fi
      echo "$RUNNER_TEMP/ci-driver/bin" >> "$GITHUB_PATH"
  - name: Save ci-driver
    if: steps.ci-driver-build.outputs.built
    uses: actions/cache/save
    with: *cached
  - name: Hand ci-driver on to the other jobs
    uses: actions/upload-artifact
    with:
      name: ${{ env.CI_DRIVER_ID }}-driver
      path: ${{ runner.temp }}/ci-driver/bin
      overwrite: true

git-from-first-job:
  - name: Download ci-driver
    uses: actions/download-artifact
    with:
      name: ${{ env.CI_DRIVER_ID }}-driver
      path: ${{ runner.temp }}/ci-driver/bin
  - name: Install ci-driver
    shell: bash
    run: |
      chmod +x "$RUNNER_TEMP/ci-driver/bin/ci-driver"
      echo "$RUNNER_TEMP/ci-driver/bin" >> "$GITHUB_PATH"

version: 1
platforms:
  cpu: {runs-on: ubuntu-24.04}
assets:
  branch: {git: o/r, ref: main}
  short: {git: o/r, ref: 612f936}
  no-ref: {git: o/r}
  misspelt: {gti: o/r, ref: 612f93663b32ea86ea442e87be549f1056a5de1c}
  addresses:
    git:
      - --upload-pack=true
      - ext::true
      - ssh://-V/r
      - -V:r
      - ftp://example.invalid/r
      - suite
      - git@example.invalid:o/r.git
      - ssh://git@example.invalid:22/r
    ref: 612f93663b32ea86ea442e87be549f1056a5de1c
  mixed:
    git: []
    ref: 612f93663b32ea86ea442e87be549f1056a5de1c
    submodules: all
    sha256: abc
    path: suite
  file:
    url: https://example.invalid/a
    sha256: cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4
    lfs: true
jobs:
  test:
    needs: [branch, short, no-ref, misspelt, addresses, mixed, file]
    stages:
      - run: "true"

- id: ci-driver-generate
  name: The workflows fit the ci-driver matrix
  description: Runs `ci-driver generate --check`, with the ci-driver on your PATH.
  entry: ci-driver generate --check
  language: system
  files: ^\.github/
  pass_filenames: false
